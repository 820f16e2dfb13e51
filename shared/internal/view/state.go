package view

import (
	"bytes"
	"encoding/hex"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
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

// TellsOfErasure reports whether an entry is an erasure's tombstone, which is a change even though no earlier record is left.
func TellsOfErasure(e *pack.Entry) bool {
	return e.Tombstone && record.IsErasureFingerprint(e.Fingerprint)
}
