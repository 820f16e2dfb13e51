package view

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// resolveDate finds the last commit whose business date is not after a date. Dates never fall, so if the floor's is
// after it, that commit has left the log.
func (v *View) resolveDate(ctx context.Context, date api.Date) (cursor.Cursor, error) {
	if _, err := date.Time(); err != nil {
		return cursor.Cursor{}, err
	}
	last, err := v.lastOfPoint(ctx, date)
	switch {
	case err != nil:
		return cursor.Cursor{}, err
	case v.Head.AsOf == 0:
		return cursor.Cursor{}, api.ErrInvalidRequest.Withf(
			"feed %q has no business dates, so it has no position %s: for the time at which a commit was made, leave out asof:",
			v.Name, api.AsOf(date))
	case v.Floor.Log.AsOf > last:
		err := api.ErrCommitTruncated.Withf("feed %q has dropped or compacted its commits before %s, so it no longer has %s",
			v.Name, v.Floor.Log.AsOf.API(), api.AsOf(date))
		err.Floor = v.Floor.Log.Commit
		return cursor.Cursor{}, err
	}
	found, err := v.Search(ctx, func(m record.CommitBoundary) bool { return m.AsOf <= last })
	if err != nil || found.AsOf != 0 {
		return v.At(found), err
	}
	first, err := v.Search(ctx, func(m record.CommitBoundary) bool { return m.Commit <= found.Commit+1 })
	if err != nil {
		return cursor.Cursor{}, err
	}
	return cursor.Cursor{}, api.ErrInvalidRequest.Withf("%s is before the first date of feed %q, which is %s",
		api.AsOf(date), v.Name, first.AsOf.API())
}
