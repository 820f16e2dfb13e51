package load

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// smallTable is a size at which it costs nothing to look for duplicates twice.
const smallTable = 100_000

// findDuplicates finds the lines whose rows would break a check that is unique. That takes another reading of the table, so for
// a large one it is left to the server, which does it in any case, unless its verdict would come too late.
func (c *comparison) findDuplicates(ctx context.Context) error {
	isSealedNow := !c.job.DryRun && !c.job.Hold && !c.feed.Review && c.job.Rejects == nil
	if c.conformer == nil || !c.conformer.schema.HasUnique() || (isSealedNow && c.held+c.result.Rows > smallTable) {
		return nil
	}
	c.duplicates = make(map[int]*table.Misfit)
	audit := c.conformer.schema.NewAudit(table.AuditOptions{SkipChanges: true, Breach: func(line int64, isPresent bool, misfit *table.Misfit) {
		if !isPresent {
			c.duplicates[int(line)] = misfit
		}
	}})
	writes := 0
	err := c.eachUnsettled(ctx, func(r *row, old *api.Record) error {
		if writes++; !c.keepsVersion(r) {
			r.Version = max(r.Version, old.Version)
		}
		return audit.WriteCells(&r.Record, c.conformer.cellsOf(r, old, c.job.Changes && !r.replaces), int64(r.line))
	})
	if err == nil {
		err = c.deletions.each(func(r *api.Record) error { return audit.Write(r, 0) })
	}
	if err == nil && writes > 0 {
		err = winners(ctx, c.target, c.feed.Head)(func(r *api.Record) error { return audit.Present(r, 0) })
	}
	audit.Finish()
	if errors.Is(err, api.ErrTooLarge) {
		return tablefile.OnLine(0, err)
	}
	return err
}
