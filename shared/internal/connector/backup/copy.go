package backup

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// stripeSegments is about how many segments one worker fetches in a row. Each stripe ends with a short one.
const stripeSegments = 12

// copier copies snapshots to a place.
type copier struct {
	place    Place
	present  segmentFiles // when it began
	progress func(bytes int64)
}

// copyFeed stores the segments that the place lacks, and returns the feed with all of them and how many bytes it fetched.
func (c *copier) copyFeed(ctx context.Context, from *capture) (feed Feed, fetched int64, err error) {
	snapshot := from.snapshot
	feed = Feed{FeedImage: snapshot.Feed, Lineage: snapshot.Lineage, Version: snapshot.Version, Subscriptions: from.subscriptions}
	if from.previous != nil {
		feed.Segments = slices.DeleteFunc(slices.Clone(from.previous.Segments), func(s Segment) bool {
			return !s.within(snapshot.Unchanged) || !c.present.has(s)
		})
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, stripe := range missingStripes(&feed) {
		group.Go(func() error {
			for lo := stripe.Lo; lo < stripe.Hi; {
				s, err := c.copySegment(ctx, from, lo, stripe.Hi)
				if err != nil {
					return err
				}
				mu.Lock()
				feed.Segments, fetched, lo = append(feed.Segments, s), fetched+s.Size, s.Hi
				mu.Unlock()
			}
			return nil
		})
	}
	err = group.Wait()
	slices.SortFunc(feed.Segments, func(a, b Segment) int { return cmp.Compare(a.Lo, b.Lo) })
	return feed, fetched, err
}

func (c *copier) copySegment(ctx context.Context, from *capture, lo, to api.Offset) (Segment, error) {
	data, hi, err := from.feed.Segment(ctx, from.snapshot.ID, lo, to)
	if err != nil {
		return Segment{}, err
	}
	s := Segment{Lo: lo, Hi: hi, SHA256: sha256Hex(data), Size: int64(len(data))}
	if !c.present.has(s) {
		err = c.place.Put(ctx, s.name(), data)
	}
	c.progress(s.Size)
	return s, err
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
