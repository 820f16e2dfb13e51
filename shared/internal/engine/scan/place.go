package scan

import (
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// place is what a scan's first request fixes, and how far the later ones have come.
type place struct {
	span  cursor.Range // the offsets that compete, and those that rows come from
	gen   int64        // of the floor, when the scan began
	query int64        // a digest of the parameters that pick the rows

	calendar calendar // of a history

	lastKey  []byte     // that the picking of rows has passed, while that is under way
	surveyed api.Offset // where the survey goes on, while that is under way
	shape    int64      // a digest of the columns that the survey found, once it is done

	next, stop api.Offset // what is left of the part
}

func digest(text string) int64 { return int64(xxh3.HashString(text) >> 1) }

func (p place) token(v *view.View) string {
	numbers := []int64{
		int64(p.span.Since), int64(p.span.Lo), int64(p.span.Hi), int64(p.span.HiCommit), p.gen, p.query,
		int64(p.surveyed), p.shape, int64(p.next), int64(p.stop), int64(p.calendar.first), p.calendar.instants,
	}
	return cursor.ListPosition{Numbers: numbers, Key: p.lastKey}.Token(cursor.KindScan, string(v.ID))
}

func parsePlace(v *view.View, token string, mode api.Mode) (place, error) {
	position, err := cursor.ParseListPosition(token, cursor.KindScan, string(v.ID), 12)
	if err != nil {
		return place{}, err
	}
	n := position.Numbers
	p := place{
		span: cursor.Range{Mode: mode, Since: api.Offset(n[0]), Lo: api.Offset(n[1]), Hi: api.Offset(n[2]), HiCommit: api.CommitNum(n[3])},
		gen:  n[4], query: n[5], lastKey: position.Key, surveyed: api.Offset(n[6]), shape: n[7], next: api.Offset(n[8]), stop: api.Offset(n[9]),
		calendar: calendar{first: record.Date(n[10]), instants: n[11]},
	}
	if p.span.Since > p.span.Lo || p.span.Lo > p.next || p.next > p.stop || p.stop > p.span.Hi || p.span.Hi > v.Head.Offset {
		return place{}, api.ErrInvalidCursor.Withf("after is not a place in feed %q: leave it out to start a new scan", v.Name)
	}
	return p, nil
}
