package ledger

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const secretBytes = 32

type keyHash [api.KeyHashBytes]byte

// hasher hashes keys under one secret. It is not safe for concurrent use.
type hasher struct {
	mac     hash.Hash
	scratch []byte
}

func newHasher(secret []byte) *hasher { return &hasher{mac: hmac.New(sha256.New, secret)} }

func (h *hasher) hash(key string) keyHash {
	h.scratch = append(h.scratch[:0], key...)
	h.mac.Reset()
	h.mac.Write(h.scratch)
	h.scratch = h.mac.Sum(h.scratch[:0])
	return keyHash(h.scratch)
}

// CheckKeys refuses keys that no record can have, and more than one entry takes.
func CheckKeys(keys []string) error {
	size := 0
	for i, key := range keys {
		if key == "" || len(key) > api.MaxKeyBytes || !utf8.ValidString(key) {
			return api.ErrInvalidRequest.Withf("keys[%d] is not a key, which has from 1 to %d bytes of UTF-8", i, api.MaxKeyBytes)
		}
		size += len(key)
	}
	if len(keys) > api.MaxEraseKeys || size > api.MaxEraseBytes {
		return api.ErrTooLarge.Withf("a request takes up to %d keys, of %d bytes (3 MiB) together: split them",
			api.MaxEraseKeys, api.MaxEraseBytes)
	}
	return nil
}

// CheckEntry refuses an entry that no erasure can have made.
func CheckEntry(entry api.LedgerEntry) error {
	hashes := len(entry.Hashes) / api.KeyHashBytes
	switch {
	case len(entry.Secret) != secretBytes || len(entry.Hashes)%api.KeyHashBytes != 0 || hashes > api.MaxEraseKeys:
		return api.ErrInvalidRequest.Withf("a ledger entry has a secret of %d bytes, and up to %d hashes of %d bytes each",
			secretBytes, api.MaxEraseKeys, api.KeyHashBytes)
	case entry.Time.IsZero() || len(entry.LettersOf) > catalog.MaxFamily:
		return api.ErrInvalidRequest.Withf("a ledger entry has a time, and at most %d feeds in letters_of", catalog.MaxFamily)
	}
	for _, source := range entry.LettersOf {
		if err := cmp.Or(api.CheckName("feed", source.Name), api.CheckName("feed id", source.ID)); err != nil {
			return err
		}
	}
	return api.CheckName("erasure", entry.ID)
}

// Next completes an entry that is to follow all those of the index. It keeps their secret, so that a lookup
// hashes a key once, and is later than they are, whatever the clocks say.
func (x *Index) Next(entry api.LedgerEntry, keys []string, rand storage.Rand) api.LedgerEntry {
	if len(x.entries) > 0 {
		last := x.entries[len(x.entries)-1]
		entry.Secret = last.Secret
		if !entry.Time.After(last.Time) {
			entry.Time = last.Time.Add(time.Microsecond)
		}
	}
	for len(entry.Secret) < secretBytes {
		entry.Secret = binary.LittleEndian.AppendUint64(entry.Secret, rand.Uint64())
	}
	hasher := newHasher(entry.Secret)
	hashes := make([]keyHash, len(keys))
	for i, key := range keys {
		hashes[i] = hasher.hash(key)
	}
	slices.SortFunc(hashes, func(a, b keyHash) int { return bytes.Compare(a[:], b[:]) }) // The keys' order would tell of them.
	for _, h := range hashes {
		entry.Hashes = append(entry.Hashes, h[:]...)
	}
	return entry
}
