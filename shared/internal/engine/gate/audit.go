package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// beginAudit prepares for the checks that are about the whole table.
func (i *Inspection) beginAudit(schema *table.Schema) {
	isRevert := i.stream.Merge != nil && i.stream.Merge.Revert
	i.audit = schema.NewAudit(table.AuditOptions{
		Whole: !table.Same(i.current, i.next) && !table.Widens(i.current, i.next), SkipChanges: isRevert, Writes: int(i.stream.Records),
		Breach: func(id int64, isPresent bool, misfit *table.Misfit) {
			place := "in record"
			if isPresent {
				place = "at offset"
			}
			if len(i.breaches) < api.MaxNamedCells {
				i.breaches = append(i.breaches, fmt.Sprintf("%s %d, %s", place, id, misfit.Private()))
			}
		},
	})
}

// Audit holds the table, as it would be after the commit, to the checks that are about all of it. Call it once, after the last record.
func (i *Inspection) Audit(ctx context.Context, f *catalog.Feed) error {
	if i.audit == nil || (i.stream.Records == 0 && i.NewSchema() == nil) {
		return nil
	}
	var stopped error
	next, isOvertaken := api.Offset(0), false
	// If maintenance overtakes the view, another goes on from there.
	err := i.store.ReadFrom(ctx, f.Identity, f, func(v *view.View) error {
		if v.Head.Commit != i.head {
			isOvertaken = true
			return nil
		}
		return v.Winners(ctx, next, v.Head.Offset, func(r *api.Record) bool {
			next, stopped = r.Offset+1, i.audit.Present(r, int64(r.Offset))
			return stopped == nil
		})
	})
	if err != nil || stopped != nil {
		return cmp.Or(err, asRefusal(stopped))
	}
	if isOvertaken {
		return retry.ErrRetry
	}
	rows := i.audit.Finish()
	i.audit = nil
	if len(i.breaches) > 0 {
		return refuse(api.ErrInvalidRecord, "stream %d breaks the checks of feed %q: %s", i.stream.Number, f.Name, strings.Join(i.breaches, "; "))
	}
	// A feed can be given its checks before its first rows.
	if err := i.schema.CheckRows(rows); err != nil && (rows > 0 || i.stream.Records > 0) {
		return refuse(api.ErrInvalidRecord, "stream %d breaks the checks of feed %q: %v", i.stream.Number, f.Name, err)
	}
	return nil
}

func asRefusal(err error) error {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return &catalog.Refusal{Code: problem.Code, Detail: problem.Detail}
	}
	return err
}
