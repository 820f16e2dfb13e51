package view

import (
	"bytes"
	"encoding/hex"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
)

// Present reports whether a winner, or nil for none, gives its key a value.
func Present(e *pack.Entry) bool { return e != nil && !e.Tombstone }

// SameContent reports whether two winners leave their key in the same state. Nil is a key with no record.
func SameContent(a, b *pack.Entry) bool {
	if !Present(a) || !Present(b) {
		return Present(a) == Present(b)
	}
	return bytes.Equal(a.Fingerprint, b.Fingerprint)
}

// State returns a winner as a diff shows it: nil unless it is [Present].
func State(e *pack.Entry) *api.KeyState {
	if !Present(e) {
		return nil
	}
	return &api.KeyState{Version: e.Version, Offset: e.Offset, Fingerprint: hex.EncodeToString(e.Fingerprint)}
}

// Room is what is left of a page that lists keys with their states.
type Room struct {
	entries, bytes int
}

// NewRoom returns the room of an empty page of at most limit entries.
func NewRoom(limit int) Room {
	const envelope = 4 << 10
	return Room{entries: limit, bytes: api.MaxPageBytes - envelope}
}

// Take reports whether one more entry fits, and counts it.
func (r *Room) Take(key []byte, states ...*pack.Entry) bool {
	const entryJSON, stateJSON = 48, 88 // at most, besides the key and the fingerprints
	r.entries--
	r.bytes -= entryJSON + len(key)
	for _, c := range key {
		if c < ' ' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' || c == 0xe2 { // An encoder may escape these.
			r.bytes -= len(`\u0000`) - 1
		}
	}
	for _, e := range states {
		if Present(e) {
			r.bytes -= stateJSON + hex.EncodedLen(len(e.Fingerprint))
		}
	}
	return r.entries >= 0 && r.bytes >= 0
}
