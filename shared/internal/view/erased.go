package view

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// An erased record leaves a placeholder, so that every other keeps its offset, and a blank commit has one too. Scans and
// iterators pass over them. Only this file shows them, to those that copy or count what is stored without looking into it.

// ScanStored is [View.Scan] for all that is stored, whether or not a reader would get it.
func (v *View) ScanStored(ctx context.Context, scan Scan, yield func(*api.Record, *record.Commit) bool) error {
	scan.placeholders = true
	return v.Scan(ctx, scan, yield)
}

// IsPlaceholder reports whether something that is stored is no record.
func IsPlaceholder(r *api.Record) bool { return r.Form == record.Erased }

// ScanStream is [Store.ScanStoredStream] for the records that a reader gets.
func (s *Store) ScanStream(
	ctx context.Context, stream *catalog.Stream, from api.Seq, firstBytes int64, yield func(*api.Record) bool,
) error {
	return s.ScanStoredStream(ctx, stream, from, firstBytes, func(r *api.Record) bool { return r.Form == record.Erased || yield(r) })
}

// Record returns the record at an offset before the head, or says why there is none.
func (v *View) Record(ctx context.Context, offset api.Offset) (api.Record, error) {
	var found api.Record
	var isBlank bool
	err := v.ScanStored(ctx, Scan{Lo: offset, Hi: offset + 1, Records: 1}, func(r *api.Record, commit *record.Commit) bool {
		found, isBlank = *r, commit.Blank
		return false
	})
	switch {
	case err != nil:
		return found, err
	case isBlank:
		return api.Record{}, api.ErrRecordNotFound.Withf("offset %d of feed %q belongs to commit %d, which has no records",
			offset, v.Name, found.Commit)
	case found.Form == record.Erased:
		return api.Record{}, api.ErrRecordNotFound.Withf("the record at offset %d of feed %q has been erased", offset, v.Name)
	case found.Commit != 0:
		return found, nil
	case offset < v.Floor.Log.Offset:
		return found, v.Truncated()
	}
	return found, v.ErrNoPackHas(offset)
}

// GapsEnd returns an offset from which every one up to the head is sure to have a record.
func (v *View) GapsEnd() api.Offset {
	// A stream that was open during an erasure commits its placeholders later.
	if v.Floor.Erased.Rev != 0 || v.Head.Blanks > v.Floor.Log.Blanks {
		return v.Head.Offset
	}
	return v.Floor.Log.Offset
}
