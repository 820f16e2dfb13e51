package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

var inTable = engine.Options{InTable: true}

func (w *world) append(feed, key string, records ...api.Record) api.Receipt {
	w.t.Helper()
	receipt, err := w.Writer.Append(w.t.Context(), ingest.Batch{Feed: feed, Key: key, Records: records})
	w.ok(err)
	return receipt
}

func (w *world) values(feed string) (values []string) {
	w.t.Helper()
	records, err := w.read(feed, api.PageQuery{})
	w.ok(err)
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return values
}

// items returns the stored items whose partition keys start with prefix.
func (w *world) items(prefix string) []storage.Item {
	return slices.DeleteFunc(w.backend.Table.Items(), func(item storage.Item) bool { return !strings.HasPrefix(item.Partition, prefix) })
}

func TestAFeedOfTheFirstReleaseTakesSmallAppends(t *testing.T) {
	w := openCopy(t, "testdata/format1")
	w.Engine = engine.New(w.Ports, inTable)
	want := append(w.values("orders"), "in the WAL") // Its auto stream is still open.
	w.append("orders", "a", put("small", 0, "into the old stream"))
	want = append(want, "into the old stream", "seals it", "light", "seals that", "at once")
	w.commit("orders", put("small", 0, "seals it"))
	w.append("orders", "b", put("small", 0, "light"))
	w.commit("orders", put("small", 0, "seals that"))
	w.commit("orders", put("small", 0, "at once"))

	f, err := w.Catalog.Feed(t.Context(), "orders")
	w.ok(err)
	manifest, err := w.Catalog.Manifest(t.Context(), f.ID)
	w.ok(err)
	if newest := manifest.Log[len(manifest.Log)-3:]; slices.ContainsFunc(newest, func(p catalog.Pack) bool { return p.Inline == "" }) {
		t.Errorf("the new packs are %+v", newest)
	}
	for _, when := range []string{"before", "after"} {
		w.Engine = engine.New(w.Ports, engine.Options{})
		if diff := cmp.Diff(want, w.values("orders")); diff != "" {
			t.Errorf("%s maintenance (-want +got):\n%s", when, diff)
		}
		w.verify("orders")
		w.maintain("orders")
	}
}

func TestSmallAppendsMakeNoObjectAndLeaveNothing(t *testing.T) {
	w := newWorld(t, inTable)
	w.create("f", api.SettingsPatch{})
	w.append("f", "a", put("k", 0, "one"))
	w.append("f", "", put("k", 0, "two"))
	if objects, items := w.objects(""), w.items("wal/"); len(objects) != 0 || len(items) != 2 {
		t.Fatalf("two appends stored the objects %v and the items %v", objects, items)
	}
	w.pass(time.Minute) // The sealer's message is lost.
	if objects, items := w.objects(""), w.items("wal/"); len(objects)+len(items) != 0 || !slices.Equal(w.values("f"), []string{"one", "two"}) {
		t.Fatalf("the commit has %q, and left the objects %v and the items %v", w.values("f"), objects, items)
	}
	w.pass(2 * time.Minute)
	if tasks := w.items("due/seal"); len(tasks) != 0 {
		t.Errorf("an idle feed has the tasks %v", tasks)
	}
	w.ok(w.Feeds.Fork(t.Context(), "f", api.ForkRequest{Name: "g"}))
	w.ok(w.Feeds.Delete(t.Context(), "f"))
	w.settle()
	if got := w.values("g"); !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("the fork has %q", got)
	}
	w.ok(w.Feeds.Delete(t.Context(), "g"))
	w.settle()
	w.requireEmpty()
}

// Whichever of the two comes second is refused, or a stream would be left with no task.
func TestAWatchDoesNotEndAsAStreamIsOpened(t *testing.T) {
	for _, opensFirst := range []bool{true, false} {
		w := newWorld(t, inTable)
		w.create("f", api.SettingsPatch{})
		w.commit("f", put("k", 0, "v"))
		f, err := w.Catalog.Feed(t.Context(), "f")
		w.ok(err)
		steps := []func() error{
			func() error { return w.Catalog.Unwatch(t.Context(), f) },
			func() error {
				_, err := w.Catalog.OpenStream(t.Context(), f, catalog.Opening{Auto: true, Light: true}, nil)
				return err
			},
		}
		if opensFirst {
			slices.Reverse(steps)
		}
		if w.ok(steps[0]()); !errors.Is(steps[1](), catalog.ErrConditionFailed) {
			t.Errorf("both succeeded; the stream was opened first: %t", opensFirst)
		}
	}
}

// laggingStreams is a table whose queries do not show the transactions that opened streams yet.
type laggingStreams struct{ storage.Table }

func (t laggingStreams) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	page, err := t.Table.Query(ctx, q)
	page.Items = slices.DeleteFunc(page.Items, func(item storage.Item) bool {
		return strings.HasPrefix(item.Partition, "stream/") && strings.HasPrefix(item.Attr("state").Text, string(api.StreamOpen))
	})
	return page, err
}

func TestAWatchSeesAStreamThatAQueryDoesNotShowYet(t *testing.T) {
	w := newWorld(t, inTable)
	w.create("f", api.SettingsPatch{})
	w.append("f", "", put("k", 0, "acknowledged"))
	ports := w.backend.Ports()
	ports.Table = laggingStreams{ports.Table}
	w.ok(engine.New(ports, inTable).Tasks.RunDue(t.Context(), storage.SealJobs))
	w.pass(2 * time.Minute) // The sealer's messages are lost.
	if got := w.values("f"); !slices.Equal(got, []string{"acknowledged"}) {
		t.Errorf("the feed has %q, and the tasks %v", got, w.items("due/seal"))
	}
}

func TestAWipeSparesTheWALItemOfAWriterAtWork(t *testing.T) {
	w := newWorld(t, inTable)
	w.create("f", api.SettingsPatch{})
	stage := func(value string) {
		_, err := w.Writer.Stage(t.Context(), []ingest.Batch{{Feed: "f", Records: []api.Record{put("k", 0, value)}}}, value)
		w.ok(err)
	}
	stage("abandoned")
	abandoned := w.items("wal/")[0].Key
	w.clock.Advance(2 * time.Hour)
	stage("at work")
	w.ok(w.Collector.Wipe(t.Context(), w.identity("f"), w.clock.Now().Add(-time.Minute)))
	f, err := w.Catalog.Feed(t.Context(), "f")
	w.ok(err)
	if left := w.items("wal/"); len(left) != 1 || left[0].Key == abandoned || f.Epoch > catalog.EpochAt(w.clock.Now()) {
		t.Errorf("the wipe left the items %v, and epoch %d at the time of epoch %d", left, f.Epoch, catalog.EpochAt(w.clock.Now()))
	}
}

func TestTheTableWritesOfASmallAppend(t *testing.T) {
	w := newWorld(t, inTable)
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("k", 0, "warm"))
	writes := func(b ingest.Batch) int64 {
		ctx, counts := meter.Start(t.Context())
		b.Feed, b.Records = "f", []api.Record{put("k", 0, "v")}
		_, err := w.Writer.Append(ctx, b)
		w.ok(err)
		return counts.Totals().TableWrite
	}
	if n := writes(ingest.Batch{Key: "at once", Seal: true}); n != 1 {
		t.Errorf("a sealed append made %d writes, not one transaction", n)
	}
	writes(ingest.Batch{})
	if n := writes(ingest.Batch{Key: "to an open stream"}); n != 3 {
		t.Errorf("an append to an open stream made %d writes, not 3", n)
	}
}

func TestDamageInTheTableIsFound(t *testing.T) {
	for _, partition := range []string{"wal/", "layout/"} {
		w := newWorld(t, inTable)
		w.create("f", api.SettingsPatch{})
		w.commit("f", put("k", 0, "sealed"))
		w.append("f", "", put("k", 0, "open"))
		item := w.items(partition)[0]
		item.Attr("data").Bytes[8] ^= 1
		_, err := w.backend.Table.Write(t.Context(), storage.Write{Op: storage.Put, Key: item.Key, Set: item.Attrs})
		w.ok(err)
		if w.restart(); len(w.damage("f")) != 1 {
			t.Errorf("with a bit flipped in %s, verify finds %v", item.Key, w.damage("f"))
		}
	}
}

func TestEachAppendOfASharedBatchIsStoredOnce(t *testing.T) {
	w := newWorld(t, inTable)
	w.create("f", api.SettingsPatch{RequireVersion: new(true)})
	batch := func(key string, values ...string) ingest.Batch {
		b := ingest.Batch{Feed: "f", Key: key}
		for _, value := range values {
			b.Records = append(b.Records, put(value, 1, value))
		}
		return b
	}
	unversioned := ingest.Batch{Feed: "f", Records: []api.Record{{Key: "k"}}}
	first := w.Writer.AppendAll(t.Context(), []ingest.Batch{batch("a", "a1", "a2"), unversioned, batch("b", "b1"), batch("a", "a1", "a2")})
	if shared := w.items("wal/"); len(shared) != 1 {
		t.Errorf("the WAL objects are %v", shared)
	}
	again := w.Writer.AppendAll(t.Context(),
		[]ingest.Batch{batch("c", "c1"), batch("b", "b1"), batch("a", "other"), {Feed: "none", Records: unversioned.Records}})
	for i, want := range []ingest.Outcome{
		{Receipt: api.Receipt{Stream: 1, Count: 2}},
		{Err: api.ErrInvalidRecord},
		{Receipt: api.Receipt{Stream: 1, FirstSeq: 2, Count: 1}},
		{Receipt: api.Receipt{Stream: 1, Count: 2, Duplicate: true}},
		{Receipt: api.Receipt{Stream: 1, FirstSeq: 3, Count: 1}},
		{Receipt: api.Receipt{Stream: 1, FirstSeq: 2, Count: 1, Duplicate: true}},
		{Err: api.ErrIdempotencyConflict},
		{Err: api.ErrFeedNotFound},
	} {
		got := append(first, again...)[i]
		if got.FeedID = ""; got.Receipt != want.Receipt || !errors.Is(got.Err, want.Err) {
			t.Errorf("append %d gave %+v, not %+v", i, got, want)
		}
	}
	if w.deliver(); !slices.Equal(w.values("f"), []string{"a1", "a2", "b1", "c1"}) {
		t.Errorf("the feed has %q", w.values("f"))
	}
}

// slowPuts lets appends pile up behind one that is being stored.
type slowPuts struct{ storage.Blobs }

func (b slowPuts) Put(ctx context.Context, name string, data []byte) error {
	time.Sleep(time.Millisecond)
	return b.Blobs.Put(ctx, name, data)
}

func TestConcurrentAppendsAreCommittedInGroups(t *testing.T) {
	const producers, each = 16, 20
	w := &world{t: t, clock: memstore.NewClock()}
	w.backend = memstore.New(w.clock, memstore.NewRand(1))
	ports := w.backend.Ports()
	ports.Blobs = slowPuts{ports.Blobs}
	w.Engine = engine.New(ports, engine.Options{Ingest: ingest.Options{GroupCommit: true, CheapTransactions: true, AutoAppends: 512}})
	w.create("f", api.SettingsPatch{})

	var receipts [producers][each]api.Receipt
	var running sync.WaitGroup
	for p := range producers {
		running.Go(func() {
			for i := range each {
				name := fmt.Sprint(p, "-", i)
				receipts[p][i] = w.append("f", name, put("k", 0, name))
			}
		})
	}
	running.Wait()
	if objects := len(w.objects("/wal/")); objects >= producers*each {
		t.Errorf("%d appends made %d WAL objects", producers*each, objects)
	}
	w.deliver()
	values := w.values("f")
	for p := range producers {
		for i, receipt := range receipts[p] {
			name := fmt.Sprint(p, "-", i)
			repeat := w.append("f", name, put("k", 0, name))
			if receipt.Duplicate = true; len(values) != producers*each || values[receipt.FirstSeq] != name || repeat != receipt {
				t.Fatalf("of %d records, %s has the receipt %+v, and its repeat %+v", len(values), name, receipt, repeat)
			}
		}
	}
}
