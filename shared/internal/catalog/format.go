package catalog

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const attrFormat = "format"

func itemVersion(item storage.Item) int64 { return item.Attr(attrFormat).Int }

func hasVersion(w storage.Write) bool {
	return slices.ContainsFunc(w.Set, func(attr storage.Attr) bool { return attr.Name == attrFormat })
}

// stamped gives a new item the first format version, unless it has been marked with a later one.
func stamped(w storage.Write) storage.Write {
	if w.Op == storage.Put && !hasVersion(w) {
		w.Set = append(slices.Clip(w.Set), storage.Int(attrFormat, format.First))
	}
	return w
}

// markIf makes a write also mark its item as one that the first release must refuse. Every operation
// on a feed or a subscription starts by reading its item, so the mark guards all that belongs to it.
func markIf(needed bool, w storage.Write) storage.Write {
	if needed && !hasVersion(w) {
		w.Set = append(slices.Clip(w.Set), marked)
	}
	return w
}

// Mark marks a feed, unless it is gone.
func (c *Catalog) Mark(ctx context.Context, id Identity) error {
	return ignoreConditionFailure(c.apply(ctx, markIf(true, id.update(storage.AtMost(attrFormat, format.MarkedItem)))))
}

// These put the mark on an item, and take it off.
var (
	marked   = storage.Int(attrFormat, format.MarkedItem)
	unmarked = storage.Int(attrFormat, format.First)
)

// needsMark reports whether settings use anything that the first release does not have.
func needsMark(s api.Settings) bool {
	first := api.Settings{
		Keyed: s.Keyed, RequireVersion: s.RequireVersion, SealAfterMS: s.SealAfterMS, HoldForSubscriptions: s.HoldForSubscriptions,
		Retention: api.Retention{
			MaxAgeS: s.Retention.MaxAgeS, MaxCommits: s.Retention.MaxCommits, MaxRecords: s.Retention.MaxRecords, MaxBytes: s.Retention.MaxBytes,
		},
		Compaction: api.Compaction{AfterS: s.Compaction.AfterS, KeepCommits: s.Compaction.KeepCommits},
		Import:     api.Import{Key: s.Import.Key, Version: s.Import.Version, Snapshot: s.Import.Snapshot},
	}
	return encode(attrSettings, s).Text != encode(attrSettings, first).Text
}
