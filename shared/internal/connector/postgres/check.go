package postgres

import (
	"context"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// Difference is a key on which a table and its feed disagree.
type Difference struct {
	Table   string  `json:"table"`
	Feed    string  `json:"feed"`
	Key     string  `json:"key"`
	Problem Problem `json:"problem"`
}

// Problem is how a feed differs from its table.
type Problem string

// The problems.
const (
	Missing   Problem = "missing"   // the feed lacks the row
	Extra     Problem = "extra"     // the table lacks the row
	Different Problem = "different" // they have other values
)

// Check compares each table with its feed, and reports every key that differs, unless it has been erased. It changes
// nothing, and may run beside the connector. A row that has changed since the feed's position differs too.
func Check(ctx context.Context, server *client.Client, config Config, report func(Difference) error) error {
	s, err := openOnce(ctx, server, config)
	if err != nil {
		return err
	}
	defer s.close(ctx)
	if err := s.db.QueryRow(ctx, `SELECT quote_ident(session_user)`).Scan(&s.database.sqlRole); err != nil {
		return err
	}
	if err := s.findTables(ctx); err != nil {
		return err
	}
	if err := s.readFeeds(ctx); err != nil {
		return err
	}
	for _, m := range s.mirrors {
		if m.found == nil {
			return api.ErrFeedNotFound.Withf("there is no feed %q to compare %s with", m.feed.Name(), m.table.name)
		}
		if len(m.table.ignored) == 0 {
			m.table.ignored = m.stored.Ignored
		}
		if err := m.checkIgnored(); err != nil {
			return err
		}
		if err := s.compare(ctx, m, report); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) compare(ctx context.Context, m *mirror, report func(Difference) error) error {
	differences := differenceFilter{mirror: m, report: report}
	state, err := m.readState(ctx)
	if err != nil {
		return err
	}
	l, err := s.tableLayout(ctx, m.table)
	if err != nil {
		return err
	}
	err = s.scanTable(ctx, m.table, l, func(r row, unstorable *unstorableError) error {
		if unstorable != nil {
			r.key = unstorable.key
		}
		switch present, same := state.take(r); {
		case !present:
			return differences.add(ctx, r.key, Missing)
		case !same || unstorable != nil:
			return differences.add(ctx, r.key, Different)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(state.present)) {
		if err := differences.add(ctx, key, Extra); err != nil {
			return err
		}
	}
	return differences.flush(ctx)
}
