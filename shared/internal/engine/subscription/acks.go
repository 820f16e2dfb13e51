package subscription

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// acks is a set of offsets, as ranges in order of which none touches the next. Its methods never edit it.
type acks []api.OffsetRange

// search returns the index of the first range that ends at or after an offset.
func (a acks) search(offset api.Offset) int {
	return sort.Search(len(a), func(i int) bool { return a[i][1] >= offset })
}

// next returns the first offset from that one on that is not in the set.
func (a acks) next(offset api.Offset) api.Offset {
	if i := a.search(offset); i < len(a) && a[i][0] <= offset {
		return a[i][1] + 1
	}
	return offset
}

func (a acks) has(offset api.Offset) bool { return a.next(offset) != offset }

// with adds ranges, which may be in any order and overlap.
func (a acks) with(more []api.OffsetRange) acks {
	all := slices.Concat(a, more)
	slices.SortFunc(all, func(x, y api.OffsetRange) int { return cmp.Compare(x[0], y[0]) })
	joined := all[:0]
	for _, r := range all {
		if last := len(joined) - 1; last >= 0 && r[0] <= joined[last][1]+1 {
			joined[last][1] = max(joined[last][1], r[1])
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// Ack acknowledges single records.
func (m *Manager) Ack(ctx context.Context, ref Ref, req api.AckRequest) (api.Subscription, error) {
	ranges := slices.Clone(req.Ranges)
	for _, offset := range req.Offsets {
		ranges = append(ranges, api.OffsetRange{offset, offset})
	}
	highest := api.Offset(-1)
	for _, r := range ranges {
		if r[0] < 0 {
			return api.Subscription{}, api.ErrInvalidRequest.Withf("%d is not an offset: they start at 0", r[0])
		} else if r[0] > r[1] {
			return api.Subscription{}, api.ErrInvalidRequest.Withf("the range [%d, %d] ends before it starts: give [first, last]", r[0], r[1])
		}
		highest = max(highest, r[1])
	}
	return m.changeAndDescribe(ctx, ref, m.Catalog.ChangeSubscription, func(s *state) error {
		if err := s.requirePulled(); err != nil {
			return err
		}
		if err := s.fence(ctx, req.Cursor); err != nil {
			return err
		}
		if head := s.view.Head.Offset; highest >= head {
			return api.ErrPositionAhead.Withf("offset %d cannot be acknowledged: the next offset of feed %q is %d", highest, s.view.Name, head)
		}
		s.acks = s.acks.with(ranges)
		if err := s.advanceOverAcks(ctx); err != nil || len(s.acks) <= catalog.MaxAckRanges {
			return err
		}
		return api.ErrTooLarge.Withf(
			"this would leave %d gaps between acknowledged records, and the limit is %d: acknowledge or advance past the oldest first",
			len(s.acks), catalog.MaxAckRanges)
	})
}

// fence refuses the end of a page that has been overruled.
func (s *state) fence(ctx context.Context, end api.Position) error {
	if end == "" {
		return nil
	}
	p, err := s.progress(ctx, end)
	if err != nil {
		return err
	}
	return s.requireOwner(p.epoch, p.segments)
}

// advanceOverAcks moves each position over the acknowledged offsets that start at it, and forgets those that
// every segment has passed.
func (s *state) advanceOverAcks(ctx context.Context) error {
	if len(s.acks) == 0 {
		return nil
	}
	return s.passUnneeded(ctx)
}

// passUnneeded moves each position to the first record that is still there and is not acknowledged.
func (s *state) passUnneeded(ctx context.Context) error {
	for _, c := range s.positions.cohorts(allSegments) {
		offset, err := s.firstUnacked(ctx, c.point)
		if err != nil {
			return err
		}
		if offset > c.offset {
			to, err := s.stepTo(ctx, c.point, offset)
			if err != nil {
				return err
			}
			s.positions.set(c.segments, to)
		}
	}
	s.acks = s.acks[s.acks.search(s.positions.cohorts(allSegments)[0].offset):]
	return nil
}

// firstUnacked also passes the offsets that have no record any more, since nobody will acknowledge those.
func (s *state) firstUnacked(ctx context.Context, from point) (api.Offset, error) {
	v, offset := s.view, s.acks.next(from.offset)
	gapsEnd := v.GapsEnd()
	if offset >= gapsEnd || offset < v.Floor.Log.Offset && !v.Readable(from.cursor(v.ID)) {
		return offset, nil
	}
	found := s.acks.next(gapsEnd)
	err := v.Scan(ctx, view.Scan{Lo: offset, Hi: gapsEnd, IdentityOnly: true, Records: api.DefaultPageRecords},
		func(r *api.Record, _ *record.Commit) bool {
			acked := s.acks.has(r.Offset)
			if !acked {
				found = r.Offset
			}
			return acked
		})
	return found, err
}

// PassErased moves each of a feed's subscriptions over the erased records that come next for it.
func (m *Manager) PassErased(ctx context.Context, feed catalog.FeedID) error {
	entries, err := m.Catalog.Subscriptions(ctx, feed, "", 0)
	if err != nil {
		return err
	}
	return m.each(ctx, entries, func(_ int, stored *catalog.Subscription) error {
		_, err := m.change(ctx, Ref{Name: stored.Name}, func(s *state) error {
			if s.view.ID != feed {
				return nil
			}
			return s.passUnneeded(ctx)
		})
		return err
	})
}

// stepTo moves a place to a later offset. It keeps its range until that ends.
func (s *state) stepTo(ctx context.Context, from point, offset api.Offset) (point, error) {
	v, to := s.view, from
	to.offset = offset
	if offset >= v.Floor.Trimmed.Offset {
		boundary, err := v.BoundaryAt(ctx, offset)
		if err != nil {
			return from, err
		}
		to.commit = max(to.commit, boundary.Commit)
	}
	if to.inRange() && offset < to.span.Hi {
		return to, nil
	}
	plain := pointOf(v.Cursor(to.commit, offset))
	if offset < v.Floor.Log.Offset {
		plain.gen = from.gen // If it was truncated, it still is.
	}
	return plain, nil
}

// Acks lists the offsets that are acknowledged singly.
func (m *Manager) Acks(ctx context.Context, ref Ref, q api.ListQuery) (list api.AckList, err error) {
	var from api.Offset
	if q.After != "" {
		last, err := strconv.ParseUint(q.After, 10, 62)
		if err != nil {
			return list, api.ErrInvalidCursor.Withf("after must be the next of an earlier page of acknowledgements, not %.40q", q.After)
		}
		from = api.Offset(last) + 1
	}
	limit := min(cmp.Or(max(q.Limit, 0), api.DefaultPageRecords), api.MaxPageRecords)
	err = m.open(ctx, ref, m.loadWhole, func(s *state) error {
		rest := s.acks[s.acks.search(from):]
		list = api.AckList{Ranges: append([]api.OffsetRange{}, rest[:min(len(rest), limit)]...)}
		if len(rest) > 0 {
			list.Ranges[0][0] = max(list.Ranges[0][0], from) // It may have joined the last page's last range.
		}
		if len(rest) > limit {
			list.Next = strconv.FormatInt(int64(rest[limit-1][1]), 10)
		}
		return nil
	})
	return list, err
}
