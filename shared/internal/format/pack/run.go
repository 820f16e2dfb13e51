package pack

import (
	"bytes"
	"crypto/sha256"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// A run's block is small, since a probe fetches one for each key, but never so short that the
// directory would grow to a large share of long keys.
const (
	runBlockBytes   = 8 << 10
	runBlockEntries = 64
)

const (
	entryHasVersion = 1 << iota
	entryIsTombstone
	entryHasFingerprint
	entryFlagBits = iota
)

// Entry stands for one record in a run. A run is sorted by key, and within a key the winner is first.
type Entry struct {
	Key []byte
	record.Rank
	Tombstone   bool
	Fingerprint []byte // only by key, and only for a record that has a key
	IsAbridged  bool   // the fingerprint is the payload's SHA-256, and the entry has only its start
}

// AbridgedBytes is how much of a SHA-256 a run keeps. It is compared only with the other records of its own key,
// so a change is missed once in 2^96.
const AbridgedBytes = 12

// HasFingerprint reports whether the entry's record has that whole fingerprint.
func (e *Entry) HasFingerprint(whole []byte) bool {
	if e.IsAbridged {
		return len(whole) == sha256.Size && bytes.HasPrefix(whole, e.Fingerprint)
	}
	return bytes.Equal(e.Fingerprint, whole)
}

// SameFingerprint reports whether two entries' records have the same fingerprint.
func (e *Entry) SameFingerprint(other *Entry) bool {
	switch {
	case !other.IsAbridged:
		return e.HasFingerprint(other.Fingerprint)
	case !e.IsAbridged:
		return other.HasFingerprint(e.Fingerprint)
	}
	return bytes.Equal(e.Fingerprint, other.Fingerprint)
}

// Compare returns the order of a run.
func (e *Entry) Compare(other *Entry) int {
	if c := bytes.Compare(e.Key, other.Key); c != 0 {
		return c
	}
	return e.Rank.Compare(other.Rank)
}

// Digest returns the 128 bits under which a fingerprint is sorted. Fingerprints of any length get
// the same size, and cost half the space of a SHA-256.
func Digest(fingerprint []byte) [16]byte { return xxh3.Hash128(fingerprint).Bytes() }

// RunWriter makes a pack that holds nothing but part of one run.
type RunWriter struct {
	order   Order
	out     []byte
	blocks  []RunBlock
	pending []byte
	entries int // in pending
	lastKey []byte
}

// NewRunWriter starts a run in that order.
func NewRunWriter(order Order) *RunWriter { return &RunWriter{order: order} }

// Add appends an entry, which must sort after the one before.
func (w *RunWriter) Add(e *Entry) {
	shared := 0
	if w.entries == 0 {
		continues := len(w.blocks) > 0 && bytes.Equal(e.Key, w.lastKey)
		w.blocks = append(w.blocks, RunBlock{First: bytes.Clone(e.Key), Continues: continues})
	} else {
		for n := min(len(e.Key), len(w.lastKey)); shared < n && e.Key[shared] == w.lastKey[shared]; {
			shared++
		}
	}
	suffix := e.Key[shared:]
	w.lastKey = append(w.lastKey[:shared], suffix...)

	head := len(suffix) << entryFlagBits
	if e.Version != 0 {
		head |= entryHasVersion
	}
	if e.Tombstone {
		head |= entryIsTombstone
	}
	if len(e.Fingerprint) > 0 && !e.IsAbridged {
		head |= entryHasFingerprint
	}
	b := frame.AppendInt(w.pending, shared)
	if w.order != ByDigest || shared == 0 { // Otherwise it is sure to be a digest, with no flags.
		b = frame.AppendInt(b, head)
	}
	b = frame.AppendInt(append(b, suffix...), e.Offset)
	if e.Version != 0 {
		b = frame.AppendInt(b, e.Version)
	}
	if e.IsAbridged {
		b = append(b, e.Fingerprint...)
	} else if len(e.Fingerprint) > 0 {
		b = frame.AppendBytes(b, e.Fingerprint)
	}
	w.pending = b
	if w.entries++; w.entries >= runBlockEntries && len(b) >= runBlockBytes {
		w.flush()
	}
}

func (w *RunWriter) flush() {
	if w.entries == 0 {
		return
	}
	start := len(w.out)
	w.out = frame.Append(w.out, w.pending, frame.Plain)
	w.blocks[len(w.blocks)-1].Span.Length = int64(len(w.out) - start)
	w.pending, w.entries = w.pending[:0], 0
}

// Size is about how large the pack would be now.
func (w *RunWriter) Size() int64 { return int64(len(w.out) + len(w.pending)) }

// Finish returns the pack.
func (w *RunWriter) Finish() Object {
	w.flush()
	var d Directory
	d.Runs[w.order] = w.blocks
	return d.finish(w.out)
}

// RunReader steps through one block of a run.
type RunReader struct {
	Entry Entry // that Next moved to; the next call overwrites its Key

	in    frame.Reader
	shift api.Offset
	order Order
	terse bool // an entry that shares bytes with the one before has no head
}

// Reset starts on a block of one of d's runs, given its opened frame.
func (r *RunReader) Reset(d *Directory, order Order, block []byte) {
	r.in, r.shift, r.order, r.Entry.Key = frame.NewReader(block), d.shift, order, r.Entry.Key[:0]
	r.terse = order == ByDigest && d.version >= columnsVersion
}

// Next moves to the next entry. When it returns false, see Err.
func (r *RunReader) Next() bool {
	if !r.in.More() {
		return false
	}
	e := &r.Entry
	shared := r.in.Int()
	if shared > int64(len(e.Key)) {
		r.in.Fail()
		return false
	}
	head := (int64(len(e.Key)) - shared) << entryFlagBits
	if !r.terse || shared == 0 {
		head = r.in.Int()
	}
	e.Key = append(e.Key[:shared], r.in.Take(head>>entryFlagBits)...)
	e.Offset, e.Version = api.Offset(r.in.Int())+r.shift, 0
	e.Tombstone, e.Fingerprint = head&entryIsTombstone != 0, nil
	if head&entryHasVersion != 0 {
		e.Version = r.in.Int()
	}
	e.IsAbridged = r.order == ByKey && len(e.Key) > 0 && head&(entryIsTombstone|entryHasFingerprint) == 0
	if e.IsAbridged {
		e.Fingerprint = r.in.Take(AbridgedBytes)
	} else if head&entryHasFingerprint != 0 {
		e.Fingerprint = r.in.Bytes()
	}
	return r.in.Err() == nil
}

// Err reports a block that does not decode.
func (r *RunReader) Err() error { return r.in.Err() }

// FindKey returns the index of the block in which a key's entries start if it has any, or -1 if it
// sorts before them all.
func FindKey(run []RunBlock, key []byte) int {
	i := sort.Search(len(run), func(i int) bool { return bytes.Compare(run[i].First, key) >= 0 })
	if i < len(run) && !run[i].Continues && bytes.Equal(run[i].First, key) {
		return i
	}
	return i - 1
}
