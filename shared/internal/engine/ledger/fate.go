package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Fate is what some erasures do to a record of a backup.
type Fate int

// The fates. Of those that several erasures give one record, the last of this list counts.
const (
	Untouched     Fate = iota
	Rewritten          // its key was erased, and it was written afterwards
	Erased             // it goes, and its key gets a tombstone
	ErasedWithKey      // it goes, and leaves nothing
)

// Fate says what the index's erasures do to a record. Each takes the records that were appended before it.
// Those are all the records of a backup whose head is no later than it, whatever their writers' clocks said.
func (m *Matcher) Fate(r *api.Record, head time.Time) Fate {
	fate := Untouched
	for i := range m.places(r.Key) {
		fate = max(fate, fateUnder(&m.entries[i], r, head))
	}
	return fate
}

func fateUnder(entry *api.LedgerEntry, r *api.Record, head time.Time) Fate {
	onlyLetters := len(entry.LettersOf) > 0
	switch {
	case entry.Allow, onlyLetters && !IsLetterOf(r, entry.LettersOf):
		return Untouched
	case r.Time.After(entry.Time) && head.After(entry.Time):
		return Rewritten
	case entry.KeyToo, onlyLetters:
		return ErasedWithKey
	}
	return Erased
}

// IsLetterOf reports whether a record is a dead letter from one of some feeds.
func IsLetterOf(r *api.Record, sources []api.ErasedFeed) bool {
	name, id := r.Headers[api.HeaderFeed], r.Headers[api.HeaderFeedID]
	return slices.ContainsFunc(sources, func(source api.ErasedFeed) bool {
		// A letter of an earlier release has no id, and one from before a restore has the feed's former id.
		return name == source.Name && (id == source.ID || id == "" || r.Time.Before(source.Restored))
	})
}

// Distinct returns entries in the order of their ids, each once. An erasure that has reached a feed itself
// counts over its copy for dead letters.
func Distinct(entries []api.LedgerEntry) []api.LedgerEntry {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b api.LedgerEntry) int {
		if a.ID != b.ID {
			return strings.Compare(a.ID, b.ID)
		}
		return len(a.LettersOf) - len(b.LettersOf)
	})
	return slices.CompactFunc(entries, func(a, b api.LedgerEntry) bool { return a.ID == b.ID })
}

// Pending returns those of some entries that are erasures, and that a feed had not had when it was backed up.
func Pending(entries []api.LedgerEntry, image api.FeedImage) []api.LedgerEntry {
	had := map[string]bool{}
	for _, id := range image.Ledger {
		had[id] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry api.LedgerEntry) bool { return entry.Allow || had[entry.ID] })
}
