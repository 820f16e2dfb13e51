package record

import (
	"bytes"
	"fmt"
	"math"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Erased is the form of the placeholder that keeps an erased record's offset, or a blank commit's. No route returns one.
const Erased api.Form = 0b1_0000

// Erase turns a record into a placeholder, which has nothing but its place and its time.
func Erase(r *api.Record) {
	*r = api.Record{Form: Erased, Stream: r.Stream, Seq: r.Seq, Time: r.Time, Commit: r.Commit, Offset: r.Offset}
}

// erasurePrefix starts the fingerprint of a tombstone that an erasure wrote.
const erasurePrefix = "sealfeed-erased:"

// ErasureTombstone returns the nth tombstone of an erasure. Its fingerprint says that the key may have
// had a value, though no record is left to show that.
func ErasureTombstone(erasure string, n int, key string, version int64) api.Record {
	return api.Record{
		Key: key, Version: version, HasVersion: true, Form: api.Tombstone,
		Fingerprint: fmt.Appendf(nil, "%s%s:%d", erasurePrefix, erasure, n),
	}
}

// IsErasureFingerprint reports whether a tombstone with this fingerprint is an [ErasureTombstone].
func IsErasureFingerprint(fingerprint []byte) bool {
	return bytes.HasPrefix(fingerprint, []byte(erasurePrefix))
}

// Outranking returns a version for an [ErasureTombstone] that wins over a record's, even if that is sent again.
// A key that has never had a version stays at 0, or nothing without one could be written to it again.
func Outranking(version int64, requireVersion bool) int64 {
	if (version == 0 && !requireVersion) || version == math.MaxInt64 {
		return version
	}
	return version + 1
}
