package load

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// reportRefusal tells the server if err refuses the file, so that the feed's status shows it. That is only a service: the
// refusal stands whether or not the server hears of it.
func reportRefusal(ctx context.Context, target Target, err error) {
	fault, isRefusal := errors.AsType[*tablefile.Error](err)
	if !isRefusal {
		return
	}
	refusal := api.LoadRefusal{Cause: cmp.Or(fault.Kind, api.RefusedFile), Line: fault.Line, Counts: fault.Counts}
	for _, cell := range fault.Cells {
		refusal.Cells = append(refusal.Cells, api.RefusedCell{Line: cell.Line, Column: cell.Column, Check: cell.Check})
	}
	_ = target.Report(ctx, api.LoadReport{Refusal: &refusal})
}

// GateRefusal turns the [api.ErrInvalidRecord] of a seal, which has aborted the stream, into the refusal of its file.
func GateRefusal(ctx context.Context, target Target, seal api.SealRequest, err error) error {
	problem, _ := errors.AsType[*api.Error](err)
	cure := "--dry-run names the lines"
	if seal.IfHead == nil {
		cure = changesCure
	}
	refusal := tablefile.Refuse(api.RefusedChecks, 0, "%s; %s", problem.Detail, cure)
	if seal.Load != nil {
		reportRefusal(ctx, target, refusal)
	}
	return refusal
}

// report tells the server of a load that will seal no stream.
func (l *loader) report(ctx context.Context, err error) error {
	switch {
	case l.job.DryRun || l.seal.Load == nil:
	case err != nil:
		reportRefusal(ctx, l.target, err)
	case l.result.Stream == 0 && !l.result.IsPast:
		return l.target.Report(ctx, api.LoadReport{EndsLine: l.seal.Load.EndsLine})
	}
	return nil
}
