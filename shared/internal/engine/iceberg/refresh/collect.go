package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// noVersion ends the name that a table has as its oldest version once it has been withdrawn. No object has that name.
const noVersion = "none"

// collection returns the task that deletes what a table no longer needs. That waits at least an hour, for readers and for
// workers that have stalled, and an hour's refreshes share it.
func (r *run) collection(t catalog.IcebergTable) catalog.Task {
	task := r.tables.Task(r.feed, record.MicrosOf(r.Clock.Now().Truncate(time.Hour).Add(2*time.Hour)))
	task.Name, task.Objects = iceberg.TaskCollect, []string{t.Oldest, cmp.Or(t.Published.Metadata, t.Oldest)}
	return task
}

// collect deletes the files from before a version, and from before some metadata, that those do not have. A file is in every
// snapshot from its first to its last, so no later snapshot can have one of them.
func (r *Refresher) collect(ctx context.Context, feed catalog.FeedID, oldest, metadata string) error {
	if err := r.deleteThrough(ctx, feed.IcebergPrefix()+briefFolder, metadata, map[string]bool{}); err != nil {
		return err
	}
	var v version
	if !strings.HasSuffix(oldest, noVersion) {
		if err := r.getDocument(ctx, oldest, &v); errors.Is(err, iceberg.ErrLost) {
			return nil // A later collection has been, or will be.
		} else if err != nil {
			return err
		}
	}
	needed := make(map[string]bool)
	for _, object := range v.Manifests {
		needed[object] = true
	}
	for _, f := range v.Files {
		needed[f.Object], needed[f.Offsets], needed[f.Deletes.Object] = true, true, true
	}
	return r.deleteThrough(ctx, feed.IcebergPrefix()+lastingFolder, oldest, needed)
}

// deleteThrough deletes the files in a folder that are no newer than one, but for that and for those that are needed.
func (r *Refresher) deleteThrough(ctx context.Context, folder, last string, needed map[string]bool) error {
	through, _, _ := iceberg.ParseFileName(last)
	for after, more := "", true; more; {
		page, err := r.Blobs.List(ctx, folder, after)
		if err != nil {
			return fmt.Errorf("list %s: %w", folder, err)
		}
		var garbage []string
		more = len(page) > 0
		for _, object := range page {
			rev, _, ours := iceberg.ParseFileName(object.Name)
			if after, more = object.Name, rev <= through; more && ours && !needed[object.Name] && object.Name != last {
				garbage = append(garbage, object.Name)
			}
		}
		if len(garbage) == 0 {
			continue
		}
		if err := r.Blobs.Delete(ctx, garbage); err != nil {
			return fmt.Errorf("delete %s and %d more: %w", garbage[0], len(garbage)-1, err)
		}
	}
	return nil
}

func (r *run) collectNow(ctx context.Context, t catalog.IcebergTable) error {
	return r.collect(ctx, r.feed.ID, t.Oldest, cmp.Or(t.Published.Metadata, t.Oldest))
}

// clean deletes at once the files that an erasure or a withdrawal has left.
func (r *run) clean(ctx context.Context) error {
	next := r.table
	if !next.Dirty {
		return nil
	}
	if err := r.collectNow(ctx, next); err != nil {
		return err
	}
	next.Dirty = false
	return r.save(ctx, next)
}

// cleanAfterLoss deletes the files of a worker that an erasure has overtaken.
func (r *run) cleanAfterLoss(ctx context.Context) error {
	now, err := r.Catalog.IcebergTable(ctx, r.feed.ID)
	if err != nil || now.Erased == r.table.Erased || now.Oldest == "" {
		return err
	}
	return r.collectNow(ctx, now)
}

// withdraw takes all the snapshots away, and deletes every file.
func (r *run) withdraw(ctx context.Context) error {
	f, err := r.Catalog.FeedByID(ctx, r.feed)
	if err != nil {
		return err
	}
	next := r.table
	next.Published, next.Work, next.Erased, next.Dirty = catalog.IcebergSnapshot{}, "", f.Floor.Erased.Rev, true
	next.Oldest = iceberg.FileName(r.folder(lastingFolder), next.Rev, r.Rand, 0, noVersion)
	r.last = nil
	if err := r.save(ctx, next, r.collection(next)); err != nil {
		return err
	}
	return r.clean(ctx)
}
