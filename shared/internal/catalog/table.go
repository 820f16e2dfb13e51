package catalog

import "github.com/sealfeed/sealfeed/shared/api"

// IsTable reports whether the feed is loaded from snapshots or mirrors a source. Its writers then store only what has
// changed, so an old commit may hold the only copy of a present row.
func (f *Feed) IsTable() bool {
	return f.Settings.Keyed && (f.Settings.Import.Snapshot || f.Source != api.Source{})
}
