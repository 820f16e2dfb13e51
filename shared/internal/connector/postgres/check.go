package postgres

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/mirror"
)

// Difference is a key on which a table and its feed disagree.
type Difference struct {
	Table   string         `json:"table"`
	Feed    string         `json:"feed"`
	Key     string         `json:"key"`
	Problem mirror.Problem `json:"problem"`
}

// Check compares each table with its feed, and reports every key that differs, unless it has been erased. It changes
// nothing, and may run beside the connector. A row that has changed since the feed's position differs too.
func Check(ctx context.Context, server *client.Client, config Config, report func(Difference) error) error {
	s, err := openOnce(ctx, server, config)
	if err != nil {
		return err
	}
	defer s.close(ctx)
	s.database.onlyReads = true
	if err := s.readSource(ctx); err != nil {
		return err
	}
	found, err := s.takeSurvey(ctx, s.db)
	if err != nil {
		return err
	}
	for _, t := range found.tables {
		if t.problem != nil && !t.isNamed {
			s.noticef("Not mirrored: %v.", t.problem)
		}
		if err := s.compare(ctx, t, report); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) compare(ctx context.Context, t *table, report func(Difference) error) error {
	if t.problem != nil && !t.isNamed && !slices.ContainsFunc(s.source.Last.Feeds, func(f api.SourceFeed) bool { return f.Name == t.feed }) {
		return nil
	} else if t.problem != nil {
		return t.problem
	}
	m, err := s.openMirrored(ctx, t.feed)
	if err != nil {
		return err
	}
	if !m.feed.Exists() {
		return api.ErrFeedNotFound.Withf("there is no feed %q to compare %s with", t.feed, t)
	}
	if len(t.ignored) == 0 {
		t.ignored = m.stored.Ignored
	}
	l, err := newLayout(ctx, s.types, t.stored(), t.key, nil)
	if err != nil {
		return err
	}
	comparison, err := m.feed.Compare(ctx, s.limits.compareBytes)
	if err != nil {
		return err
	}
	defer comparison.Close()
	differences := differenceFilter{feed: m.feed, report: report}
	differ := func(key string, _ []byte, problem mirror.Problem) error {
		return differences.add(ctx, Difference{Table: t.String(), Feed: t.feed, Key: key, Problem: problem})
	}
	add := func(r row, _ *unstorableError) error { return comparison.Add(r.key, r.value, differ) }
	err = copier{session: s, db: s.db}.scanTable(ctx, t, l, add)
	if err == nil {
		err = comparison.Finish(differ)
	}
	if err != nil {
		return err
	}
	return differences.flush(ctx)
}

// differenceFilter reports the differences of a table, but for those of erased keys.
type differenceFilter struct {
	feed    *mirror.Feed
	report  func(Difference) error
	waiting []Difference
}

func (f *differenceFilter) add(ctx context.Context, d Difference) error {
	if f.waiting = append(f.waiting, d); len(f.waiting) < api.MaxEraseKeys {
		return nil
	}
	return f.flush(ctx)
}

func (f *differenceFilter) flush(ctx context.Context) error {
	var keys []string
	for _, d := range f.waiting {
		if storableKey(d.Key) {
			keys = append(keys, d.Key)
		}
	}
	erased, err := f.feed.Erased(ctx, keys...)
	if err != nil {
		return err
	}
	for _, d := range f.waiting {
		if erased[d.Key] {
			continue
		}
		if err := f.report(d); err != nil {
			return err
		}
	}
	f.waiting = f.waiting[:0]
	return nil
}
