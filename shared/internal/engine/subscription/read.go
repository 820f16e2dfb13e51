package subscription

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// mostPasses bounds how many cohorts one page tries before it gives up and comes back empty.
const mostPasses = 4

// Page reads one page from the saved positions, or from q.From where that is further. It moves nothing.
func (m *Manager) Page(ctx context.Context, ref Ref, q api.SubscriptionQuery) (page api.Page, err error) {
	err = m.open(ctx, ref, m.loadWhole, func(s *state) error {
		page, err = m.page(ctx, s, q, "")
		return err
	})
	return page, err
}

// reading is one page in the making.
type reading struct {
	*state
	reader   *query.Reader
	query    api.PageQuery
	segments segments
	epoch    int64
	at       positions // how far each segment has been read
	began    digest
}

// page reads a page. Searched, if set, is the end of an empty page for the same query: the search goes on from there.
func (m *Manager) page(ctx context.Context, s *state, q api.SubscriptionQuery, searched api.Position) (page api.Page, err error) {
	r := reading{state: s, reader: m.reader, query: q.PageQuery, at: s.positions}
	if err := r.choose(q); err != nil {
		return page, err
	}
	if err := r.start(ctx, searched); err != nil {
		return page, err
	}
	page = api.Page{Records: []api.Record{}, Head: s.view.Head.Commit}
	if r.segments.empty() {
		end := progress{epoch: r.epoch, slowest: pointOf(s.view.At(s.view.Head)), began: r.began}
		page.End, page.Commit = s.token(end), page.Head
		return page, nil
	}
	if relayed, err := s.relay.takes(ctx, s.view, r.at.cohorts(r.segments)[0].cursor(s.view.ID), r.query); err != nil {
		return page, err
	} else if relayed {
		return s.relay.read(ctx, s.view, q.From, q.Since)
	}

	to, err := s.view.ResolveState(ctx, q.To, api.Head)
	if err != nil {
		return page, err
	}
	for range mostPasses {
		if r.query.From == "" && r.at.cohorts(r.segments)[0].offset > to.Offset {
			break // The saved position has passed it.
		}
		var stoppedShort bool
		if page.Records, stoppedShort, err = r.pass(ctx); err != nil {
			return api.Page{}, err
		}
		page.More = r.at.cohorts(r.segments)[0].offset < to.Offset
		if len(page.Records) > 0 || stoppedShort || !page.More {
			break
		}
	}
	end := r.progress()
	page.End, page.Commit = s.token(end), end.slowest.commit
	return page, nil
}

// choose finds the segments to read.
func (r *reading) choose(q api.SubscriptionQuery) error {
	asked, err := parseSegments(q.Segments)
	if err != nil {
		return err
	}
	r.segments = allSegments
	if q.Member != "" {
		if err := api.CheckName("member", q.Member); err != nil {
			return err
		}
		m, err := r.member(q.Member)
		if err != nil {
			return err
		}
		r.segments, r.epoch = m.segments, m.epoch
	}
	if !asked.empty() {
		r.segments = asked
	}
	return r.requireOwner(r.epoch, r.segments)
}

// start applies the query's From, and checks that every segment can be read in the query's mode.
func (r *reading) start(ctx context.Context, searched api.Position) (err error) {
	v := r.view
	if r.query.Mode, err = api.ParseMode(string(r.query.Mode)); err != nil {
		return err
	}
	if err := r.skipTo(ctx, r.query.From); err != nil {
		return err
	}
	r.began = r.at.digest(r.segments)
	if err := r.skipTo(ctx, searched); err != nil {
		return err
	}
	mode := r.query.Mode
	for _, c := range r.at.cohorts(r.segments) {
		if c.inRange() && c.span.Mode != mode {
			return api.ErrInvalidCursor.Withf("segments %s stand in the middle of a %s range, and cannot be read as %s: finish the range, or seek",
				c.segments, c.span.Mode, mode)
		}
		if !query.CanRead(v, c.cursor(v.ID), mode) {
			return v.Truncated()
		}
	}
	if mode != api.Dedup || r.segments == allSegments {
		return nil
	}
	since, err := v.Resolve(ctx, r.query.Since, api.Head)
	if err == nil && (r.query.Since == "" || since.Offset > v.Floor.Trimmed.Offset) {
		err = api.ErrInvalidRequest.Withf(
			"DEDUP on some of the segments needs since=0, or readers at different positions would disagree on which copy is the first")
	}
	return err
}

// skipTo moves the reading on to a position, if there is one.
func (r *reading) skipTo(ctx context.Context, position api.Position) error {
	if position == "" {
		return nil
	}
	from, err := r.state.progress(ctx, position)
	if err != nil {
		return err
	}
	from.moveOn(&r.at, r.segments)
	r.query.From = position
	return nil
}

// pass reads on from the slowest cohort, so none can starve. It reports whether that has more to read.
// The other cohorts come along if they can, each from its own offset, and so end up as one.
func (r *reading) pass(ctx context.Context) (_ []api.Record, more bool, err error) {
	cohorts := r.at.cohorts(r.segments)
	lead, riding := cohorts[0], r.segments
	for _, c := range cohorts[1:] {
		if !r.sameAnswer(lead.point, c.point) {
			riding = riding.without(c.segments)
		}
	}
	narrow := query.Narrowing{Reserve: wire.SubscriptionStateSize(len(cohorts))}
	if lead.segments != allSegments || len(r.acks) > 0 {
		narrow.Keep = func(record *api.Record) bool {
			n := segmentOf(record)
			return riding.has(n) && record.Offset >= r.at[n].offset && !r.acks.has(record.Offset)
		}
	}
	page, end, err := r.reader.PageFrom(ctx, r.view, lead.cursor(r.view.ID), r.query, narrow)
	if err != nil {
		return nil, false, err
	}
	r.at.advance(riding, pointOf(end))
	return page.Records, page.More, nil
}

// sameAnswer reports whether a read from lead keeps, from other on, just what a read from other would.
func (r *reading) sameAnswer(lead, other point) bool {
	mode := r.query.Mode
	switch {
	case other.inRange():
		return other.span == lead.span
	case mode == api.Raw || mode == api.Changes:
		return true
	case r.query.Since == "":
		return false // Which records compete depends on where the range starts.
	case lead.inRange():
		return lead.span.Since < lead.span.Lo && (mode == api.Dedup || lead.span.Hi == r.view.Head.Offset)
	}
	return true
}

// progress returns how far the segments have been read.
func (r *reading) progress() progress {
	cohorts := r.at.cohorts(r.segments)
	unmoved := func(c cohort) bool {
		for n := range c.segments.each() {
			if r.at[n] != r.positions[n] {
				return false
			}
		}
		return true
	}
	ahead := slices.DeleteFunc(cohorts[1:], unmoved)
	return progress{segments: r.segments, epoch: r.epoch, slowest: cohorts[0].point, ahead: ahead, began: r.began}
}
