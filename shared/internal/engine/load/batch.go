package load

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// batchBytes fits an append on the wire even if it does not compress at all. Batches are filled to
// the brim because a stream takes only so many.
const batchBytes = api.MaxAppendWireBytes - 16<<10

// batch is one append.
type batch struct {
	records  []api.Record
	lines    []int
	payloads slab
}

// locate lays the server's refusal of one record on that record's line.
func (b batch) locate(err error) error {
	problem, ok := errors.AsType[*api.Error](err)
	if !ok || problem.Index == nil || *problem.Index < 0 || *problem.Index >= len(b.lines) {
		return err
	}
	return &tablefile.Error{
		Line: b.lines[*problem.Index], Cause: strings.TrimPrefix(problem.Detail, fmt.Sprintf("record %d: ", *problem.Index)),
	}
}

// batcher cuts records into appends. It knows a stream's limits, so that a dry run meets them too.
type batcher struct {
	out     chan<- batch // with no buffer
	pending batch
	sent    batch // it is in use until the receiver takes the next, and then lends its memory
	size    int   // the most that pending has, as it is sent

	records, bytes, appends int64
}

// add copies the record's payload.
func (b *batcher) add(ctx context.Context, r *api.Record, line int) error {
	size := wire.MostSentBytes(r)
	if b.size+size > batchBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.records++
	b.bytes += record.Bytes(r)
	if b.records > api.MaxStreamRecords || b.bytes > api.MaxStreamBytes || b.appends == api.MaxStreamAppends {
		return tablefile.Errorf(line,
			"the file is too large for one commit, which takes 10 million records or 4 GiB of them as JSON, in %d appends: split it",
			api.MaxStreamAppends)
	}
	b.size += size
	b.pending.records = append(b.pending.records, *r)
	b.pending.records[len(b.pending.lines)].Value = b.pending.payloads.clone(r.Value)
	b.pending.lines = append(b.pending.lines, line)
	if len(b.pending.records) == api.MaxAppendRecords {
		return b.flush(ctx)
	}
	return nil
}

func (b *batcher) flush(ctx context.Context) error {
	if len(b.pending.records) == 0 {
		return nil
	}
	select {
	case b.out <- b.pending:
	case <-ctx.Done():
		return ctx.Err()
	}
	b.pending, b.sent = b.sent, b.pending
	b.pending.records, b.pending.lines, b.size = b.pending.records[:0], b.pending.lines[:0], 0
	b.pending.payloads.reset()
	b.appends++
	return nil
}
