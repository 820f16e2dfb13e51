package pack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/radix"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// indexed is what the runs need of a record. It shares its block's memory.
type indexed struct {
	record.Identity
	offset    api.Offset
	sum       [sha256.Size]byte // of its payload, if that is its fingerprint
	digest    xxh3.Uint128
	hasDigest bool
}

// read takes a record's identity, and works out its fingerprint as [record.AppendFingerprint] does.
func (e *indexed) read(identity *frame.Reader, offset api.Offset, payload []byte) {
	e.Read(identity)
	e.offset = offset
	fingerprint := e.Fingerprint
	if record.IsHashed(e.Form, fingerprint) {
		e.sum = sha256.Sum256(payload)
		fingerprint = e.sum[:]
	}
	e.digest, e.hasDigest = xxh3.Hash128(fingerprint), len(fingerprint) > 0
}

// index is the entries of a pack's runs, as yet unsorted.
type index struct {
	keyed   bool
	arena   []byte // each record's key, then the producer's fingerprint
	keys    []radix.Item[keyRow]
	digests []radix.Item[digestRow] // under their high halves
	bare    []api.Offset            // of the records with no fingerprint
}

type keyRow struct {
	record.Rank
	at             uint32 // in the arena
	keyLen         uint16
	fingerprintLen uint8
	tombstone      bool
	abridged       [AbridgedBytes]byte
}

type digestRow struct {
	low    uint64
	offset api.Offset
}

func (x *index) expect(records int) {
	const shortKey = 16
	x.digests = slices.Grow(x.digests, records)
	if x.keyed {
		x.keys, x.arena = slices.Grow(x.keys, records), slices.Grow(x.arena, records*shortKey)
	}
}

func (x *index) add(e *indexed) {
	if e.hasDigest {
		x.digests = append(x.digests, radix.Item[digestRow]{Word: e.digest.Hi, Row: digestRow{e.digest.Lo, e.offset}})
	} else {
		x.bare = append(x.bare, e.offset)
	}
	if !x.keyed {
		return
	}
	row := keyRow{Rank: record.Rank{Offset: e.offset}, at: uint32(len(x.arena))}
	if len(e.Key) > 0 {
		row.Version, row.tombstone, row.abridged = e.Version, e.Form == api.Tombstone, [AbridgedBytes]byte(e.sum[:])
		row.keyLen, row.fingerprintLen = uint16(len(e.Key)), uint8(len(e.Fingerprint))
		x.arena = append(append(x.arena, e.Key...), e.Fingerprint...)
	}
	x.keys = append(x.keys, radix.Item[keyRow]{Row: row})
}

// write sorts the two runs, side by side if they are long.
func (x *index) write() (runs [2]RunWriter) {
	const long = 4096
	if len(x.keys) < long {
		return [2]RunWriter{ByKey: x.writeKeys(), ByDigest: x.writeDigests()}
	}
	group := workgroup.New()
	group.Go(func() error {
		runs[ByDigest] = x.writeDigests()
		return nil
	})
	runs[ByKey] = x.writeKeys()
	await(group)
	return runs
}

// await passes on a panic in the background to the goroutine whose request or task it should fail.
func await(background workgroup.Group) {
	if err := background.Wait(); err != nil {
		panic(err)
	}
}

func (x *index) key(row *keyRow) []byte { return x.arena[row.at:][:row.keyLen] }

func (x *index) writeKeys() RunWriter {
	const usualBytes = 8 + AbridgedBytes // of an entry
	skip := x.sharedPrefix()
	for i := range x.keys {
		x.keys[i].Word = radix.Word(x.key(&x.keys[i].Row)[skip:])
	}
	radix.Sort(x.keys, func(a, b keyRow) int {
		if c := bytes.Compare(x.key(&a), x.key(&b)); c != 0 {
			return c
		}
		return a.Compare(b.Rank)
	})
	run := RunWriter{order: ByKey, out: make([]byte, 0, usualBytes*len(x.keys))}
	var short []byte // a key that its word holds all of, which saves a fetch from anywhere in the arena
	if len(x.keys) > 0 {
		short = append(short, x.arena[x.keys[0].Row.at:][:skip]...)
	}
	for i := range x.keys {
		row := &x.keys[i].Row
		entry := Entry{Key: x.key(row), Rank: row.Rank, Tombstone: row.tombstone}
		if short = binary.BigEndian.AppendUint64(short[:skip], x.keys[i].Word); len(entry.Key) <= len(short) {
			entry.Key = short[:len(entry.Key)]
		}
		if row.fingerprintLen > 0 {
			entry.Fingerprint = x.arena[row.at+uint32(row.keyLen):][:row.fingerprintLen]
		} else if row.keyLen > 0 && !row.tombstone {
			entry.Fingerprint, entry.IsAbridged = row.abridged[:], true
		}
		run.Add(&entry)
	}
	run.flush()
	return run
}

// sharedPrefix is how many bytes all the keys start with, which therefore tell none apart.
func (x *index) sharedPrefix() int {
	if len(x.keys) == 0 {
		return 0
	}
	shared := x.key(&x.keys[0].Row)
	for i := range x.keys {
		for !bytes.HasPrefix(x.key(&x.keys[i].Row), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	return len(shared)
}

func (x *index) writeDigests() RunWriter {
	const usualBytes = 20 // of an entry
	radix.Sort(x.digests, func(a, b digestRow) int { return cmp.Or(cmp.Compare(a.low, b.low), cmp.Compare(b.offset, a.offset)) })
	run := RunWriter{order: ByDigest, out: make([]byte, 0, usualBytes*len(x.digests))}
	for _, offset := range slices.Backward(x.bare) {
		run.Add(&Entry{Rank: record.Rank{Offset: offset}})
	}
	entry := Entry{Key: make([]byte, 16)}
	for _, item := range x.digests {
		binary.BigEndian.PutUint64(entry.Key, item.Word)
		binary.BigEndian.PutUint64(entry.Key[8:], item.Row.low)
		entry.Offset = item.Row.offset
		run.Add(&entry)
	}
	run.flush()
	return run
}
