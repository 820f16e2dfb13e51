package api

import "time"

// KeyHashBytes is the length of each hash in a [LedgerEntry].
const KeyHashBytes = 16

// LedgerEntry is what lasts of an erasure or an allowance. It outlives the feed, and backups carry it.
type LedgerEntry struct {
	ID     string    `json:"id"` // of the erasure
	Time   time.Time `json:"time"`
	Allow  bool      `json:"allow,omitzero"`
	KeyToo bool      `json:"key_too,omitzero"`
	Secret []byte    `json:"secret"`
	Hashes []byte    `json:"hashes"` // end to end: the start of each key's HMAC-SHA-256 under Secret
	// LettersOf, if set, says that it takes only the dead letters from these feeds, and suppresses nothing.
	LettersOf []ErasedFeed `json:"letters_of,omitempty"`
}

// ErasedFeed is a feed whose dead letters an erasure takes.
type ErasedFeed struct {
	Name     string    `json:"name"`
	ID       string    `json:"id"`
	Restored time.Time `json:"restored,omitzero"` // the letters from before then have another id
}

// Ledger is a page of a feed's ledger, by id.
type Ledger struct {
	Entries []LedgerEntry `json:"entries"`
	Next    string        `json:"next,omitzero"`
}

// SuppressedRequest asks which of some keys a load must leave out. It has the limits of an erasure.
type SuppressedRequest struct {
	Keys []string `json:"keys"`
}

// SuppressedKeys is those of a request's keys that have been erased, and not allowed since.
type SuppressedKeys struct {
	Keys []string `json:"keys"`
}

// SplitKeys cuts keys into lots that each fit an [EraseRequest] or a [SuppressedRequest].
func SplitKeys(keys []string) (lots [][]string) {
	const mostBytes = MaxEraseBytes / 6 // JSON may spell a byte with six.
	for len(keys) > 0 {
		n := 0
		for size := 0; n < min(len(keys), MaxEraseKeys) && size < mostBytes; n++ {
			size += len(keys[n])
		}
		lots, keys = append(lots, keys[:n]), keys[n:]
	}
	return lots
}
