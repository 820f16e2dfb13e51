package pack

import (
	"bytes"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// blocksAhead is how many blocks are encoded in the background while the next is filled. It is the same on every machine,
// so that [Writer.Size] is too.
const blocksAhead = 6

// Object is a finished pack.
type Object struct {
	Data    []byte
	Tail    int64 // how many of its last bytes ReadDirectory needs
	Records int64
	Bytes   int64 // of the records, as record.Bytes counts them
	Commits []record.Commit
}

// Writer builds a pack in memory. It may be dropped unfinished.
type Writer struct {
	directory Directory
	records   int64
	bytes     int64

	open     *blockWriter
	encoding []*blockWriter // the oldest first

	// The finished blocks.
	contentFrames, identityFrames [][]byte
	frameBytes                    int
	index                         index
}

// NewWriter starts a pack. One for a feed that is not keyed has no run by key.
func NewWriter(keyed bool) *Writer {
	return &Writer{open: new(blockWriter), index: index{keyed: keyed}}
}

// Expect makes room for about so many records, which saves copying as the pack grows.
func (w *Writer) Expect(records int64) { w.index.expect(int(records)) }

// Add appends a record of that commit. Offsets must rise. The writer keeps neither argument.
func (w *Writer) Add(r *api.Record, commit *record.Commit) {
	if n := len(w.directory.Commits); n == 0 || w.directory.Commits[n-1].End.Commit != commit.End.Commit {
		w.directory.Commits = append(w.directory.Commits, *commit)
	}
	size := record.Bytes(r)
	w.records++
	w.bytes += size
	if w.open.add(r, size); w.open.size() < blockBytes {
		return
	}
	w.open.startEncoding()
	if w.encoding = append(w.encoding, w.open); len(w.encoding) <= blocksAhead {
		w.open = new(blockWriter)
		return
	}
	w.open, w.encoding = w.encoding[0], w.encoding[1:]
	w.take(w.open)
	w.open.reset()
}

// take adds a block to the finished ones, once it is encoded.
func (w *Writer) take(b *blockWriter) {
	b.awaitEncoding()
	w.directory.Blocks = append(w.directory.Blocks, b.Block)
	w.contentFrames, w.identityFrames = append(w.contentFrames, b.contentFrame), append(w.identityFrames, b.identityFrame)
	w.frameBytes += len(b.contentFrame) + len(b.identityFrame)
	for i := range b.entries {
		w.index.add(&b.entries[i])
	}
}

// Records is how many records have been added.
func (w *Writer) Records() int64 { return w.records }

// Bytes is their size, as record.Bytes counts it.
func (w *Writer) Bytes() int64 { return w.bytes }

// Commits is how many commits they belong to.
func (w *Writer) Commits() int { return len(w.directory.Commits) }

// Size is about how large the pack would be now.
func (w *Writer) Size() int64 {
	const entryBytes = 40 // of a record in both runs, besides its key
	return int64(w.frameBytes+blockBytes*len(w.encoding)+w.open.size()+len(w.index.arena)) + entryBytes*w.records
}

// Finish returns the pack. Nothing can be added afterwards.
func (w *Writer) Finish() Object {
	if w.open.Records > 0 {
		w.open.encode()
		w.encoding = append(w.encoding, w.open)
	}
	for _, b := range w.encoding {
		w.take(b)
	}
	runs := w.index.write()
	w.directory.Runs = [2][]RunBlock{runs[ByKey].blocks, runs[ByDigest].blocks}
	frames := slices.Concat(w.contentFrames, w.identityFrames, [][]byte{runs[ByKey].out, runs[ByDigest].out})
	object := w.directory.finish(frames...)
	object.Records, object.Bytes = w.records, w.bytes
	return object
}

func (d *Directory) finish(frames ...[]byte) Object {
	tail := d.appendTail(nil)
	return Object{Data: bytes.Join(append(frames, tail), nil), Tail: int64(len(tail)), Commits: d.Commits}
}
