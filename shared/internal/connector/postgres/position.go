package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pglogrepl"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
)

// positionFormat is the version of a stored [position].
const positionFormat = 1

// position is what a feed remembers of its table. It is stored, as JSON, in the feed's [api.Source].
type position struct {
	Format   int    `json:"postgres"`
	Database string `json:"database"`
	Slot     string `json:"slot"`
	Copying  bool   `json:"copying,omitzero"` // the feed has no complete copy yet, so nothing below counts

	// The feed has every transaction whose commit is before LSN, and the first Changes of the table's
	// changes in the one that commits at LSN.
	LSN     pglogrepl.LSN `json:"lsn,omitzero"`
	Changes int64         `json:"changes,omitzero"`

	Copied      pglogrepl.LSN `json:"copied,omitzero"`       // the snapshot of the last copy
	Last        commitID      `json:"last,omitzero"`         // the last transaction since then that changed the table
	VersionBase int64         `json:"version_base,omitzero"` // added to each LSN, if the feed had higher versions before the copy
	FillFrom    int64         `json:"fill_from,omitzero"`    // a lower version may predate a dead letter, or a change of columns

	Membership  uint32       `json:"membership,omitzero"`
	Key         []string     `json:"key,omitempty"`
	Ignored     []string     `json:"ignored,omitempty"`
	Columns     []string     `json:"columns,omitempty"`     // each name and type; left out if there are too many
	ColumnsHash string       `json:"columns_hash,omitzero"` // in their place then
	Partitions  partitionSet `json:"partitions,omitzero"`
}

// commitID identifies a transaction. After a restore, its LSN alone may be another's.
type commitID struct {
	LSN    pglogrepl.LSN `json:"lsn"`
	Micros int64         `json:"micros"`
}

func (p position) version(commit pglogrepl.LSN) int64 { return p.VersionBase + int64(commit) }

// advancedTo returns the position after all the transactions before an LSN, unless it is already past those.
func (p position) advancedTo(lsn pglogrepl.LSN) position {
	if lsn > p.LSN {
		p.LSN, p.Changes = lsn, 0
	}
	return p
}

func (p position) encode() (string, error) {
	const roomy = 2048 // Every commit is billed by the size of the feed's item.
	text, err := json.Marshal(p)
	if len(text) > roomy && len(p.Columns) > 0 {
		p.Columns, p.ColumnsHash = nil, hashColumns(p.Columns)
		text, err = json.Marshal(p)
	}
	return string(text), err
}

func hashColumns(columns []string) string {
	return fmt.Sprintf("%016x", xxh3.HashString(strings.Join(columns, "\x00")))
}

// readFeeds reads each feed's position. It leaves the position zero if there is none, or it is another program's.
func (s *session) readFeeds(ctx context.Context) error {
	for _, m := range s.mirrors {
		feed, err := m.feed.Describe(ctx)
		if errors.Is(err, api.ErrFeedNotFound) {
			continue
		} else if err != nil {
			return err
		}
		m.found = &feed
		m.revision = feed.Source.Revision
		if json.Unmarshal([]byte(feed.Source.Position), &m.stored) != nil {
			m.stored = position{}
		}
		m.next, m.summary.LSN = m.stored, m.stored.LSN.String()
		switch {
		case m.stored.Format > positionFormat:
			return refusef("the position of feed %s is from a newer release of Sealfeed: upgrade this command", feed.Name)
		case !feed.Keyed:
			return refusef("the feed %s is not keyed: name another with --table %s=FEED", feed.Name, m.table.sqlName)
		case !feed.RequireVersion:
			return refusef("the feed %s takes records with no version: run `sealfeed feed update %[1]s --require-version`", feed.Name)
		}
	}
	return nil
}

// checkFeeds decides for each feed whether it can go on from its position, needs a first copy, or has a gap.
func (s *session) checkFeeds(ctx context.Context) error {
	err := s.db.QueryRow(ctx, `
		SELECT pg_current_wal_insert_lsn()::text,
			current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary)`).
		Scan(&s.database.walEnd, &s.database.freeSlots)
	if err != nil {
		return err
	}
	var broken []*mirror
	for _, m := range s.mirrors {
		if err := m.checkIgnored(); err != nil {
			return err
		}
		if !m.needsCopy && s.gap(m) != "" {
			broken = append(broken, m)
		}
	}
	if len(broken) > 0 {
		return errGap(s.gap(broken[0]), broken...)
	}
	for _, m := range s.mirrors {
		m.needsCopy = m.needsCopy || m.revision == 0 || m.stored.Copying
	}
	return nil
}

// checkIgnored refuses a misspelt column. One that was ignored before may have been dropped since.
func (m *mirror) checkIgnored() error {
	for _, name := range m.table.ignored {
		if !m.table.hasColumn(name) && !slices.Contains(m.table.generated, name) && !slices.Contains(m.stored.Ignored, name) {
			return refusef("--ignore names the column %q, which %s does not have", name, m.table.name)
		}
	}
	return nil
}

// gap says why a feed cannot go on from its position, or returns "".
func (s *session) gap(m *mirror) string {
	t, feed, p := m.table, m.feed.Name(), m.stored
	membership := s.publication.membership(t)
	switch {
	case m.revision == 0 && s.slot != nil && membership != 0:
		return fmt.Sprintf("the slot %s already carries %s, but the feed %s has no position in it: it is new, or was deleted or made again",
			s.Slot, t.name, feed)
	case m.revision == 0 && m.found != nil && m.found.Head > 0:
		return fmt.Sprintf("the feed %s already has records, and a copy would delete the keys that %s lacks", feed, t.name)
	case m.revision == 0:
		return ""
	case p.Slot != s.Slot:
		return fmt.Sprintf("the feed %s is filled from %s, and not through the slot %s", feed, m.found.Source.Name, s.Slot)
	case p.Copying:
		return ""
	case p.Database != s.database.id || p.LSN > s.database.walEnd:
		return fmt.Sprintf("this is not the database that filled the feed %s, or it has been restored or upgraded since", feed)
	case s.slot == nil:
		return fmt.Sprintf("the slot %s is gone, so the feed %s lacks any changes since %s", s.Slot, feed, p.LSN)
	case membership != p.Membership:
		return fmt.Sprintf("the feed %s was filled from another table, or %s has been dropped or unpublished since", feed, t.name)
	case s.slot.confirmed > p.LSN:
		return fmt.Sprintf("the feed %s is at %s, behind the slot %s at %s, so it lacks the changes between; it may have been restored",
			feed, p.LSN, s.Slot, s.slot.confirmed)
	case !slices.Equal(p.Key, t.key):
		return fmt.Sprintf("the key of %s is now (%s), but the feed %s is keyed by (%s)", t.name, commas(t.key), feed, commas(p.Key))
	case !slices.Equal(p.Ignored, t.ignored):
		return fmt.Sprintf("the feed %s was filled ignoring the columns (%s), but this run ignores (%s)",
			feed, commas(p.Ignored), commas(t.ignored))
	}
	return ""
}

func errGap(reason string, broken ...*mirror) error {
	return refusef("%s. To make the feed equal to the table and go on from there, run once with %s", reason, recopyFlags(broken))
}

func commas(names []string) string { return strings.Join(names, ", ") }
