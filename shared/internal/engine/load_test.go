package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

var errDown = errors.New("the service is down")

// hookedBlobs calls a function before each put and each get.
type hookedBlobs struct {
	storage.Blobs
	put, get func()
}

func (b hookedBlobs) Put(ctx context.Context, name string, data []byte) error {
	if b.put != nil {
		b.put()
	}
	return b.Blobs.Put(ctx, name, data)
}

func (b hookedBlobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	if b.get != nil {
		b.get()
	}
	return b.Blobs.Get(ctx, name, offset, length)
}

func (w *world) hooked(hooks hookedBlobs) *engine.Engine {
	ports := w.backend.Ports()
	hooks.Blobs = ports.Blobs
	ports.Blobs = hooks
	return engine.New(ports, w.options)
}

func TestMaintenanceKeepsUpWithAFeedThatNeverRests(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{Compaction: &api.Compaction{KeepCommits: 2}})
	commits := 0
	writeMore := func() {
		for range 4 {
			commits++
			w.commit("f", put("k", 0, fmt.Sprint(commits)))
		}
		w.clock.Advance(time.Second)
	}
	writeMore()
	janitor := w.hooked(hookedBlobs{put: func() {
		if commits > 1000 {
			t.Fatal("one run of maintenance never ends")
		}
		writeMore()
	}})
	for range 3 {
		err := janitor.Compactor.HandleMaintain(t.Context(), catalog.Task{Kind: catalog.TaskMaintain, Feed: w.identity("f")})
		if !errors.Is(err, catalog.ErrUnfinished) {
			t.Fatalf("got %v, want a run that stops with work left", err)
		}
	}
	layout, err := w.Catalog.Manifest(t.Context(), w.identity("f").ID)
	if w.ok(err); layout.Parts().Len() > 30 {
		t.Errorf("after %d commits the feed still has %d packs", commits, layout.Parts().Len())
	}
}

func TestAKindOfMaintenanceThatFailsBlocksNoOther(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{Compaction: &api.Compaction{KeepCommits: 1}})
	for i := range 6 {
		w.commit("f", put("k", 0, fmt.Sprint(i)))
	}
	maintain := func() error {
		janitor := w.faulty(storagetest.Before(errDown).On(storagetest.BlobPut))
		return janitor.Compactor.HandleMaintain(t.Context(), catalog.Task{Kind: catalog.TaskMaintain, Feed: w.identity("f")})
	}
	if err := maintain(); !errors.Is(err, errDown) {
		t.Fatalf("got %v, want the compaction's failure", err)
	}
	w.ok(w.Feeds.Update(t.Context(), "f", api.SettingsPatch{Retention: &api.Retention{MaxCommits: 3}}))
	if err := maintain(); !errors.Is(err, errDown) {
		t.Fatalf("got %v, want the compaction's failure", err)
	}
	if got := w.offsets("f", api.PageQuery{}); !slices.Equal(got, []api.Offset{3, 4, 5}) {
		t.Errorf("retention has left offsets %v", got)
	}
}

func TestATaskThatPanicsFailsAndIsRunEverLessOften(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{Compaction: &api.Compaction{KeepCommits: 1}})
	w.commit("f", put("k", 0, "1"))
	w.commit("f", put("k", 0, "2"))
	janitor, failures := w.hooked(hookedBlobs{get: func() { panic("a bug") }}), 0
	for range 6 * 60 {
		w.clock.Advance(time.Minute)
		if err := janitor.Tasks.RunDue(t.Context(), storage.UpkeepJobs); errors.Is(err, workgroup.ErrPanic) {
			failures++
		} else {
			w.ok(err)
		}
	}
	if failures < 8 || failures > 12 {
		t.Errorf("it ran %d times in six hours, want pauses that double up to an hour", failures)
	}
	w.pass(time.Hour)
	if got := w.offsets("f", api.PageQuery{}); len(got) != 2 || w.floor("f") != 1 {
		t.Errorf("once the bug is gone the feed has offsets %v and floor %d", got, w.floor("f"))
	}
}

func TestARefusedAppendLeavesNothingOnAnIdleFeed(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	stream, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{}, "")
	w.ok(err)
	records := []api.Record{put("k", 0, "v")}
	_, err = w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Stream: stream.Stream, ExpectSeq: new(api.Seq(7)), Records: records})
	w.refused(err, api.ErrSeqMismatch)
	_, err = w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Stream: 99, Records: records})
	w.refused(err, api.ErrStreamNotFound)
	if w.settle(); len(w.objects("")) > 0 {
		t.Errorf("left over: %v", w.objects(""))
	}
}

func TestFailuresThatWorkGoesOnFromAreLoggedAndCounted(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 0, "1"), put("b", 0, "2"))
	var log bytes.Buffer
	observer := telemetry.New(telemetry.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	ctx, _ := observer.Begin(t.Context())

	down := storagetest.Before(errDown)
	_, err := w.faulty(down.On(storagetest.BlobPut)).Reader.Page(ctx, "f", api.PageQuery{Mode: api.Latest, Limit: 1})
	w.ok(err)
	batch := ingest.Batch{Feed: "f", Records: []api.Record{put("c", 0, "3")}}
	_, err = w.faulty(down.On(storagetest.QueueSend)).Writer.Append(ctx, batch)
	w.ok(err)
	batch.Seal = true
	_, err = w.faulty(down.Naming("waiter/")).Writer.Append(ctx, batch)
	w.ok(err)

	for _, kind := range []telemetry.FailureKind{telemetry.FilterSave, telemetry.TaskMessage, telemetry.WakeUp} {
		if n := observer.Metrics().Ignored[kind]; n != 1 || !strings.Contains(log.String(), "kind="+kind.String()) {
			t.Errorf("%s is counted %d times, and the log is:\n%s", kind, n, &log)
		}
	}
}

// slowTable takes a millisecond for each write, as a disk does.
type slowTable struct{ storage.Table }

func (t slowTable) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	time.Sleep(time.Millisecond)
	return t.Table.Write(ctx, w)
}

func (t slowTable) Transact(ctx context.Context, writes []storage.Write) error {
	time.Sleep(time.Millisecond)
	return t.Table.Transact(ctx, writes)
}

// The time here is virtual, so it counts rounds of writes.
func TestNoWriterThatSealsStarves(t *testing.T) {
	for _, explicit := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, engine.Options{})
			w.create("f", api.SettingsPatch{})
			ports := w.backend.Ports()
			ports.Table, ports.Clock = slowTable{ports.Table}, storage.SystemClock{}
			server := engine.New(ports, w.options)
			var writers sync.WaitGroup
			for writer := range 32 {
				writers.Go(func() {
					for i := range 20 {
						time.Sleep(time.Duration(writer*i%7) * 300 * time.Microsecond)
						start := time.Now()
						err := commitOne(t.Context(), server, fmt.Sprint(writer, "-", i), explicit)
						if took := time.Since(start); err != nil || took > 200*time.Millisecond {
							t.Errorf("explicit %t: a commit took %v: %v", explicit, took, err)
							return
						}
					}
				})
			}
			writers.Wait()
		})
	}
}

func commitOne(ctx context.Context, server *engine.Engine, key string, explicit bool) error {
	batch := ingest.Batch{Feed: "f", Key: key, Records: []api.Record{put(key, 0, "v")}, Seal: !explicit}
	if explicit {
		stream, err := server.Writer.Open(ctx, "f", api.OpenRequest{}, "")
		if err != nil {
			return err
		}
		batch.Stream = stream.Stream
	}
	_, err := server.Writer.Append(ctx, batch)
	if err == nil && explicit {
		_, err = server.Writer.Seal(ctx, "f", batch.Stream, api.SealRequest{})
	}
	return err
}
