package pack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/radix"
)

// blockBytes trades compression against what a lookup of one record must fetch.
const blockBytes = 64 << 10

// Object is a finished pack.
type Object struct {
	Data    []byte
	Tail    int64 // how many of its last bytes ReadDirectory needs
	Records int64
	Bytes   int64 // of the records, as record.Bytes counts them
	Commits []record.Commit
}

// Writer builds a pack in memory.
type Writer struct {
	keyed     bool
	directory Directory
	records   int64
	bytes     int64

	// The finished frames of each section, and the open block.
	contentFrames, identityFrames []byte
	contents, identities          []byte
	block                         Block
	time                          record.Micros

	// The runs, as yet unsorted.
	arena   []byte // each record's key, then its fingerprint
	keys    []keyRow
	digests []digestRow
	bare    []api.Offset // of the records with no fingerprint
}

type keyRow struct {
	prefix uint64 // the key's first bytes, which settle most comparisons
	record.Rank
	at             uint32 // in the arena
	keyLen         uint16
	fingerprintLen uint8
	tombstone      bool
}

type digestRow struct {
	high, low uint64
	offset    api.Offset
}

// NewWriter starts a pack. One for a feed that is not keyed has no run by key.
func NewWriter(keyed bool) *Writer { return &Writer{keyed: keyed} }

// Expect makes room for about so many records, which saves copying as the pack grows.
func (w *Writer) Expect(records int64) {
	const arenaBytes = sha256.Size + 16 // with a short key
	w.digests = slices.Grow(w.digests, int(records))
	if w.keyed {
		w.keys, w.arena = slices.Grow(w.keys, int(records)), slices.Grow(w.arena, int(records)*arenaBytes)
	}
}

// Add appends a record of that commit. Offsets must rise. The writer keeps neither argument.
func (w *Writer) Add(r *api.Record, commit *record.Commit) {
	if n := len(w.directory.Commits); n == 0 || w.directory.Commits[n-1].End.Commit != commit.End.Commit {
		w.directory.Commits = append(w.directory.Commits, *commit)
	}
	if w.block.Records == 0 {
		w.block, w.time = Block{First: r.Offset, Last: r.Offset - 1}, 0
	}
	at, size := record.MicrosOf(r.Time), record.Bytes(r)
	w.identities = frame.AppendSigned(frame.AppendInt(w.identities, r.Offset-w.block.Last-1), at-w.time)
	w.identities = record.AppendIdentity(w.identities, r)
	w.contents = record.AppendContent(w.contents, r)
	w.block.Last, w.time = r.Offset, at
	w.block.Records++
	w.block.Bytes += size
	w.records++
	w.bytes += size
	w.addRows(r)
	if len(w.contents)+len(w.identities) >= blockBytes {
		w.flushBlock()
	}
}

func (w *Writer) addRows(r *api.Record) {
	start := len(w.arena)
	w.arena = record.AppendFingerprint(append(w.arena, r.Key...), r)
	fingerprint := w.arena[start+len(r.Key):]
	if len(fingerprint) > 0 {
		digest := Digest(fingerprint)
		w.digests = append(w.digests, digestRow{binary.BigEndian.Uint64(digest[:8]), binary.BigEndian.Uint64(digest[8:]), r.Offset})
	} else {
		w.bare = append(w.bare, r.Offset)
	}
	row := keyRow{Rank: record.Rank{Offset: r.Offset}, at: uint32(start)}
	if w.keyed && r.Key != "" {
		row.Version, row.tombstone = r.Version, r.Form == api.Tombstone
		row.keyLen, row.fingerprintLen = uint16(len(r.Key)), uint8(len(fingerprint))
	} else {
		w.arena = w.arena[:start]
	}
	if w.keyed {
		w.keys = append(w.keys, row)
	}
}

func (w *Writer) flushBlock() {
	if w.block.Records == 0 {
		return
	}
	contents, identities := len(w.contentFrames), len(w.identityFrames)
	// On blocks of this size the next level takes almost twice as long, and saves next to nothing.
	w.contentFrames = frame.Append(w.contentFrames, w.contents, frame.Fast)
	w.identityFrames = frame.Append(w.identityFrames, w.identities, frame.Fast)
	w.block.Contents.Length = int64(len(w.contentFrames) - contents)
	w.block.Identities.Length = int64(len(w.identityFrames) - identities)
	w.directory.Blocks = append(w.directory.Blocks, w.block)
	w.contents, w.identities, w.block = w.contents[:0], w.identities[:0], Block{}
}

// Records is how many records have been added.
func (w *Writer) Records() int64 { return w.records }

// Bytes is their size, as record.Bytes counts it.
func (w *Writer) Bytes() int64 { return w.bytes }

// Commits is how many commits they belong to.
func (w *Writer) Commits() int { return len(w.directory.Commits) }

// Size is about how large the pack would be now.
func (w *Writer) Size() int64 {
	const keyEntry, digestEntry = 8, 19 // beyond what the arena holds
	return int64(len(w.contentFrames) + len(w.identityFrames) + len(w.contents) + len(w.identities) +
		len(w.arena) + keyEntry*len(w.keys) + digestEntry*len(w.digests))
}

// Finish returns the pack. Nothing can be added afterwards.
func (w *Writer) Finish() Object {
	size := int(w.Size())
	w.flushBlock()
	out := append(slices.Grow(w.contentFrames, max(size-len(w.contentFrames), 0)), w.identityFrames...)
	for order, write := range []func(*RunWriter){ByKey: w.writeKeys, ByDigest: w.writeDigests} {
		run := RunWriter{out: out}
		write(&run)
		run.flush()
		out, w.directory.Runs[order] = run.out, run.blocks
	}
	object := w.directory.finish(out)
	object.Records, object.Bytes = w.records, w.bytes
	return object
}

func (d *Directory) finish(frames []byte) Object {
	data := d.appendTail(frames)
	return Object{Data: data, Tail: int64(len(data) - len(frames)), Commits: d.Commits}
}

func (w *Writer) key(row *keyRow) []byte { return w.arena[row.at:][:row.keyLen] }

func (w *Writer) writeKeys(run *RunWriter) {
	skip := w.sharedPrefix()
	for i := range w.keys {
		var prefix [8]byte
		copy(prefix[:], w.key(&w.keys[i])[skip:])
		w.keys[i].prefix = binary.BigEndian.Uint64(prefix[:])
	}
	radix.Sort(w.keys, func(row *keyRow) uint64 { return row.prefix }, func(a, b keyRow) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		if c := bytes.Compare(w.key(&a), w.key(&b)); c != 0 {
			return c
		}
		return a.Compare(b.Rank)
	})
	for i := range w.keys {
		row := &w.keys[i]
		fingerprint := w.arena[row.at+uint32(row.keyLen):][:row.fingerprintLen]
		run.Add(&Entry{Key: w.key(row), Rank: row.Rank, Tombstone: row.tombstone, Fingerprint: fingerprint})
	}
}

// sharedPrefix is how many bytes all the keys start with, which therefore tell none apart.
func (w *Writer) sharedPrefix() int {
	if len(w.keys) == 0 {
		return 0
	}
	shared := w.key(&w.keys[0])
	for i := range w.keys {
		for !bytes.HasPrefix(w.key(&w.keys[i]), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	return len(shared)
}

func (w *Writer) writeDigests(run *RunWriter) {
	radix.Sort(w.digests, func(row *digestRow) uint64 { return row.high }, func(a, b digestRow) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(b.offset, a.offset))
	})
	for _, offset := range slices.Backward(w.bare) {
		run.Add(&Entry{Rank: record.Rank{Offset: offset}})
	}
	entry := Entry{Key: make([]byte, 16)}
	for _, row := range w.digests {
		binary.BigEndian.PutUint64(entry.Key, row.high)
		binary.BigEndian.PutUint64(entry.Key[8:], row.low)
		entry.Offset = row.offset
		run.Add(&entry)
	}
}
