// Package query answers reads: pages of a feed or a stream, lookups, diffs, and what there is to list.
package query

import (
	"cmp"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// DefaultRangeRecords is the most records that one request resolves, unless Options says otherwise.
const DefaultRangeRecords = 20_000_000

// Options tunes a Reader. A zero field takes its default.
type Options struct {
	RangeRecords int64 // the most that a mode other than RAW, or a diff, resolves at once
}

// Reader answers reads. It is safe for concurrent use.
type Reader struct {
	catalog *catalog.Catalog
	store   *view.Store
	options Options
}

// New makes a reader.
func New(cat *catalog.Catalog, store *view.Store, options Options) *Reader {
	options.RangeRecords = cmp.Or(options.RangeRecords, DefaultRangeRecords)
	return &Reader{catalog: cat, store: store, options: options}
}

// RangeRecords is the most records that one request resolves.
func (r *Reader) RangeRecords() int64 { return r.options.RangeRecords }
