package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// watchedListings shows each listing to a function, which may fail it.
type watchedListings struct {
	storage.Blobs
	watch func(ctx context.Context, prefix, after string) error
}

func (b watchedListings) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	if err := b.watch(ctx, prefix, after); err != nil {
		return nil, err
	}
	return b.Blobs.List(ctx, prefix, after)
}

// sweepWatched runs one sweep of the feed f, in a new process.
func (w *world) sweepWatched(name string, watch func(ctx context.Context, prefix, after string) error) error {
	ports := w.backend.Ports()
	ports.Blobs = watchedListings{ports.Blobs, watch}
	due := catalog.Task{Kind: catalog.TaskSweep, Feed: w.identity("f"), Name: name}
	return engine.New(ports, w.options).Collector.Sweep(w.t.Context(), due)
}

// leaveOrphans stores objects as writers would that died in that epoch.
func (w *world) leaveOrphans(prefix string, epoch catalog.Epoch, n int) {
	for i := range n {
		w.ok(w.backend.Blobs.Put(w.t.Context(), fmt.Sprintf("%s%d-orphan%04d", prefix, epoch, i), nil))
	}
}

func TestASweepStartsWhereTheLastOneEnded(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 1, "v"))
	first := catalog.EpochAt(w.clock.Now())
	w.pass(time.Minute)
	w.pass(3 * time.Hour)

	w.leaveOrphans(w.identity("f").ID.WALPrefix(), first+2, 1) // the oldest epoch that the feed still accepts
	w.clock.Advance(time.Hour)
	w.ok(w.sweepWatched("", func(_ context.Context, prefix, after string) error {
		if want := fmt.Sprint(prefix, first+2); after < want {
			t.Errorf("listed after %q, want %q or later", after, want)
		}
		return nil
	}))
	if left := w.objects("orphan"); len(left) > 0 {
		t.Errorf("not swept: %v", left)
	}
}

func TestAnInterruptedSweepKeepsItsProgress(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	wal, epoch := w.identity("f").ID.WALPrefix(), catalog.EpochAt(w.clock.Now())
	w.leaveOrphans(wal, epoch, storage.MaxListObjects+5)
	w.clock.Advance(3 * time.Hour)

	var stoppedAt string
	err := w.sweepWatched("", func(_ context.Context, _, after string) error {
		if strings.Contains(after, "orphan") {
			stoppedAt = after
			return storagetest.ErrInjected
		}
		return nil
	})
	if left := len(w.objects("orphan")); err == nil || left != 5 {
		t.Fatalf("a sweep whose second page failed returned %v and left %d orphans, want an error and 5", err, left)
	}
	w.ok(w.sweepWatched("", func(_ context.Context, prefix, after string) error {
		if prefix == wal && after < stoppedAt {
			t.Errorf("listed after %q again, though the last sweep reached %q", after, stoppedAt)
		}
		return nil
	}))
	if left := w.objects("orphan"); len(left) > 0 {
		t.Errorf("not swept: %v", left)
	}
}

func TestAnOrphanThatLandsBehindTheSweepIsFoundWithinADay(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 1, "v"))
	id, epoch := w.identity("f").ID, catalog.EpochAt(w.clock.Now())
	w.pass(time.Minute)
	w.pass(3 * time.Hour)

	w.leaveOrphans(id.WALPrefix(), epoch, 1)
	w.leaveOrphans(id.PackPrefix(), epoch, 1)
	w.pass(24 * time.Hour)
	w.pass(time.Hour) // the packs' grace period
	if left := w.objects("orphan"); len(left) > 0 {
		t.Errorf("not swept: %v", left)
	}
	w.verify("f")
	for _, item := range w.backend.Table.Items() {
		if strings.HasPrefix(item.Partition, "due/") {
			t.Errorf("the idle feed still has work scheduled: %s", item.Sort)
		}
	}
}

func TestARecheckThatRunsOutOfTimeIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, engine.Options{})
		w.create("f", api.SettingsPatch{})
		start := time.Now()
		err := w.sweepWatched("recheck", func(ctx context.Context, _, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		if took := time.Since(start); err != nil || took > time.Minute {
			t.Errorf("with listings that never answer, the recheck returned %v after %v", err, took)
		}
	})
}
