package refresh

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	spec "github.com/sealfeed/sealfeed/shared/internal/format/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// filesAtOnce is how many files are read or written side by side.
const filesAtOnce = 8

// plannedFile is a file of the table, and what the refresh will do with it.
type plannedFile struct {
	file
	all, dead offsets // its rows, and those that have left the table; empty until they are needed
	live      int64
	rewrite   bool // its live rows go into a new file
}

// settle decides which files stay, and brings their deletes up to date.
func (r *run) settle(ctx context.Context, w *work) error {
	files := make([]plannedFile, len(w.Files))
	for i, f := range w.Files {
		files[i] = plannedFile{file: f, live: f.liveRows()}
	}
	if err := eachFile(ctx, files, func(ctx context.Context, f *plannedFile) error { return r.examine(ctx, w, f) }); err != nil {
		return err
	}
	var live, lost int64
	for i := range files {
		live, lost = live+files[i].live, lost+files[i].liveRows()-files[i].live
	}
	added := w.Added.count()
	if w.From == 0 {
		added -= live
	}
	// So many files that one is a small part of the table, and so few that engines open them quickly.
	const filesInALargeTable = 40
	fileRows := max(int64(r.FileRows), (live+added)/filesInALargeTable)
	credit := chooseRewrites(files, fileRows, w.Credit, max(added, lost))

	if err := eachFile(ctx, files, func(ctx context.Context, f *plannedFile) error { return r.apply(ctx, w, f) }); err != nil {
		return err
	}
	var kept []file
	for i, f := range files {
		switch {
		case !f.rewrite:
			w.Added.RemoveRange(uint64(f.Lo), uint64(f.Hi))
			if f.Deletes.Object != w.Files[i].Deletes.Object {
				w.Written += f.Deletes.Bytes
			}
			kept = append(kept, f.file)
		case w.From != 0:
			w.Added.Or(roaring64.AndNot(f.all.Bitmap, f.dead.Bitmap))
		}
	}
	w.Stage, w.Files, w.Removed, w.FileRows, w.Credit = writing, kept, newOffsets(), fileRows, credit
	return nil
}

func eachFile(ctx context.Context, files []plannedFile, do func(context.Context, *plannedFile) error) error {
	return workgroup.Each(ctx, files, filesAtOnce, func(ctx context.Context, i int, _ plannedFile) error { return do(ctx, &files[i]) })
}

// examine finds the rows that a file has lost, and whether it cannot stay.
func (r *run) examine(ctx context.Context, w *work, f *plannedFile) error {
	if w.From != 0 {
		removed := w.Removed.within(&f.file)
		if removed.IsEmpty() {
			return nil
		}
		if err := r.readRows(ctx, f); err != nil {
			return err
		}
		f.dead.Or(removed.Bitmap)
	} else {
		if err := r.readOffsets(ctx, f); err != nil {
			return err
		}
		// A trim or an erasure can make a winner of a record that had lost.
		present := w.Added.within(&f.file)
		f.dead = offsets{roaring64.AndNot(f.all.Bitmap, present.Bitmap)}
		f.rewrite = present.count() != f.Rows-f.dead.count()
	}
	f.live = f.Rows - f.dead.count()
	// Nothing says any more whose the dead rows were, so after an erasure none may stay.
	f.rewrite = f.rewrite || f.live == 0 || (w.Scrub && (f.live < f.Rows || f.Deletes.Rows > 0))
	return nil
}

func (r *run) readOffsets(ctx context.Context, f *plannedFile) error {
	f.all = newOffsets()
	return r.getFramed(ctx, f.Offsets, f.all.UnmarshalBinary)
}

// readRows reads a file's offsets, and those that its delete file has.
func (r *run) readRows(ctx context.Context, f *plannedFile) error {
	f.dead = newOffsets()
	if err := r.readOffsets(ctx, f); err != nil || f.Deletes.Rows == 0 {
		return err
	}
	content, err := r.tables.Get(ctx, f.Deletes.Object)
	if err != nil {
		return err
	}
	positions, err := spec.DecodeDeletes(content)
	for position, rows := int64(0), f.all.Iterator(); rows.HasNext() && len(positions) > 0; position++ {
		if offset := rows.Next(); positions[0] == position {
			f.dead.Add(offset)
			positions = positions[1:]
		}
	}
	if err != nil || f.dead.count() != f.Deletes.Rows {
		return fmt.Errorf("%w: %s", iceberg.ErrLost, f.Deletes.Object)
	}
	return nil
}

// apply writes a file's new delete file, or reads which rows must be written again.
func (r *run) apply(ctx context.Context, w *work, f *plannedFile) error {
	switch {
	case f.rewrite && f.all.Bitmap == nil && w.From != 0:
		return r.readRows(ctx, f)
	case f.rewrite || f.live == f.liveRows(): // A row that has died in a file never lives again, so the same count means the same rows.
		return nil
	}
	positions := make([]int64, 0, f.dead.count())
	for position, rows := int64(0), f.all.Iterator(); rows.HasNext(); position++ {
		if f.dead.Contains(rows.Next()) {
			positions = append(positions, position)
		}
	}
	content, err := spec.EncodeDeletes(r.tables.Location(f.Object), positions)
	if err != nil {
		return err
	}
	f.Deletes = part{Rows: int64(len(positions)), Bytes: int64(len(content))}
	f.Deletes.Object, err = r.put(ctx, lastingFolder, "deletes.parquet", content)
	return err
}
