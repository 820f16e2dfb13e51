package view

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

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
	return a.SameFingerprint(b)
}

// State returns a winner as a diff shows it: nil unless it is [Present]. Runs keep only the start of a SHA-256, so its fingerprint
// may be [unread], until it is given to [View.ReadFingerprints] or [SetFingerprint].
func State(e *pack.Entry) *api.KeyState {
	if !Present(e) {
		return nil
	}
	state := &api.KeyState{Version: e.Version, Offset: e.Offset, Fingerprint: unread}
	if !e.IsAbridged {
		state.Fingerprint = hex.EncodeToString(e.Fingerprint)
	}
	return state
}

// unread stands in for a SHA-256 in hex, and takes as much of a page.
var unread = strings.Repeat("?", hex.EncodedLen(sha256.Size))

// SetFingerprint completes a state, given its record.
func SetFingerprint(state *api.KeyState, r *api.Record) {
	if state.Fingerprint == unread {
		state.Fingerprint = hex.EncodeToString(record.AppendFingerprint(nil, r))
	}
}

// ReadFingerprints completes some of the view's states, by reading their payloads. A state may be nil.
func (v *View) ReadFingerprints(ctx context.Context, states []*api.KeyState) error {
	states = slices.DeleteFunc(slices.Clone(states), func(s *api.KeyState) bool { return s == nil || s.Fingerprint != unread })
	slices.SortFunc(states, func(a, b *api.KeyState) int { return cmp.Compare(a.Offset, b.Offset) })
	offsets := make([]api.Offset, len(states))
	for i, state := range states {
		offsets[i] = state.Offset
	}
	err := v.Records(ctx, slices.Compact(offsets), func(r *api.Record, _ *record.Commit) bool {
		for ; len(states) > 0 && states[0].Offset == r.Offset; states = states[1:] {
			SetFingerprint(states[0], r)
		}
		return true
	})
	if err == nil && len(states) > 0 {
		return v.ErrNoPackHas(states[0].Offset)
	}
	return err
}

// TellsOfErasure reports whether an entry is an erasure's tombstone, which is a change even though no earlier record is left.
func TellsOfErasure(e *pack.Entry) bool {
	return e.Tombstone && record.IsErasureFingerprint(e.Fingerprint)
}
