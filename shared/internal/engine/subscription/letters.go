package subscription

import (
	"context"
	"errors"

	"github.com/maypok86/otter/v2"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// A count of dead letters reads at most so many records or bytes, and takes the rest of the feed for letters.
const (
	maxCountRecords = 100_000
	maxCountBytes   = 32 << 20
)

// countDeadLetters notes records that are appended to a feed as the subscription moves past them.
func (s *state) countDeadLetters(appended api.Append) {
	for i := range appended.Records {
		if !appended.Records[i].IsDeadLetterOf(s.view.Name, s.stored.Name) {
			continue
		}
		dead, id := &s.delivery.DeadLetters, catalog.FeedID(appended.ID)
		if dead.Feed != appended.Feed || dead.Records == 0 || (dead.FeedID != "" && dead.FeedID != id) {
			*dead = catalog.DeadLetters{Feed: appended.Feed, FeedID: id}
		}
		dead.Records++
		dead.Last = record.MicrosOf(s.now)
	}
}

// letterScan is all that a count of a subscription's letters in a feed depends on.
type letterScan struct {
	subscription    string
	feed            catalog.FeedID
	from, to        api.Offset
	floor, erasures int64
}

func newLetterCounts() *otter.Cache[letterScan, int64] {
	// A function is frozen once it has answered, so the cache does its upkeep in place.
	return otter.Must(&otter.Options[letterScan, int64]{MaximumSize: 1000, Executor: func(task func()) { task() }})
}

// deadLettersLeft returns how many of the letters that a subscription has counted still exist.
// It reads them only if their feed may have lost some.
func (m *Manager) deadLettersLeft(ctx context.Context, s *catalog.Subscription) int64 {
	dead := s.DeadLetters
	if dead.Records == 0 {
		return 0
	}
	feed := catalog.Identity{Name: dead.Feed}
	left, err := view.QueryByID(ctx, m.Store, feed, func(v *view.View) (int64, error) {
		if v.ID == dead.FeedID && v.Floor.Gen == 0 && v.Floor.Erased.Rev == 0 {
			return dead.Records, nil
		}
		var redriven api.Offset
		if s.Redrive.Feed.ID == v.ID {
			redriven = s.Redrive.End
		}
		return m.scanLetters(ctx, s, v, redriven, v.Head.Offset)
	})
	if errors.Is(err, api.ErrFeedNotFound) {
		return 0
	} else if err != nil { // Damage there must not keep anyone from listing or moving subscriptions.
		telemetry.Ignore(ctx, telemetry.LagLookup, err)
		return dead.Records
	}
	return min(left, dead.Records)
}

// lettersWaiting returns how many letters a redrive has still to send.
func (m *Manager) lettersWaiting(ctx context.Context, s *catalog.Subscription) int64 {
	waiting, err := view.QueryByID(ctx, m.Store, s.Redrive.Feed, func(v *view.View) (int64, error) {
		return m.scanLetters(ctx, s, v, s.Redrive.Next, s.Redrive.End)
	})
	if !errors.Is(err, api.ErrFeedNotFound) {
		telemetry.Ignore(ctx, telemetry.LagLookup, err)
	}
	return waiting
}

// scanLetters counts a subscription's letters between two offsets of a feed.
func (m *Manager) scanLetters(ctx context.Context, s *catalog.Subscription, v *view.View, from, to api.Offset) (int64, error) {
	key := letterScan{
		subscription: s.ID, feed: v.ID, from: max(from, v.Floor.Trimmed.Offset), to: to, floor: v.Floor.Gen, erasures: v.Floor.Erased.Rev,
	}
	if count, ok := m.letters.GetIfPresent(key); ok || key.from >= key.to {
		return count, nil
	}
	var count, records, size int64
	err := v.Scan(ctx, view.Scan{Lo: key.from, Hi: key.to, Records: api.DefaultPageRecords}, func(r *api.Record, _ *record.Commit) bool {
		records++
		size += record.Bytes(r)
		if records > maxCountRecords || size > maxCountBytes {
			count += int64(key.to - r.Offset)
			return false
		}
		if s.Owns(r) {
			count++
		}
		return true
	})
	if err == nil && !v.Floor.Erased.Running {
		m.letters.Set(key, count)
	}
	return count, err
}
