package backup

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
	"github.com/sealfeed/sealfeed/shared/internal/view"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// stripeSegments is about how many segments one worker fetches in a row. Each stripe ends with a short one.
const stripeSegments = 12

// copier copies snapshots to a place.
type copier struct {
	place    Place
	present  segmentFiles // when it began
	progress func(bytes int64)
	past     *Past // for a recovery
}

// copyFeed stores the segments that the place lacks, and returns the feed with all of them and how many bytes it fetched.
func (c *copier) copyFeed(ctx context.Context, from *capture) (feed Feed, fetched int64, err error) {
	snapshot := from.snapshot
	feed = Feed{FeedImage: snapshot.Feed, Lineage: snapshot.Lineage, Version: snapshot.Version, Subscriptions: from.subscriptions}
	if err := c.copyLedger(ctx, from, &feed); err != nil {
		return feed, 0, err
	}
	var erased *ledger.Index
	if c.past != nil {
		if err := verifyPast(ctx, from.feed); err != nil {
			return feed, 0, err
		}
		later, err := c.laterErasures(ctx, &feed)
		if err != nil {
			return feed, 0, err
		}
		if len(later) > 0 {
			// These segments are not the server's, so they are shared with no other backup.
			erased, feed.Erased, feed.Version, snapshot.Unchanged = ledger.NewIndex(later), true, "", nil
			feed.ErasedCount = nil
		}
	}
	if from.previous != nil {
		if feed.Segments, err = c.reusable(ctx, from.previous.Segments, snapshot.Unchanged); err != nil {
			return feed, 0, err
		}
	}
	var mu sync.Mutex
	err = workgroup.Each(ctx, missingStripes(&feed), parallel, func(ctx context.Context, _ int, stripe stripe) error {
		for lo := stripe.Lo; lo < stripe.Hi; {
			s, err := c.copySegment(ctx, from, lo, stripe.Hi, erased)
			if err != nil {
				return err
			}
			mu.Lock()
			feed.Segments, fetched, lo = append(feed.Segments, s), fetched+s.Size, s.Hi
			mu.Unlock()
		}
		return nil
	})
	slices.SortFunc(feed.Segments, func(a, b Segment) int { return cmp.Compare(a.Lo, b.Lo) })
	return feed, fetched, err
}

// reusable returns those of an earlier backup's segments that are unchanged in the feed, and sound in the place.
func (c *copier) reusable(ctx context.Context, earlier []Segment, unchanged []api.OffsetRange) ([]Segment, error) {
	wanted := slices.DeleteFunc(slices.Clone(earlier), func(s Segment) bool { return !s.within(unchanged) || !c.present.has(s) })
	damaged, err := findDamage(ctx, c.place, wanted)
	return slices.DeleteFunc(wanted, func(s Segment) bool { return damaged[s.SHA256] != nil }), err
}

// copySegment stores one segment, without what the erasures of an index take, if there is one.
func (c *copier) copySegment(ctx context.Context, from *capture, lo, to api.Offset, erased *ledger.Index) (Segment, error) {
	data, hi, err := from.feed.Segment(ctx, from.snapshot.ID, lo, to)
	if err == nil && erased != nil {
		data, err = redact(data, erased, from.snapshot.Feed.Head.Time)
	}
	if err != nil {
		return Segment{}, err
	}
	s := Segment{Lo: lo, Hi: hi, SHA256: sha256Hex(data), Size: int64(len(data))}
	defer c.progress(s.Size)
	if c.present.has(s) {
		if _, err := s.read(ctx, c.place); !isDamage(err) {
			return s, err
		}
	}
	return s, c.place.Put(ctx, s.name(), data)
}

// stripe is the offsets [Lo, Hi), which one worker fetches.
type stripe struct{ Lo, Hi api.Offset }

// missingStripes cuts up the offsets that the feed has no segment for. What compaction kept is not cut: its offsets have
// gaps, and only a feed's first segment may be empty.
func missingStripes(feed *Feed) (stripes []stripe) {
	logRecords := max(int64(feed.Head.Offset-feed.Floor.Offset), 1)
	recordBytes := (feed.Head.Bytes-feed.Floor.Bytes)/logRecords + view.RecordOverhead
	length := api.Offset(max(stripeSegments*segment.FullBytes/recordBytes, 1))
	lo := feed.Trimmed.Offset
	for _, next := range append(slices.Clone(feed.Segments), Segment{Lo: feed.Head.Offset}) {
		for lo < next.Lo {
			hi := min(lo+length, next.Lo)
			if lo < feed.Floor.Offset {
				hi = min(feed.Floor.Offset, next.Lo)
			}
			stripes, lo = append(stripes, stripe{lo, hi}), hi
		}
		lo = next.Hi
	}
	return stripes
}
