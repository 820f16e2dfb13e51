package query

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// StreamPage reads one page of a stream, from its pack if it is sealed and else from its WAL objects.
func (r *Reader) StreamPage(ctx context.Context, feed string, n api.StreamNum, q api.PageQuery) (api.StreamPage, error) {
	return view.Query(ctx, r.store, feed, func(v *view.View) (api.StreamPage, error) { return r.streamPage(ctx, v, n, q) })
}

func (r *Reader) streamPage(ctx context.Context, v *view.View, n api.StreamNum, q api.PageQuery) (api.StreamPage, error) {
	mode, err := api.ParseMode(string(q.Mode))
	if err != nil {
		return api.StreamPage{}, err
	}
	p := streamPager{Reader: r, view: v, mode: mode, builder: newPageBuilder(q, wire.StreamEnvelope)}
	if err := p.start(ctx, n, q.From); err != nil {
		return api.StreamPage{}, err
	}
	end := api.Seq(p.stream.Records)
	for p.at.Seq < end && len(p.builder.records) == 0 {
		if err := p.readRange(ctx); err != nil {
			return api.StreamPage{}, err
		}
	}
	return api.StreamPage{Records: p.builder.records, End: p.at.Position(), More: p.at.Seq < end, State: p.stream.State}, nil
}

// streamPager fills one page of a stream.
type streamPager struct {
	*Reader
	view    *view.View
	mode    api.Mode
	stream  *catalog.Stream
	at      cursor.Stream
	builder *pageBuilder
}

func (p *streamPager) start(ctx context.Context, n api.StreamNum, from api.Position) (err error) {
	v := p.view
	if p.mode == api.Latest || p.mode == api.Changes {
		if err := v.RequireKeyed(string(p.mode)); err != nil {
			return err
		}
	}
	if p.stream, err = v.Stream(ctx, n); err != nil {
		return err
	}
	switch {
	case p.stream.State == api.StreamAborted:
		return api.ErrStreamAborted.Withf("stream %d of feed %q was aborted, and its records are gone", n, v.Name)
	case p.stream.Commit > v.Head.Commit:
		return retry.ErrRetry // It sealed after the view was taken.
	case p.mode == api.Changes && !p.stream.Finished():
		return api.ErrInvalidRequest.Withf("what stream %d changes is not known until it is sealed: read it as RAW, DEDUP or LATEST", n)
	}
	p.at = cursor.Stream{Feed: string(v.ID), Stream: n}
	if from != "" && from != api.Earliest && from != api.AtCommit(0) {
		if p.at, err = cursor.ParseStream(from, string(v.ID), n); err != nil {
			return err
		}
	}
	if mode := p.at.Range.Mode; mode != "" && mode != p.mode {
		return api.ErrInvalidCursor.Withf(
			"the cursor is in the middle of a %s range, and cannot be read as %s: finish the range first", mode, p.mode)
	}
	if max(int64(p.at.Seq), int64(p.at.Range.Hi)) > p.stream.Records {
		return api.ErrInvalidCursor.Withf("the cursor is past the end of stream %d", n)
	}
	return nil
}

// readRange reads on in the cursor's range, or in a new one, until the page is full or the range ends.
func (p *streamPager) readRange(ctx context.Context) (err error) {
	span, resumed := p.at.Range, true
	if span.Mode == "" {
		lo := api.Offset(p.at.Seq)
		span, resumed = cursor.Range{Mode: p.mode, Since: lo, Lo: lo, Hi: api.Offset(p.stream.Records)}, false
	}
	next := api.Seq(span.Hi)
	add := func(r *api.Record) bool {
		if p.builder.add(r) {
			return true
		}
		next = r.Seq
		return false
	}
	read := p.readWAL
	if p.stream.Finished() {
		read = p.readPacks
	}
	name, filter, err := read(ctx, span, resumed, add)
	if err != nil {
		return err
	}
	if p.at.Seq, p.at.Range = next, (cursor.Range{}); filter != nil && next < api.Seq(span.Hi) {
		p.at.Range = span
		p.store.SaveFilter(ctx, name, filter)
	}
	return nil
}

// readPacks and readWAL yield what is left of a range of seqs, and give its filter and that one's name.

func (p *streamPager) readPacks(
	ctx context.Context, seqs cursor.Range, resumed bool, yield func(*api.Record) bool,
) (name string, filter *view.OffsetSet, err error) {
	v, first := p.view, p.stream.First
	span := cursor.Range{Mode: seqs.Mode, Since: first + seqs.Lo, Lo: first + seqs.Lo, Hi: first + seqs.Hi}
	if p.mode == api.Changes {
		span.Since = v.Floor.Trimmed.Offset
	}
	if p.mode != api.Raw && resumed {
		filter, err = p.Kept(ctx, v, span, v.Floor.Gen)
	} else if p.mode != api.Raw {
		filter, err = p.selectRange(ctx, v, span)
	}
	if err == nil {
		err = scanKept(ctx, v, filter, first+api.Offset(p.at.Seq), span.Hi, p.builder,
			func(r *api.Record, _ *record.Commit) bool { return yield(r) })
	}
	return v.FilterName(0, span, v.Floor.Gen), filter, err
}

func (p *streamPager) readWAL(
	ctx context.Context, seqs cursor.Range, resumed bool, yield func(*api.Record) bool,
) (name string, filter *view.OffsetSet, err error) {
	name = p.view.FilterName(p.stream.Number, seqs, 0)
	if resumed {
		filter, err = p.store.LoadFilter(ctx, name)
	}
	if p.mode != api.Raw && filter == nil && err == nil {
		filter, err = p.selectWAL(ctx, seqs)
	}
	if err != nil {
		return name, nil, err
	}
	from := p.at.Seq
	records, _ := p.builder.wants()
	last := api.Seq(seqs.Hi) - 1
	if filter != nil {
		next := filter.Take(api.Offset(from), 1)
		if len(next) == 0 {
			return name, filter, nil
		}
		from, last = api.Seq(next[0]), api.Seq(filter.TakeBefore(seqs.Hi, 1)[0])
	}
	firstBytes := min(int64(records)*(p.stream.Bytes/p.stream.Records+1), api.MaxPageBytes)
	return name, filter, p.store.ScanStream(ctx, p.stream, from, firstBytes, func(r *api.Record) bool {
		passed := filter != nil && !filter.Has(api.Offset(r.Seq))
		return (passed || yield(r)) && r.Seq < last
	})
}

// selectWAL works out which seqs DEDUP or LATEST keeps. An unsealed stream has no sorted runs, so
// this holds a digest of each key or fingerprint in memory, which a stream's limits bound.
func (p *streamPager) selectWAL(ctx context.Context, seqs cursor.Range) (*view.OffsetSet, error) {
	filter, best := view.NewOffsetSet(), map[[16]byte]record.Rank{}
	var identity []byte
	err := p.store.ScanStream(ctx, p.stream, api.Seq(seqs.Lo), p.stream.Bytes, func(r *api.Record) bool {
		rank := record.Rank{Version: r.Version, Offset: api.Offset(r.Seq)}
		if rank.Offset >= seqs.Hi {
			return false
		}
		if identity = append(identity[:0], r.Key...); p.mode == api.Dedup {
			identity = record.AppendFingerprint(identity[:0], r)
		}
		digest := pack.Digest(identity)
		if rival, seen := best[digest]; len(identity) == 0 {
			filter.Add(rank.Offset)
		} else if !seen || p.mode == api.Latest && rank.Compare(rival) < 0 {
			best[digest] = rank
		}
		return rank.Offset+1 < seqs.Hi
	})
	for _, rank := range best {
		filter.Add(rank.Offset)
	}
	return filter, err
}
