package subscription

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// point is where a segment stands: a cursor, less what would keep two from being compared.
type point struct {
	commit api.CommitNum
	offset api.Offset
	gen    int64
	span   cursor.Range
}

func pointOf(c cursor.Cursor) point { return point{c.Commit, c.Offset, c.Gen, c.Range} }

func (p point) cursor(feed catalog.FeedID) cursor.Cursor {
	return cursor.Cursor{Feed: string(feed), Commit: p.commit, Offset: p.offset, Gen: p.gen, Range: p.span}
}

func (p point) inRange() bool { return p.span.Mode != "" }

// truncated reports whether records that the place still needs have left the feed.
func (p point) truncated(v *view.View) bool {
	return !query.CanRead(v, p.cursor(v.ID), cmp.Or(p.span.Mode, api.Raw))
}

// positions is each segment's place.
type positions [api.SegmentCount]point

// cohort is segments that stand at the same place.
type cohort struct {
	point
	segments segments
}

// cohorts sorts some segments by their places, slowest first.
func (ps *positions) cohorts(of segments) (all []cohort) {
	for n := range of.each() {
		i := slices.IndexFunc(all, func(c cohort) bool { return c.point == ps[n] })
		if i < 0 {
			i, all = len(all), append(all, cohort{point: ps[n]})
		}
		all[i].segments.add(n)
	}
	slices.SortStableFunc(all, func(a, b cohort) int { return cmp.Compare(a.offset, b.offset) })
	return all
}

func (ps *positions) set(some segments, to point) {
	for n := range some.each() {
		ps[n] = to
	}
}

// advance moves those of some segments that are behind a place to it.
func (ps *positions) advance(some segments, to point) {
	for n := range some.each() {
		if ps[n].offset < to.offset {
			ps[n] = to
		}
	}
}

// digest identifies the offsets of a set of segments. It is never 0.
type digest int64

func (ps *positions) digest(of segments) digest {
	var offsets []byte
	for n := range of.each() {
		offsets = frame.AppendInt(offsets, ps[n].offset)
	}
	sum := sha256.Sum256(offsets)
	return digest(binary.BigEndian.Uint64(sum[:])>>3 | 1<<61) // The same length in every cursor.
}

// needs returns the lowest offset that a segment still needs, of those that are not truncated.
func (ps *positions) needs(v *view.View) (lowest api.Offset, held bool) {
	for _, c := range ps.cohorts(allSegments) {
		need := c.offset
		if c.inRange() {
			need = c.span.Lo
		}
		if !c.truncated(v) && (!held || need < lowest) {
			lowest, held = need, true
		}
	}
	return lowest, held
}
