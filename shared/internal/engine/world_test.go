package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/verify"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// world is an engine on an in-memory backend, whose time and background work a test drives.
type world struct {
	*engine.Engine
	t       testing.TB
	backend *memstore.Backend
	clock   *memstore.Clock
	options engine.Options
}

func newWorld(t testing.TB, options engine.Options) *world {
	w := &world{t: t, clock: memstore.NewClock(), options: options}
	w.backend = memstore.New(w.clock, memstore.NewRand(1))
	w.restart()
	return w
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long, and does one thing at a time")
	}
}

// restart replaces the engine with one that has nothing cached.
func (w *world) restart() { w.Engine = engine.New(meter.Meter(w.backend.Ports()), w.options) }

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) refused(err error, code api.Code) {
	w.t.Helper()
	if !errors.Is(err, code) {
		w.t.Fatalf("got error %v, want %s", err, code)
	}
}

func (w *world) create(feed string, settings api.SettingsPatch) {
	w.t.Helper()
	_, err := w.Feeds.Create(w.t.Context(), feed, settings)
	w.ok(err)
}

func (w *world) commit(feed string, records ...api.Record) api.Receipt {
	w.t.Helper()
	receipt, err := w.Writer.Append(w.t.Context(), ingest.Batch{Feed: feed, Records: records, Seal: true})
	if w.ok(err); receipt.Commit == 0 {
		_, err := w.Sealer.Finish(w.t.Context(), w.identity(feed), receipt.Stream)
		w.t.Fatalf("the append was not sealed: %v", err)
	}
	return receipt
}

func (w *world) identity(feed string) catalog.Identity {
	w.t.Helper()
	f, err := w.Catalog.Feed(w.t.Context(), feed)
	w.ok(err)
	return f.Identity
}

func (w *world) maintain(feed string) {
	w.t.Helper()
	for range 100 {
		done, err := w.Compactor.Maintain(w.t.Context(), feed)
		if w.ok(err); done {
			return
		}
	}
	w.t.Fatal("maintain does not finish")
}

func (w *world) compact(feed string, through api.CommitNum) {
	w.t.Helper()
	done, err := w.Compactor.Compact(w.t.Context(), feed, api.AtCommit(through))
	if w.ok(err); !done {
		w.maintain(feed)
	}
}

// deliver runs the jobs that have been sent, delayed or not, and those that they send.
func (w *world) deliver() {
	w.t.Helper()
	for more := true; more; {
		more = false
		for _, queue := range []storage.Address{storage.SealJobs, storage.UpkeepJobs} {
			for _, message := range w.backend.Queue.Drain(queue) {
				more = true
				w.ok(w.Tasks.Handle(w.t.Context(), message.Body))
			}
		}
	}
}

// pass lets time go by, with every message lost, and then runs the schedule.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	w.clock.Advance(d)
	w.backend.Table.Expire(w.clock.Now())
	for _, queue := range []storage.Address{storage.SealJobs, storage.UpkeepJobs} {
		w.backend.Queue.Drain(queue)
		w.ok(w.Tasks.RunDue(w.t.Context(), queue))
	}
}

// settle lets every grace period and window run out.
func (w *world) settle() {
	w.t.Helper()
	for range 6 {
		w.pass(13 * time.Hour)
	}
}

// read joins all the pages of a read.
func (w *world) read(feed string, q api.PageQuery) (records []api.Record, err error) {
	for {
		page, err := w.Reader.Page(w.t.Context(), feed, q)
		if records = append(records, page.Records...); err != nil || !page.More {
			return records, err
		}
		q.From = page.End
	}
}

func (w *world) offsets(feed string, q api.PageQuery) []api.Offset {
	w.t.Helper()
	records, err := w.read(feed, q)
	w.ok(err)
	return offsetsOf(records)
}

func offsetsOf(records []api.Record) []api.Offset {
	offsets := []api.Offset{}
	for _, r := range records {
		offsets = append(offsets, r.Offset)
	}
	return offsets
}

func (w *world) damage(feed string) (problems []api.Damage) {
	w.t.Helper()
	for after := ""; ; {
		step, err := verify.Step(w.t.Context(), w.Store, feed, after)
		w.ok(err)
		if problems, after = append(problems, step.Problems...), step.Next; after == "" {
			return problems
		}
	}
}

func (w *world) verify(feed string) {
	w.t.Helper()
	if problems := w.damage(feed); len(problems) > 0 {
		w.t.Fatalf("verify %s: %v", feed, problems)
	}
}

// objects returns the stored objects whose names contain part.
func (w *world) objects(part string) (objects []storage.Object) {
	for _, object := range w.backend.Blobs.Objects() {
		if strings.Contains(object.Name, part) {
			objects = append(objects, object)
		}
	}
	return objects
}

// requireEmpty allows only the ledgers, which outlive their feeds.
func (w *world) requireEmpty() {
	w.t.Helper()
	items := slices.DeleteFunc(w.backend.Table.Items(), func(item storage.Item) bool { return strings.HasPrefix(item.Partition, "ledger/") })
	if objects := w.objects(""); len(objects)+len(items) > 0 {
		w.t.Fatalf("left over: objects %v, items %v", objects, items)
	}
}

func put(key string, version int64, value string) api.Record {
	return api.Record{Key: key, Version: version, HasVersion: key != "", Value: []byte(value)}
}

func tombstone(key string, version int64) api.Record {
	return api.Record{Key: key, Version: version, HasVersion: true, Form: api.Tombstone}
}
