package postgres

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pglogrepl"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// mirrored is a feed, and the name of the table that it mirrors. It is live while it takes changes from the stream. Otherwise
// it is being copied, is about to be, or has no table that could be.
type mirrored struct {
	name     tableName
	sourceID string

	// While there is a job, only that may touch these.
	feed    *mirror.Feed
	summary *Summary
	stored  position // what the feed has
	next    position // the same, with what has been learnt since

	job    *copyJob
	table  *table         // that has the name now; nil if there is none
	member api.SourceFeed // as it was last reported

	// A feed that the catalog has outdated first takes the changes from before that, so that its history has them.
	outdated      bool
	outdatedAt    pglogrepl.LSN
	outdatedSince time.Time
	halted        bool // it takes no more changes
}

// openMirrored reads a feed's position. That stays zero if there is none, or it is another program's.
func (s *session) openMirrored(ctx context.Context, name string) (*mirrored, error) {
	feed, err := mirror.OpenFeed(ctx, s.server, name)
	if err != nil {
		return nil, err
	}
	feed.MostRecords = s.limits.commitRecords
	m := &mirrored{feed: feed}
	if json.Unmarshal([]byte(feed.Info.Source.Position), &m.stored) != nil {
		m.stored = position{}
	}
	if m.stored.Format > positionFormat {
		return nil, refusef("the position of feed %s is from a newer release of Sealfeed: upgrade this command", name)
	}
	if s.source != nil {
		m.sourceID = s.source.ID
		m.member, _ = s.source.Last.Feed(feed.Info.ID)
		if reached, err := pglogrepl.ParseLSN(s.source.Reached(feed)); err == nil && m.isLive() {
			m.stored = m.stored.advancedTo(reached)
		}
	}
	m.name, m.next = m.stored.Name, m.stored
	return m, nil
}

func (m *mirrored) isLive() bool { return m.job == nil && m.stored.Format != 0 && !m.stored.Copying }

// isUsable reports whether there is a table that can be mirrored.
func (m *mirrored) isUsable() bool { return m.table != nil && m.table.problem == nil }

// hasNews reports whether a live feed must be sealed before the source may say that it has come further.
func (m *mirrored) hasNews() bool {
	return m.feed.IsOpen() || m.next.Last != m.stored.Last || m.next.Shape != m.stored.Shape || m.next.Name != m.name || m.stored.Changes > 0
}

// longestDrain is how long a connector that follows lets an outdated feed catch up before it copies the table.
const longestDrain = 5 * time.Second

// mustRetire reports whether a live feed should leave the stream, which has come so far.
func (m *mirrored) mustRetire(done pglogrepl.LSN, follow bool) bool {
	return m.halted || (m.outdated && (done >= m.outdatedAt || (follow && time.Since(m.outdatedSince) > longestDrain)))
}

// seal publishes the open commit together with a position, and returns how many records it had.
func (m *mirrored) seal(ctx context.Context, p position, commit mirror.Commit) (records int64, err error) {
	commit.Source = api.Source{Exclusive: true, ID: m.sourceID}
	return m.store(ctx, p, commit)
}

// release lets others write to the feed again, and makes it one of that source's, or of none.
func (m *mirrored) release(ctx context.Context, sourceID string) error {
	m.summary = new(Summary)
	_, err := m.store(ctx, m.stored, mirror.Commit{Source: api.Source{ID: sourceID}})
	return err
}

func (m *mirrored) store(ctx context.Context, p position, commit mirror.Commit) (records int64, err error) {
	p.Format, p.Name = positionFormat, m.name
	text, err := json.Marshal(p)
	if err != nil {
		return 0, err
	}
	commit.Source.Name, commit.Source.Position = m.name.asSource(), string(text)
	sealed, err := m.feed.Seal(ctx, commit)
	if err != nil {
		return 0, err
	}
	m.stored, m.next = p, p
	m.summary.Suppressed += sealed.Suppressed
	return sealed.Written, nil
}
