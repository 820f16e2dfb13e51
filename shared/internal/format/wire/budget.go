package wire

import (
	"encoding/base64"

	"github.com/sealfeed/sealfeed/shared/api"
)

// PageBudget is what is left of a page: a number of entries, and bytes of JSON. Every list that the
// API returns in pages asks it what fits, with the sizes from this package.
type PageBudget struct {
	entries, bytes int
	empty          bool
}

// NewPageBudget returns the budget of an empty page. Limit and maxBytes are as the request has them, 0
// if absent, and envelope is the most bytes that the page has besides its entries.
func NewPageBudget(limit, maxBytes, envelope int) PageBudget {
	if maxBytes <= 0 || maxBytes > api.MaxPageBytes {
		maxBytes = api.MaxPageBytes
	}
	return PageBudget{entries: PageLimit(limit), bytes: maxBytes - envelope, empty: true}
}

// PageLimit returns how many entries a page has at most, if the request asked for so many.
func PageLimit(asked int) int {
	if asked <= 0 {
		return api.DefaultPageRecords
	}
	return min(asked, api.MaxPageRecords)
}

// Take counts an entry of that size, if it fits. The first always does.
func (b *PageBudget) Take(size int) bool {
	size += len(",")
	if b.entries == 0 || (size > b.bytes && !b.empty) {
		return false
	}
	b.entries, b.bytes, b.empty = b.entries-1, b.bytes-size, false
	return true
}

// Left returns how many more entries and bytes fit.
func (b *PageBudget) Left() (entries, bytes int) { return b.entries, max(b.bytes, 0) }

// The most bytes that a page has besides its entries.
const (
	StreamEnvelope = 160
	ListEnvelope   = 4 << 10 // of a diff, a merge preview, a table or a history, whose next holds a key
)

// PageEnvelope returns the most bytes that a feed's page has besides its records.
func PageEnvelope(longestEnd api.Position, head api.CommitNum) int {
	return len(`{"records":[],"end":"","commit":,"head":,"more":false}`) + len(longestEnd) + 2*digits(head)
}

// SubscriptionStateSize returns the most that a subscription adds to a page's cursor, when its
// segments are at so many different positions.
func SubscriptionStateSize(positions int) int {
	const (
		id, number, segmentSet = 21, 9, api.SegmentCount / 8
		start                  = segmentSet + number + 3 // where the page began
		fixed, each            = id + 2*number + segmentSet + start, segmentSet + 7*number + 1
	)
	return base64.RawURLEncoding.EncodedLen(fixed+(positions-1)*each) + 1
}

// The most bytes of a diff's entry besides its key, and of one side besides its fingerprint.
const entryJSON, stateJSON = 48, 88

// KeyEntrySize returns the most bytes of an entry of a diff or a merge preview. A state may be nil.
func KeyEntrySize(key string, states ...*api.KeyState) int {
	size := entryJSON + TextSize(key)
	for _, state := range states {
		if state != nil {
			size += stateJSON + len(state.Fingerprint)
		}
	}
	return size
}

// ChangeSize returns the most bytes of an entry of a diff with values.
func ChangeSize(c *api.Change) int {
	size := KeyEntrySize(c.Key) + len(`,"fields":[],"omitted":true`)
	for _, side := range []*api.KeyValue{c.Before, c.After} {
		if side != nil {
			size += stateJSON + len(side.Fingerprint) + payloadSize(side.Form, side.Value)
		}
	}
	for _, name := range c.Fields {
		size += quoted(name) + len(",")
	}
	return size
}

// CommitSize returns the most bytes of an entry of the log.
func CommitSize(message string) int {
	const numbersAndTimes = 240
	return numbersAndTimes + TextSize(message)
}

// TextSize returns the most bytes of a JSON string, by an encoder that may also escape for HTML.
func TextSize(text string) int {
	size := quoted(text)
	for i := range len(text) {
		if c := text[i]; c == '<' || c == '>' || c == '&' || c == 0xe2 { // 0xe2 starts U+2028 and U+2029.
			size += len(`\u0000`) - 1
		}
	}
	return size
}
