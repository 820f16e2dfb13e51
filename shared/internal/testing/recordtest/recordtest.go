// Package recordtest makes records for property tests.
package recordtest

import (
	"encoding/json"

	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Records draws normalized records of every form, as the store gives them back. Keys often repeat.
func Records() *rapid.Generator[api.Record] {
	key := rapid.OneOf(rapid.SampledFrom([]string{"", "a", "a\x00", "ab", "order-00000001", "order-00000002"}), rapid.String())
	return rapid.Custom(func(t *rapid.T) api.Record {
		r := api.Record{Key: key.Draw(t, "key"), Form: api.Form(rapid.IntRange(0, 3).Draw(t, "form"))}
		if r.HasVersion = r.Key != ""; r.HasVersion {
			r.Version = rapid.Int64Min(0).Draw(t, "version")
		} else if r.Form == api.Tombstone {
			r.Form = api.Text
		}
		switch r.Form {
		case api.Text:
			r.Value = []byte(rapid.String().Draw(t, "text"))
		case api.JSON:
			r.Value, _ = json.Marshal(rapid.MapOf(rapid.String(), rapid.Int()).Draw(t, "object"))
		case api.Binary:
			r.Value = rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")
		default:
		}
		r.Headers = rapid.MapOfN(rapid.String(), rapid.String(), 0, 2).Draw(t, "headers")
		if rapid.Bool().Draw(t, "fingerprinted") {
			r.Fingerprint = rapid.SliceOfN(rapid.Byte(), 1, api.MaxFingerprintBytes).Draw(t, "fingerprint")
		}
		return r
	})
}
