package catalog

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// A source has one item for all its feeds. Each gap in its points is an item too, sorted by its end, so that one query finds the
// gap that has a date. A feed has gaps of its own for the times when the others went on without it, and for those of its backup.

func sourceKey(id string) storage.Key { return storage.Key{Partition: "source/" + id, Sort: "state"} }
func sourceGaps(id string) string     { return "source-gaps/" + id }
func feedGaps(id FeedID) string       { return "gaps/" + string(id) }

func putGap(partition string, gap api.Gap) storage.Write {
	return put(storage.Key{Partition: partition, Sort: sortable(record.DateOf(gap.Before))}, gap)
}

// SourceState returns a source's last report, or the zero value if there has been none.
func (c *Catalog) SourceState(ctx context.Context, id string) (api.SourceState, error) {
	if id == "" {
		return api.SourceState{}, nil
	}
	return getOrZero[api.SourceState](ctx, c, sourceKey(id))
}

// PutSourceState stores a report if the one before it is the last, together with the gap that it ends, unless that is nil.
func (c *Catalog) PutSourceState(ctx context.Context, id string, state api.SourceState, ended *api.Gap) error {
	writes := []storage.Write{putNextRev(sourceKey(id), state, attrSourceRev, state.Revision-1)}
	if ended != nil {
		writes = append(writes, putGap(sourceGaps(id), *ended))
	}
	return c.applyAll(ctx, writes)
}

// AddGaps gives a feed gaps of its own. No two may have the same end.
func (c *Catalog) AddGaps(ctx context.Context, id FeedID, gaps ...api.Gap) error {
	for some := range slices.Chunk(gaps, storage.MaxTransactionItems) {
		var writes []storage.Write
		for _, gap := range some {
			writes = append(writes, putGap(feedGaps(id), gap))
		}
		if err := c.applyAll(ctx, writes); err != nil {
			return err
		}
	}
	return nil
}

// Gaps returns the gaps of a feed that end after a date: the first limit of its own, and as many of its source's. With 0 it returns all.
func (c *Catalog) Gaps(ctx context.Context, f *Feed, after record.Date, limit int) (gaps []api.Gap, _ error) {
	for _, partition := range []string{feedGaps(f.ID), sourceGaps(f.Source.ID)} {
		found, err := queryAs(ctx, c, storage.Query{Partition: partition, From: sortable(after + 1), Limit: limit}, document[api.Gap])
		if err != nil {
			return nil, err
		}
		gaps = append(gaps, found...)
	}
	return gaps, nil
}
