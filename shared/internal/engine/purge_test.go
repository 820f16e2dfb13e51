package engine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/backup"
)

func newSnapshot(t *testing.T) (*world, api.Snapshot) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("k", 0, "v"))
	snapshot, err := w.Backups.Snapshot(t.Context(), "f", api.SnapshotRequest{}, nil)
	w.ok(err)
	return w, snapshot
}

func TestAStalePurgeSparesASnapshotUntilItExpires(t *testing.T) {
	w, snapshot := newSnapshot(t)
	id := w.identity("f")
	id.ID = catalog.FeedID(snapshot.ID)
	if err := w.Collector.Purge(t.Context(), catalog.ForkPurge(id, w.clock.Now())); !errors.Is(err, catalog.ErrUnfinished) {
		t.Errorf("the purge gave %v", err)
	}
	_, err := w.Backups.Segment(t.Context(), "f", id.ID, 0, 1)
	w.ok(err)

	w.settle()
	if _, err := w.Catalog.Snapshot(t.Context(), id.ID); !errors.Is(err, api.ErrSnapshotNotFound) {
		t.Errorf("looking for the expired snapshot gave %v", err)
	}
}

func TestAPackThatLandsAfterItsRestoreWasAbortedIsDeleted(t *testing.T) {
	w, snapshot := newSnapshot(t)
	ref := backup.Ref{Feed: "copy", ID: "r"}
	restore, err := w.Backups.BeginRestore(t.Context(), ref, snapshot.Feed)
	w.ok(err)
	w.ok(w.Backups.AbortRestore(t.Context(), ref))
	w.pass(time.Hour)

	packs := catalog.FeedID(restore.FeedID).PackPrefix()
	w.ok(w.backend.Blobs.Put(t.Context(), packs+"1-late", []byte("pack")))
	w.settle()
	if left := w.objects(packs); len(left) > 0 {
		t.Errorf("left over: %v", left)
	}
}
