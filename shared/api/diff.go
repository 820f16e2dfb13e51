package api

import (
	"slices"
	"strings"
)

// KeyState is the record that holds a key's value at some commit.
type KeyState struct {
	Version     int64  `json:"version"`
	Offset      Offset `json:"offset"`
	Fingerprint string `json:"fingerprint"` // in hex
}

// DiffEntry is a key that differs between two commits. A side is nil where the key is absent.
type DiffEntry struct {
	Key    string    `json:"key"`
	Before *KeyState `json:"before,omitempty"`
	After  *KeyState `json:"after,omitempty"`
}

// Diff is a page of the keys that differ between two commits. Each list is in key order, and every
// key of one page sorts before every key of the next.
type Diff struct {
	From    CommitNum   `json:"from"`
	To      CommitNum   `json:"to"`
	Added   []DiffEntry `json:"added"`
	Updated []DiffEntry `json:"updated"`
	Deleted []DiffEntry `json:"deleted"`
	Next    string      `json:"next,omitzero"`

	// Trimmed says that the feed has lost records to a trim, and that a key with none left counts as
	// absent. So an added key may have had a value before, and a deleted one may have no Before.
	Trimmed bool `json:"trimmed,omitzero"`
}

// Entries returns the page's three lists as one, in key order.
func (d Diff) Entries() []DiffEntry {
	entries := slices.Concat(d.Added, d.Updated, d.Deleted)
	slices.SortFunc(entries, func(a, b DiffEntry) int { return strings.Compare(a.Key, b.Key) })
	return entries
}

// Side is one of the two tips of a merge.
type Side string

// The sides of a merge. It is published on the left.
const (
	Left  Side = "left"
	Right Side = "right"
	Both  Side = "both" // what is taken is a row with cells of each
)

// MergeChange is a key whose content differs between the tips. A state is nil where the key is absent.
type MergeChange struct {
	Key      string    `json:"key"`
	Base     *KeyState `json:"base,omitempty"`
	Left     *KeyState `json:"left,omitempty"`
	Right    *KeyState `json:"right,omitempty"`
	Take     Side      `json:"take"`
	Conflict bool      `json:"conflict"`
	Columns  []string  `json:"columns,omitempty"` // in a conflict between rows, the cells that both sides changed
}

// MergePreview is a page of what a merge would do, in key order. Its tips read "feed@commit".
type MergePreview struct {
	Base    string        `json:"base"`
	Left    string        `json:"left"`
	Right   string        `json:"right"`
	Changes []MergeChange `json:"changes"`
	Next    string        `json:"next,omitzero"`
	Trimmed bool          `json:"trimmed,omitzero"` // as in [MergeResult]
}

// ConflictPolicy says what a merge does with a key that both sides changed.
type ConflictPolicy string

// The conflict policies. The zero value is [ConflictFail].
const (
	ConflictFail    ConflictPolicy = "fail"
	ConflictLeft    ConflictPolicy = "left"
	ConflictRight   ConflictPolicy = "right"
	ConflictVersion ConflictPolicy = "version" // the higher version, and the right on a tie
)

// MergeRequest names a three-way merge. A tip is "feed" or "feed@commit".
type MergeRequest struct {
	Left       string         `json:"left"`
	Right      string         `json:"right"`
	Base       string         `json:"base,omitzero"` // by default the last point that the tips share
	OnConflict ConflictPolicy `json:"on_conflict,omitzero"`
	Force      bool           `json:"force,omitzero"` // write even if a connector fills the left feed
}

// MergeResult is the outcome of an applied merge.
type MergeResult struct {
	Commit  *CommitNum `json:"commit"` // nil if nothing was taken, or while Stream is finishing
	Applied int64      `json:"applied"`
	Stream  StreamNum  `json:"stream,omitzero"` // set only while a large merge finishes: the left feed's stream to watch

	// Trimmed says that a tip or the base has lost records to a trim, and that a key with none left
	// there counted as absent.
	Trimmed bool `json:"trimmed,omitzero"`
}
