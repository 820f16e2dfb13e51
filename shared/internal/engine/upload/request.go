package upload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// request is an [api.LoadRequest] that has been checked.
type request struct {
	api.LoadRequest
	rules        api.Import
	declarations []load.Declaration
	header       tablefile.Row // with no names if the rows bring no columns
}

func parseRequest(given api.LoadRequest) (r request, err error) {
	r = request{LoadRequest: given, rules: api.Import{
		Key: strings.Join(given.Key, ","), Version: given.Version, MaxDeleted: given.MaxDeleted, MaxChanged: given.MaxChanged,
		Ignore: api.NewStringList(given.Ignore...), Rename: api.NewStringList(given.Rename...),
	}}
	whole := r.rules
	whole.Key, whole.Reading.NDJSON = cmp.Or(whole.Key, "the saved key"), r.over(api.Reading{})
	encoded, _ := json.Marshal(given) // It has been decoded from JSON.
	switch {
	case len(encoded) > api.MaxSchemaBytes:
		return r, api.ErrTooLarge.Withf("the request has %d bytes as JSON; the limit is %d", len(encoded), api.MaxSchemaBytes)
	case len(given.DeletedWhen) > 0 && !given.Changes:
		return r, api.ErrInvalidRequest.Withf("deleted_when goes with changes")
	case given.Changes && given.ResetRules:
		return r, api.ErrInvalidRequest.Withf("changes uses the saved rules, so it does not go with reset_rules")
	case given.MaxRejected != "" && !given.Rejects:
		return r, api.ErrInvalidRequest.Withf("max_rejected goes with rejects")
	case slices.ContainsFunc(given.DeletedWhen, func(rule string) bool { return strings.Index(rule, "=") < 1 }):
		return r, api.ErrInvalidRequest.Withf("each of deleted_when is COL=VALUE")
	}
	seal := api.SealRequest{Message: given.Message, AsOf: given.AsOf}
	if err := cmp.Or(whole.Check(), given.MaxRejected.Check(), ingest.CheckSealRequest(seal)); err != nil {
		return r, err
	}
	if err := r.parseTypes(); err != nil {
		return r, api.ErrInvalidRequest.Withf("%v", err)
	}
	return r, nil
}

func (r *request) parseTypes() error {
	for _, text := range r.Types {
		declaration, err := load.ParseDeclaration(text)
		if err != nil {
			return err
		}
		r.declarations = append(r.declarations, declaration)
	}
	for _, column := range r.Columns {
		t, err := table.ParseType(cmp.Or(column.Type, api.TypeUndecided))
		if err != nil {
			return err
		}
		r.header.Names, r.header.Types = append(r.header.Names, column.Name), append(r.header.Types, t)
	}
	return nil
}

// over lays the request's reading options over the saved ones. The rows count as NDJSON.
func (r *request) over(saved api.Reading) api.Reading {
	if r.DecimalComma || r.ThousandsComma {
		saved.DecimalComma, saved.ThousandsComma = r.DecimalComma, r.ThousandsComma
	}
	saved.DateFormat = load.WithDateFormats(saved.DateFormat, r.DateFormat)
	return saved
}

// stage does all of an upload's load but its seal.
func (l *Loader) stage(ctx context.Context, target load.RuleKeeper, s *catalog.Stream) (catalog.Import, error) {
	r, err := parseRequest(s.Upload.Request)
	if err != nil {
		return catalog.Import{}, err
	}
	plan, err := r.prepare(ctx, target)
	if err != nil {
		return catalog.Import{}, err
	}
	var rejects rejectList
	job := r.job(plan)
	if r.Rejects {
		job.Rejects = &rejects
	}
	result, seal, err := plan.Stage(ctx, target, l.rowsOf(s, r.header), job)
	if err != nil {
		return catalog.Import{}, err
	}
	staged := catalog.Import{Stream: result.Stream, SealRequest: seal, Result: &api.LoadResult{
		Rows: result.Rows, Records: result.Records, Stream: result.Stream, Suppressed: result.Suppressed, Rejected: result.Rejected,
		LoadChanges: api.LoadChanges(*result.Changes), Rejects: rejects.groups, Skipped: result.Skipped,
	}}
	if seal.Schema != nil && !r.DryRun { // The seal does not go through the API, which would ask this.
		_, err = l.Schemas.Propose(ctx, s.Feed.Name, *seal.Schema, api.Source{}, s.Upload.MayAdmin)
	}
	if err != nil {
		telemetry.Ignore(ctx, telemetry.Cleanup, load.Abort(ctx, target, result.Stream)) // Failing that, its TTL ends it.
	}
	return staged, err
}

func (r *request) prepare(ctx context.Context, target load.RuleKeeper) (*load.Plan, error) {
	feed, err := target.Feed(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := load.SchemaOf(ctx, target, feed)
	if err != nil {
		return nil, err
	}
	plan, err := load.Prepare(feed, schema, load.Given{Import: r.rules, Reset: r.ResetRules, Changes: r.Changes})
	if errors.Is(err, load.ErrNeedsKey) {
		return nil, api.ErrInvalidRequest.Withf("the first load of a feed needs a key, to name the column that identifies a row")
	} else if err != nil {
		return nil, api.ErrInvalidRequest.Withf("%v", err)
	}
	return plan, nil
}

func (r *request) job(plan *load.Plan) load.Job {
	job := plan.Job
	job.Reading = func(tablefile.Format) api.Reading { return r.over(plan.Readings().NDJSON) }
	job.AcceptColumns, job.Force, job.AllowEmpty = r.AcceptColumns || r.ResetRules, r.Force, r.Force || r.Changes
	job.Types, job.DeletedWhen, job.LastRowIsData = r.declarations, r.DeletedWhen, r.LastRowIsData
	job.DryRun, job.Hold, job.MaxRejected = r.DryRun, r.Hold, r.MaxRejected
	job.Message, job.TTL = cmp.Or(r.Message, "Load rows"), StreamTTL
	job.AsOf, job.AsOfName = r.AsOf, false // Rows have no name.
	return job
}

// rejectList keeps the numbers of the rows that are left out. The client has the rows themselves.
type rejectList struct {
	groups []api.RejectedRows
	count  int
}

func (l *rejectList) Add(_ []string, reject load.Reject) error {
	const mostCauses = 200
	cause := reject.Misfits[0].Private()
	i := slices.IndexFunc(l.groups, func(group api.RejectedRows) bool { return group.Cause == cause })
	if i < 0 {
		i, l.groups = len(l.groups), append(l.groups, api.RejectedRows{Cause: cause})
	}
	if l.count++; l.count > api.MaxRejects || i >= mostCauses {
		return tablefile.Errorf(0, "more than %d rows are bad, or they have more than %d causes, which is too many to list: "+
			"load them with `sealfeed load --rejects`", api.MaxRejects, mostCauses)
	}
	l.groups[i].Lines = append(l.groups[i].Lines, reject.Line)
	return nil
}

func (l *rejectList) Finish([]string) error { return nil }
