package query

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// A page that passes over records gives up after so many records or bytes, to keep a request short.
const (
	mostSkipped      = 200_000
	mostSkippedBytes = 64 << 20
)

// Page reads one page of a feed.
func (r *Reader) Page(ctx context.Context, feed string, q api.PageQuery) (api.Page, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.Page, error) {
		from, err := v.Resolve(ctx, q.From, api.Earliest)
		if err != nil {
			return api.Page{}, err
		}
		page, _, err := r.PageFrom(ctx, v, from, q, Narrowing{})
		return page, err
	})
}

// Narrowing is what a subscription adds to a read.
type Narrowing struct {
	// Keep, if set, is asked about each record that the mode keeps. The page may then be empty
	// though there is more.
	Keep func(*api.Record) bool
	// Reserve is how many bytes the caller will add to the page's cursor.
	Reserve int
}

// PageFrom reads one page of a view from a cursor, which stands for q.From. It also returns the page's
// End, decoded.
func (r *Reader) PageFrom(
	ctx context.Context, v *view.View, from cursor.Cursor, q api.PageQuery, narrow Narrowing,
) (api.Page, cursor.Cursor, error) {
	p := pager{Reader: r, view: v, query: q, keep: narrow.Keep, at: from}
	page, err := p.read(ctx, narrow.Reserve)
	if err != nil {
		return api.Page{}, from, err
	}
	return page, p.at, nil
}

// pager fills one page.
type pager struct {
	*Reader
	view    *view.View
	query   api.PageQuery
	keep    func(*api.Record) bool
	at, to  cursor.Cursor
	since   api.Offset // -1 unless the query has one that counts
	builder *pageBuilder

	mayUseBlocks bool
	blocks       []pack.StoredBlock // in place of the builder's records
}

// read fills the page, and leaves room for so many more bytes in its cursor.
func (p *pager) read(ctx context.Context, reserve int) (_ api.Page, err error) {
	p.at.SubscriptionState = nil
	if err := p.start(ctx); err != nil {
		return api.Page{}, err
	}
	p.builder = newPageBuilder(p.query, p.envelope()+reserve)
	// Only the rest of a range can be empty with more to come, so this goes round twice at most.
	for gaveUp := false; p.at.Offset < p.to.Offset && len(p.builder.records)+len(p.blocks) == 0 && !gaveUp; {
		if gaveUp, err = p.readRange(ctx); err != nil {
			return api.Page{}, err
		}
	}
	return api.Page{
		Records: p.builder.records, End: p.at.Position(), Commit: p.at.Commit, Head: p.view.Head.Commit, More: p.at.Offset < p.to.Offset,
	}, nil
}

// start checks the request, and finds its positions.
func (p *pager) start(ctx context.Context) (err error) {
	v := p.view
	if p.query.Mode, err = api.ParseMode(string(p.query.Mode)); err != nil {
		return err
	}
	mode := p.query.Mode
	if mode == api.Latest || mode == api.Changes {
		if err := v.RequireKeyed(string(mode)); err != nil {
			return err
		}
	}
	if p.at.InRange() && p.at.Range.Mode != mode {
		return api.ErrInvalidCursor.Withf(
			"the cursor is in the middle of a %s range, and cannot be read as %s: finish the range first", p.at.Range.Mode, mode)
	}
	if !CanRead(v, p.at, mode) {
		return v.Truncated()
	}
	if p.to, err = v.ResolveState(ctx, p.query.To, api.Head); err != nil {
		return err
	}
	if p.to.Offset < p.at.Offset {
		return api.ErrInvalidRequest.Withf("to (commit %d, offset %d) is before from (commit %d, offset %d)",
			p.to.Commit, p.to.Offset, p.at.Commit, p.at.Offset)
	}
	if !p.at.InRange() {
		p.at = v.Cursor(p.at.Commit, p.at.Offset)
	} else if r := p.at.Range; p.to.Offset < r.Hi {
		return api.ErrInvalidCursor.Withf("the cursor is in the middle of a %s range through commit %d, "+
			"and an earlier to would change its answer: finish the range first", mode, r.HiCommit)
	}
	return p.resolveSince(ctx)
}

// CanRead reports whether a read in that mode can go on from a cursor without missing anything that
// it would have given had the floor not risen.
func CanRead(v *view.View, c cursor.Cursor, mode api.Mode) bool {
	floor := v.Floor.Log.Offset
	if !c.InRange() {
		return v.Readable(c) || mode == api.Latest && v.FromStart(c)
	}
	r := c.Range
	winnersKept := r.Mode == api.Latest && r.Since == 0 && v.Floor.Trimmed.Offset == 0 && r.Hi >= floor
	return c.Gen == v.Floor.Gen || r.Lo >= floor || winnersKept
}

func (p *pager) resolveSince(ctx context.Context) error {
	v := p.view
	switch p.since = -1; {
	case p.query.Mode == api.Changes:
		p.since = v.Floor.Trimmed.Offset
		return nil
	case p.query.Mode == api.Raw || p.query.Since == "":
		return nil
	}
	since, err := v.Resolve(ctx, p.query.Since, "")
	switch {
	case err != nil && p.at.InRange() && errors.Is(err, api.ErrCommitTruncated):
		return nil // The range has its own, and the page ends with the range.
	case err != nil:
		return err
	case since.Offset == 0:
		since.Offset = v.Floor.Trimmed.Offset
	case !v.Readable(since) && !p.at.InRange():
		return v.Truncated()
	}
	if since.Offset > p.at.Offset {
		return api.ErrInvalidRequest.Withf("since (commit %d) is after from (commit %d): it names earlier records that compete",
			since.Commit, p.at.Commit)
	}
	p.since = since.Offset
	return nil
}

// envelope is the most bytes that the page's JSON has besides its records.
func (p *pager) envelope() int {
	head := p.view.Head
	longest := cursor.Cursor{Feed: p.at.Feed, Commit: head.Commit, Offset: head.Offset, Gen: p.view.Floor.Gen}
	if p.query.Mode != api.Raw {
		longest.Range = cursor.Range{Mode: p.query.Mode, Since: head.Offset, Lo: head.Offset, Hi: head.Offset, HiCommit: head.Commit}
	}
	return wire.PageEnvelope(longest.Position(), head.Commit)
}

// readRange reads on in the cursor's range, or in a new one, until the page is full or the range
// ends, and moves the cursor there. It reports whether it stopped short of both.
func (p *pager) readRange(ctx context.Context) (gaveUp bool, err error) {
	filter, err := p.filter(ctx)
	if err != nil {
		return false, err
	}
	end := p.to
	if r := p.at.Range; p.at.InRange() {
		end = cursor.Cursor{Commit: r.HiCommit, Offset: r.Hi}
	}
	if p.mayUseBlocks {
		end, err = p.takeBlocks(ctx, filter, end)
	}
	if err == nil && len(p.blocks) == 0 {
		end, gaveUp, err = p.takeRecords(ctx, filter, end)
	}
	if err != nil {
		return false, err
	}
	if p.at.InRange() && end.Offset < p.at.Range.Hi {
		p.at.Commit, p.at.Offset = end.Commit, end.Offset
		p.store.SaveFilter(ctx, p.view.FilterName(0, p.at.Range, p.at.Gen), filter)
	} else {
		p.at = p.view.Cursor(end.Commit, end.Offset)
	}
	return gaveUp, nil
}

// takeRecords fills the page with those before end that the filter keeps, and returns where it has stopped.
func (p *pager) takeRecords(ctx context.Context, filter *view.OffsetSet, end cursor.Cursor) (_ cursor.Cursor, gaveUp bool, err error) {
	skipped, skippedBytes := 0, 0
	err = scanKept(ctx, p.view, filter, p.at.Offset, end.Offset, p.builder, func(r *api.Record, commit *record.Commit) bool {
		if p.keep != nil && !p.keep(r) {
			skipped, skippedBytes = skipped+1, skippedBytes+len(r.Value)
			if gaveUp = skipped > mostSkipped || skippedBytes > mostSkippedBytes; !gaveUp {
				return true
			}
		} else if p.builder.add(r) {
			return true
		}
		end = cursor.Cursor{Commit: r.Commit - 1, Offset: r.Offset}
		if p.builder.dropCommit(r.Commit) {
			end.Offset = commit.First()
		}
		return false
	})
	return end, gaveUp, err
}

// filter returns the filter of the cursor's range, and starts a range if it has none. RAW has neither.
func (p *pager) filter(ctx context.Context) (*view.OffsetSet, error) {
	v := p.view
	if p.query.Mode == api.Raw {
		return nil, nil
	}
	if !p.at.InRange() {
		p.at.Range, p.at.Gen = p.wholeRange(), v.Floor.Gen
		return p.selectRange(ctx, v, p.at.Range)
	}
	return p.Kept(ctx, v, p.at.Range, p.at.Gen)
}

// wholeRange returns the range from the cursor to the end of the read.
func (p *pager) wholeRange() cursor.Range {
	r := cursor.Range{Mode: p.query.Mode, Since: p.since, Lo: p.at.Offset, Hi: p.to.Offset, HiCommit: p.to.Commit}
	if p.since < 0 {
		r.Since = r.Lo
	}
	return r
}

func (r *Reader) selectRange(ctx context.Context, v *view.View, span cursor.Range) (*view.OffsetSet, error) {
	if err := v.CheckRange(ctx, span.Lo, span.Hi, r.options.RangeRecords); err != nil {
		return nil, err
	}
	return v.Select(ctx, span)
}

// Kept returns the filter of a range that was fixed under that generation of the floor.
func (r *Reader) Kept(ctx context.Context, v *view.View, span cursor.Range, gen int64) (*view.OffsetSet, error) {
	filter, err := r.store.LoadFilter(ctx, v.FilterName(0, span, gen))
	if filter != nil || err != nil {
		return filter, err
	}
	// It can be worked out again if the records that competed are there, or at least their winners.
	winnersKept := span.Mode != api.Dedup && span.Since == v.Floor.Trimmed.Offset
	if gen != v.Floor.Gen && span.Since < v.Floor.Log.Offset && !winnersKept {
		return nil, v.Truncated()
	}
	return r.selectRange(ctx, v, span)
}

// scanKept yields the records in [lo, hi) that a filter keeps, or all if it is nil. It fetches at
// first what it takes to fill the page.
func scanKept(
	ctx context.Context, v *view.View, filter *view.OffsetSet, lo, hi api.Offset, s *pageBuilder, yield func(*api.Record, *record.Commit) bool,
) error {
	scan := view.Scan{Lo: lo, Hi: hi}
	scan.Records, scan.Bytes = s.wants()
	s.records = slices.Grow(s.records, int(min(int64(s.limit), v.Held(lo, hi))))
	if filter == nil {
		return v.Scan(ctx, scan, yield)
	}
	for more := true; more && scan.Lo < hi; scan.Records *= 2 {
		if scan.Only = filter.Take(scan.Lo, scan.Records); len(scan.Only) == 0 {
			break
		}
		scan.Hi = min(hi, scan.Only[len(scan.Only)-1]+1)
		err := v.Scan(ctx, scan, func(r *api.Record, commit *record.Commit) bool {
			more = yield(r, commit)
			return more
		})
		if err != nil {
			return err
		}
		scan.Lo = scan.Hi
	}
	return nil
}
