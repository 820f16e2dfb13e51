package refresh

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	spec "github.com/sealfeed/sealfeed/shared/internal/format/iceberg"
)

// A table's objects are in two folders.
const (
	lastingFolder = "data/"     // what snapshots need, for as long as they last
	briefFolder   = "metadata/" // what the next of its kind replaces
)

// contents is the files that make up a table.
type contents struct {
	Columns []column `json:"columns"`
	LastID  int      `json:"last_id"` // of any column so far
	Files   []file   `json:"files"`   // in offset order

	Credit int64 `json:"credit"` // rows that refreshes have earned the right to write again
}

// file is a data file, which has the rows at some of the offsets in [Lo, Hi).
type file struct {
	part
	Lo      api.Offset         `json:"lo"`
	Hi      api.Offset         `json:"hi"`
	Offsets string             `json:"offsets"` // the object that has the set of them
	Plain   int64              `json:"plain"`   // bytes, before compression
	Stats   []spec.ColumnStats `json:"stats"`
	Deletes part               `json:"deletes,omitzero"` // of all its rows that have left the table
}

func (f *file) liveRows() int64 { return f.Rows - f.Deletes.Rows }

// part is a data file or a delete file.
type part struct {
	Object   string `json:"object"`
	Rows     int64  `json:"rows"`
	Bytes    int64  `json:"bytes"`
	Snapshot int64  `json:"snapshot,omitzero"` // that added it; 0 until one has
	Sequence int64  `json:"sequence,omitzero"` // of that snapshot
}

// version is stored with each snapshot.
type version struct {
	contents
	End       api.Offset `json:"end"`       // of its commit
	Manifests []string   `json:"manifests"` // and their list
}

// versionKey is where a snapshot's summary names its version.
const versionKey = "sealfeed.version"

// published is the table as readers have it. Its Metadata is nil if it has no snapshot.
type published struct {
	*spec.Metadata
	version
}

func (r *run) published(ctx context.Context) (*published, error) {
	if r.last != nil {
		return r.last, nil
	}
	last := new(published)
	if object := r.table.Published.Metadata; object != "" {
		text, err := r.tables.Metadata(ctx, object)
		if err != nil {
			return nil, err
		}
		if last.Metadata = new(spec.Metadata); json.Unmarshal(text, last.Metadata) != nil || len(last.Snapshots) == 0 {
			return nil, fmt.Errorf("%w: %s", iceberg.ErrLost, object)
		}
		if err := r.getDocument(ctx, r.versionOf(last.Snapshots[len(last.Snapshots)-1]), &last.version); err != nil {
			return nil, err
		}
	}
	r.last = last
	return last, nil
}

func (r *run) folder(name string) string { return r.feed.ID.IcebergPrefix() + name }

func (r *run) versionOf(s spec.Snapshot) string {
	return r.folder(lastingFolder) + s.Summary[versionKey]
}

// put stores a new file. Until the table's item leads to it, a crash leaves it for [Refresher.collect].
func (r *run) put(ctx context.Context, folder, extension string, content []byte) (string, error) {
	object := iceberg.FileName(r.folder(folder), r.table.Rev, r.Rand, len(content), extension)
	if err := r.Blobs.Put(ctx, object, content); err != nil {
		return "", fmt.Errorf("store %s: %w", object, err)
	}
	return object, nil
}

// Sealfeed's own files in a table are framed JSON, or a framed set of offsets.
var stamp = frame.Stamp{Letters: "SFIB", Format: format.Refresh}

func (r *run) putFramed(ctx context.Context, folder, extension string, content []byte) (string, error) {
	return r.put(ctx, folder, extension, frame.Append(stamp.Append(nil), content, frame.Fast))
}

func (r *run) putDocument(ctx context.Context, folder, extension string, document any) (string, error) {
	content, err := json.Marshal(document)
	if err != nil {
		return "", err
	}
	return r.putFramed(ctx, folder, extension, content)
}

func (r *Refresher) getFramed(ctx context.Context, object string, decode func([]byte) error) error {
	content, err := r.tables.Get(ctx, object)
	if err != nil {
		return err
	}
	if content, err = stamp.Cut(content); errors.Is(err, format.ErrNewer) {
		return frame.Unreadable(object, err)
	} else if err == nil {
		content, err = frame.Open(content)
	}
	if err == nil {
		err = decode(content)
	}
	if err != nil {
		return fmt.Errorf("%w: %s: %w", iceberg.ErrLost, object, err)
	}
	return nil
}

func (r *Refresher) getDocument(ctx context.Context, object string, document any) error {
	return r.getFramed(ctx, object, func(content []byte) error { return json.Unmarshal(content, document) })
}

// offsets is a set that JSON holds as Roaring's bytes.
type offsets struct{ *roaring64.Bitmap }

func newOffsets() offsets { return offsets{roaring64.New()} }

func (o offsets) MarshalJSON() ([]byte, error) {
	o.RunOptimize()
	content, err := o.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return json.Marshal(content)
}

func (o *offsets) UnmarshalJSON(text []byte) error {
	var content []byte
	if err := json.Unmarshal(text, &content); err != nil {
		return err
	}
	*o = newOffsets()
	return o.UnmarshalBinary(content)
}

func (o offsets) count() int64 { return int64(o.GetCardinality()) }

// within returns those that lie in a file's range.
func (o offsets) within(f *file) offsets {
	inRange := newOffsets()
	inRange.AddRange(uint64(f.Lo), uint64(f.Hi))
	inRange.And(o.Bitmap)
	return inRange
}
