package refresh

import (
	"bytes"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

type stage int

const (
	picking stage = iota
	settling
	writing
)

// work is a refresh under way.
type work struct {
	contents

	Begun   record.Micros         `json:"begun"`
	End     record.CommitBoundary `json:"end"`     // the commit that it is for
	Trimmed api.Offset            `json:"trimmed"` // of the feed
	Erased  int64                 `json:"erased"`  // the feed's Erased.Rev
	Scrub   bool                  `json:"scrub"`   // an erasure has come since the files were written

	Stage stage `json:"stage"`
	// If From is not 0, the files are the table just before that offset, and the two sets are what has changed since.
	// Otherwise Added is the whole table. Once the work is settled, Added is the rows that no file has yet.
	From    api.Offset `json:"from"`
	Added   offsets    `json:"added"`
	Removed offsets    `json:"removed"`
	LastKey []byte     `json:"last_key"` // that picking has passed

	FileRows int64 `json:"file_rows"` // in each new file
	Written  int64 `json:"written"`   // bytes
}

// holdsFor reports whether the feed still has the table that the work is for.
func (w *work) holdsFor(v *view.View) bool {
	first := w.End.Offset
	if w.Stage == picking && w.From != 0 {
		first = w.From
	}
	return w.Erased == v.Floor.Erased.Rev && w.Trimmed == v.Floor.Trimmed.Offset && first >= v.Floor.Log.Offset
}

func (w *work) isWritten() bool { return w.Stage == writing && w.Added.IsEmpty() }

// begin returns a new refresh, or nil if the table needs none. It takes over the files of one that a trim or a compaction has
// overtaken, if that is not nil, so that even a table that takes long to write gets done.
func (r *run) begin(ctx context.Context, v *view.View, overtaken *work) (*work, error) {
	floor, old := v.Floor, r.table.Published
	w := &work{Begun: r.now(), Trimmed: floor.Trimmed.Offset, Erased: floor.Erased.Rev, Added: newOffsets(), Removed: newOffsets()}
	var err error
	if w.End, err = r.target(ctx, v); err != nil {
		return nil, err
	}
	if overtaken == nil && r.table.Has(v.Feed, w.End.Commit) {
		return nil, nil
	}
	if w.End.Commit < old.Commit {
		return nil, errNoPoint
	}
	schema, err := v.SchemaAt(ctx, w.End.Commit)
	if err != nil {
		return nil, err
	} else if schema == nil {
		return nil, iceberg.ErrNoSchema(v.Name)
	}
	last, err := r.published(ctx)
	if err != nil {
		return nil, err
	}
	w.contents, w.Scrub = last.contents, w.Erased != r.table.Erased
	if overtaken != nil && overtaken.Erased == w.Erased {
		w.contents, w.Written = overtaken.contents, overtaken.Written
	}
	w.Files = slices.Clone(w.Files)
	w.evolve(scan.Layout(schema))
	if overtaken == nil && len(w.Files) > 0 && !w.Scrub && old.Trimmed == w.Trimmed && last.End >= floor.Log.Offset {
		w.From = last.End
	}
	return w, nil
}

// pick goes on through the keys. If few have been written since the last snapshot, it looks only at those.
func (r *run) pick(ctx context.Context, v *view.View, w *work) (err error) {
	var touched [][]byte
	if w.From != 0 {
		if touched, err = v.Touched(ctx, pack.ByKey, w.Trimmed, w.From, w.End.Offset); err != nil {
			return err
		}
	}
	iter, err := v.NewIter(ctx, pack.ByKey, w.Trimmed, w.End.Offset, view.After(w.LastKey, touched))
	if err != nil {
		return err
	}
	// A step that is repeated adds the same offsets again.
	for keys := 1; iter.Next(); keys++ {
		if now := iter.Winner(w.End.Offset); now != nil && now.Offset >= w.From {
			if view.Present(now) {
				w.Added.Add(uint64(now.Offset))
			}
			if w.From != 0 {
				if was := iter.Winner(w.From); view.Present(was) {
					w.Removed.Add(uint64(was.Offset))
				}
			}
		}
		if keys == r.StepKeys && iter.Err() == nil {
			w.LastKey = bytes.Clone(iter.Key)
			return nil
		}
	}
	if iter.Err() == nil {
		w.Stage, w.LastKey = settling, nil
	}
	return iter.Err()
}
