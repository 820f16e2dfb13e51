package refresh

import (
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	spec "github.com/sealfeed/sealfeed/shared/internal/format/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// firstRewriteID is above every commit's number. A snapshot of a commit that has had one takes its id from here on.
const firstRewriteID = 1 << 62

// publish makes a snapshot of a refresh whose files are all written.
func (r *run) publish(ctx context.Context, w *work) error {
	last, err := r.published(ctx)
	if err != nil {
		return err
	}
	r.last = nil // It is edited below.
	meta, before, old := last.Metadata, last.Files, r.table.Published
	if meta == nil {
		location := strings.TrimSuffix(r.tables.Location(r.folder("")), "/")
		meta = spec.NewMetadata(r.newUUID(), location, map[string]string{"sealfeed.feed": r.feed.Name})
	}
	schema := meta.SetFields(fieldsOf(w.Columns))
	s := spec.Snapshot{
		ID: int64(w.End.Commit), Parent: old.ID, Sequence: meta.LastSequence + 1, SchemaID: schema.ID,
		TimeMS: max(r.Clock.Now().UnixMilli(), meta.LastUpdatedMS+1),
	}
	if w.End.Commit == old.Commit {
		s.ID = firstRewriteID + s.Sequence
	}
	// The earlier snapshots are no longer the tables of their commits. Even to list their files would repeat those files' bounds.
	if w.Scrub || w.Trimmed != old.Trimmed {
		meta.Snapshots, s.Parent, before = nil, 0, nil
	}
	next := r.table
	next.Published = catalog.IcebergSnapshot{ID: s.ID, Commit: w.End.Commit, Trimmed: w.Trimmed, Begun: w.Begun, Written: w.Written}
	next.Work, next.Erased, next.Dirty = "", w.Erased, w.Scrub
	if err := r.writeSnapshot(ctx, w, &s, schema, before, &next.Published); err != nil {
		return err
	}
	meta.Snapshots = append(meta.Snapshots, s)
	if err := r.saveMetadata(ctx, meta, next); err != nil {
		return err
	}
	return r.clean(ctx)
}

func (r *run) newUUID() string {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.Rand.Uint64()), r.Rand.Uint64())
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// writeSnapshot writes a snapshot's manifests and its version, and completes it and its totals.
func (r *run) writeSnapshot(
	ctx context.Context, w *work, s *spec.Snapshot, schema spec.Schema, before []file, totals *catalog.IcebergSnapshot,
) error {
	v := version{contents: w.contents, End: w.End.Offset}
	entries := r.entries(*s, v.Files, before)
	var manifests []spec.Manifest
	for content, some := range entries {
		if len(some) == 0 {
			continue
		}
		encoded, manifest, err := spec.EncodeManifest(*s, schema, spec.Content(content), some)
		if err != nil {
			return err
		}
		object, err := r.put(ctx, lastingFolder, "manifest.avro", encoded)
		if err != nil {
			return err
		}
		manifest.Path = r.tables.Location(object)
		manifests, v.Manifests = append(manifests, manifest), append(v.Manifests, object)
	}
	encoded, err := spec.EncodeManifestList(*s, manifests)
	if err != nil {
		return err
	}
	list, err := r.put(ctx, lastingFolder, "list.avro", encoded)
	if err != nil {
		return err
	}
	v.Manifests = append(v.Manifests, list)
	object, err := r.putDocument(ctx, lastingFolder, "version", v)
	if err != nil {
		return err
	}
	for _, f := range v.Files {
		totals.Rows, totals.Bytes = totals.Rows+f.liveRows(), totals.Bytes+f.Bytes+f.Deletes.Bytes
	}
	totals.Written += sizeOf(object) + sizeOf(v.Manifests...)
	s.ManifestList, s.Summary = r.tables.Location(list), summaryOf(manifests, w.End, totals.Bytes)
	s.Summary[versionKey] = path.Base(object)
	return nil
}

// entries returns a snapshot's data files and its delete files, with those that it has dropped. It marks the new ones as its own.
func (r *run) entries(s spec.Snapshot, files, before []file) (entries [2][]spec.Entry) {
	kept := make(map[string]bool)
	add := func(f *file, content spec.Content, p *part, isDropped bool) {
		if p.Object == "" || kept[p.Object] {
			return
		}
		kept[p.Object] = true
		e := spec.Entry{Path: r.tables.Location(p.Object), Rows: p.Rows, Bytes: p.Bytes, Columns: f.Stats, DataFile: r.tables.Location(f.Object)}
		if p.Sequence == 0 {
			p.Snapshot, p.Sequence, e.Status = s.ID, s.Sequence, spec.Added
		}
		if e.Snapshot, e.Sequence = p.Snapshot, p.Sequence; isDropped {
			e.Snapshot, e.Status = s.ID, spec.Deleted
		}
		entries[content] = append(entries[content], e)
	}
	for i, some := range [][]file{files, before} {
		for j := range some {
			add(&some[j], spec.Data, &some[j].part, i == 1)
			add(&some[j], spec.PositionDeletes, &some[j].Deletes, i == 1)
		}
	}
	return entries
}

func summaryOf(manifests []spec.Manifest, end record.CommitBoundary, bytes int64) map[string]string {
	var files, rows [2]int64
	operation := "append"
	for _, m := range manifests {
		files[m.Content], rows[m.Content] = int64(m.AddedFiles+m.ExistingFiles), m.AddedRows+m.ExistingRows
		if m.DeletedFiles > 0 || (spec.Content(m.Content) == spec.PositionDeletes && m.AddedFiles > 0) {
			operation = "overwrite"
		}
	}
	summary := map[string]string{
		"operation": operation, "sealfeed.commit": fmt.Sprint(end.Commit), "total-files-size": fmt.Sprint(bytes),
		"total-data-files": fmt.Sprint(files[spec.Data]), "total-delete-files": fmt.Sprint(files[spec.PositionDeletes]),
		"total-records": fmt.Sprint(rows[spec.Data]), "total-position-deletes": fmt.Sprint(rows[spec.PositionDeletes]),
		"total-equality-deletes": "0",
	}
	if end.AsOf != 0 {
		summary["sealfeed.as-of"] = string(end.AsOf.API())
	}
	return summary
}

func expiryOf(s spec.Snapshot) time.Time {
	return time.UnixMilli(s.TimeMS).Add(api.IcebergSnapshotLife)
}

// expired returns how many of the oldest snapshots must go.
func (r *run) expired(snapshots []spec.Snapshot) int {
	now := r.Clock.Now()
	n := slices.IndexFunc(snapshots, func(s spec.Snapshot) bool { return now.Before(expiryOf(s)) })
	if n < 0 {
		n = len(snapshots) - 1
	}
	return max(n, len(snapshots)-api.MaxIcebergSnapshots)
}

// expire drops the old snapshots of a table that needs no refresh.
func (r *run) expire(ctx context.Context) error {
	last, err := r.published(ctx)
	if err != nil || r.expired(last.Snapshots) == 0 {
		return err
	}
	next := r.table
	next.Work, r.last = "", nil
	return r.saveMetadata(ctx, last.Metadata, next)
}

// saveMetadata writes the metadata without its expired snapshots, and stores the table with that and with the tasks that follow.
func (r *run) saveMetadata(ctx context.Context, meta *spec.Metadata, next catalog.IcebergTable) error {
	meta.Snapshots = meta.Snapshots[r.expired(meta.Snapshots):]
	encoded, err := meta.Encode()
	if err != nil {
		return err
	}
	if next.Published.Metadata, err = r.put(ctx, briefFolder, "gz.metadata.json", encoded); err != nil {
		return err
	}
	next.Oldest = r.versionOf(meta.Snapshots[0])
	next.Published.Written += int64(len(encoded))
	tasks := []catalog.Task{r.collection(next)}
	if len(meta.Snapshots) > 1 {
		at := expiryOf(meta.Snapshots[0]).Truncate(time.Hour).Add(time.Hour)
		tasks = append(tasks, r.tables.Task(r.feed, record.MicrosOf(at)))
	}
	return r.save(ctx, next, tasks...)
}

func sizeOf(objects ...string) (total int64) {
	for _, object := range objects {
		_, size, _ := iceberg.ParseFileName(object)
		total += size
	}
	return total
}
