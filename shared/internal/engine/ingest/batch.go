package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// walBatch is what is stored of one or more appends to a feed: one WAL object, and one entry in a stream.
// Only small plain appends share one, so the first member says where it goes.
type walBatch struct {
	writer  *Writer
	feed    *catalog.Feed // as the members were checked against it
	members []*member
	joint   bool // it is part of a transaction

	encoded wal.Batch
	object  []byte // the bytes to store, if it took them to decide where
	epoch   catalog.Epoch
	ref     catalog.Batch
	ownID   string // ref.ID, unless an idempotency record has given it another
	sent    bool   // the object may exist
	stored  bool   // it does
	inDoubt bool   // a table write has been sent that may yet attach it

	target api.StreamNum   // where to attach it; 0 until that is chosen
	closed api.StreamNum   // the last auto stream that closed without it
	stream *catalog.Stream // the target, once it is known to have the batch or to have refused it
	opened *catalog.Stream // an auto stream that was opened for it, whose sealer is yet to be called
}

func (w *Writer) newBatch(f *catalog.Feed, members []*member) *walBatch {
	var records []api.Record
	for _, m := range members {
		m.skip, m.remembered = int64(len(records)), m.abandoned
		if len(members) == 1 {
			records = m.Records
		} else {
			records = append(records, m.Records...)
		}
	}
	now := w.clock.Now()
	b := &walBatch{
		writer: w, feed: f, members: members,
		encoded: wal.NewBatch(record.MicrosOf(now), records), epoch: f.WriteEpoch(now), ownID: catalog.NewID(w.rand),
	}
	b.ref = catalog.Batch{
		ID: b.ownID, BaseName: catalog.NewBaseName(w.rand, b.epoch), Records: int64(len(records)), Bytes: recordBytes(records),
	}
	for _, m := range members {
		if m.Stream == 0 && m.caller.Name != b.ref.Author {
			b.ref.Author = catalog.JoinAuthors(b.ref.Author, m.caller.Name)
		}
	}
	if b.chooseTable() {
		b.ref.BaseName = catalog.TableBaseName(b.epoch, b.ownID)
	}
	return b
}

// chooseTable reports whether the WAL object costs less as an item of the table. It may set b.object.
func (b *walBatch) chooseTable() bool {
	switch options := b.writer.options; {
	case b.ref.Bytes > smallBytes:
		return false
	case options.InTable:
		b.object = b.encoded.Object()
		return len(b.object) <= catalog.MaxTableWAL
	case options.CheapTransactions && len(b.encoded.PlainObject()) <= 2*smallBytes: // Fingerprints are not among its bytes.
		b.object = b.encoded.PlainObject()
		return true
	}
	return false
}

func recordBytes(records []api.Record) (size int64) {
	for i := range records {
		size += record.Bytes(&records[i])
	}
	return size
}

func (b *walBatch) auto() bool   { return b.members[0].Stream == 0 }
func (b *walBatch) shared() bool { return len(b.members) > 1 }
func (b *walBatch) name() string { return b.feed.ID.WALPrefix() + b.ref.BaseName }

// put stores the WAL object, unless that is done.
func (b *walBatch) put(ctx context.Context) error {
	object := b.object
	switch {
	case b.stored:
		return nil
	case object != nil:
	case b.writer.options.PlainWAL:
		object = b.encoded.PlainObject()
	default:
		object = b.encoded.Object()
	}
	b.sent = true
	if err := b.writer.blobs.Put(ctx, b.name(), object); err != nil {
		return fmt.Errorf("write %s: %w", b.name(), err)
	}
	b.stored = true
	return nil
}

// discard deletes the WAL object. If a write may yet store or attach it, that is left to a sweep, which must be
// asked for: a feed is otherwise swept only after a commit, which an idle one may never have.
func (b *walBatch) discard(ctx context.Context) {
	if !b.sent {
		return
	}
	if b.stored && !b.inDoubt {
		err := b.writer.blobs.Delete(ctx, []string{b.name()})
		if err == nil {
			return
		}
		telemetry.Ignore(ctx, telemetry.Cleanup, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	telemetry.Ignore(ctx, telemetry.Cleanup, b.writer.scheduler.ScheduleSweep(ctx, b.feed.Identity))
}
