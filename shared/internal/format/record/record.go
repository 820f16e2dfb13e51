// Package record says what a record is to the store: how large it counts, what its fingerprint is,
// which of a key's records wins, and how batches and pages of records travel in a body.
package record

import (
	"cmp"
	"crypto/sha256"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Bytes is what a record adds to the byte counts of its stream, commit and feed.
func Bytes(r *api.Record) int64 {
	n := len(r.Key) + len(r.Value)
	for name, value := range r.Headers {
		n += len(name) + len(value)
	}
	return int64(n)
}

// AppendFingerprint appends the fingerprint that identifies the record's content: the producer's,
// else the SHA-256 of the payload. A tombstone has none unless the producer gave one.
func AppendFingerprint(b []byte, r *api.Record) []byte {
	if !IsHashed(r.Form, r.Fingerprint) {
		return append(b, r.Fingerprint...)
	}
	sum := sha256.Sum256(r.Value)
	return append(b, sum[:]...)
}

// IsHashed reports whether a record of that form, to which the producer gave that fingerprint, is identified by its payload's SHA-256.
func IsHashed(form api.Form, given []byte) bool {
	return len(given) == 0 && form != api.Tombstone && form != Erased
}

// Describe adds the payload's size and SHA-256 to a record, and drops the payload unless keep is set.
// A tombstone has no payload to describe.
func Describe(r *api.Record, keep bool) {
	if r.Form == api.Tombstone {
		return
	}
	sum := sha256.Sum256(r.Value)
	r.Size, r.SHA256 = len(r.Value), sum[:]
	if !keep {
		r.Form, r.Value = api.Omitted, nil
	}
}

// Rank is what decides between the records of one key.
type Rank struct {
	Version int64      `json:"version"`
	Offset  api.Offset `json:"offset"`
}

// Compare orders ranks with the winner first: the highest version, then the highest offset.
func (a Rank) Compare(b Rank) int {
	if a.Version != b.Version {
		return cmp.Compare(b.Version, a.Version)
	}
	return cmp.Compare(b.Offset, a.Offset)
}
