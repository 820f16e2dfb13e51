// Package scan gives a feed's rows as typed columns, in the order in which they are stored, so that each block is read once.
//
// A scan has three stages, and a file for each:
//
//  1. rows.go picks the rows, as a set of offsets.
//  2. survey.go finds their columns and types, unless a schema says what those are.
//  3. page.go turns rows into the columns that layout.go has chosen.
//
// A history is a scan of more rows, each of which also has an end: history.go picks those, and validity.go gives them times.
//
// On a large feed the first two take several requests. They save their work beside the feed's filters, from where any process
// goes on. What is saved is only a cache: if it is lost, it is worked out again.
package scan

import (
	"cmp"
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Options tunes a Scanner. A zero field takes its default.
type Options struct {
	StepKeys int // the most keys that one request looks at to pick rows
	StepRows int // the most rows that one request surveys
	EndsSpan int // how many offsets share one saved part of a history's ends
}

// Scanner answers scans. It is safe for concurrent use.
type Scanner struct {
	store   *view.Store
	blobs   storage.Blobs
	reader  *query.Reader
	options Options
}

// New makes a scanner.
func New(store *view.Store, ports storage.Ports, reader *query.Reader, options Options) *Scanner {
	options.StepKeys = cmp.Or(options.StepKeys, 5_000_000)
	options.StepRows = cmp.Or(options.StepRows, 1_000_000)
	options.EndsSpan = cmp.Or(options.EndsSpan, 1<<22)
	return &Scanner{store: store, blobs: ports.Blobs, reader: reader, options: options}
}

// Answer has one of three things.
type Answer struct {
	Page     *api.ScanPage
	Plan     *api.ScanPlan
	Progress *api.ScanProgress
}

// Request is one request of a scan.
type Request struct {
	api.ScanQuery
	After  string // where it goes on, if it is not the first
	Parts  int    // if not 0, answer with a plan of at most so many parts
	Buffer []byte // memory for a page
}

// Scan returns a page, or a plan, or how far it has come towards either.
func (s *Scanner) Scan(ctx context.Context, feed string, req Request) (Answer, error) {
	return view.Query(ctx, s.store, feed, func(v *view.View) (Answer, error) {
		j := job{Scanner: s, view: v, Request: req}
		return j.run(ctx)
	})
}

// job is the work of one request.
type job struct {
	*Scanner
	Request
	view *view.View

	place   place
	schema  *table.Schema
	rows    *view.OffsetSet
	ends    *ends   // of the rows of a history
	mixed   bool    // some rows of a history may not fit its schema
	survey  *survey // nil if the schema is enough
	unsaved bool    // this request has made the survey
}

func (j *job) run(ctx context.Context) (Answer, error) {
	overrides, err := parseTypes(j.Types)
	if err != nil {
		return Answer{}, err
	}
	if err := j.start(ctx); err != nil {
		return Answer{}, err
	}
	ready, err := j.pickRows(ctx)
	if ready && err == nil && j.needsSurvey(overrides) {
		ready, err = j.surveyRows(ctx)
	}
	if err != nil {
		return Answer{}, err
	}
	if !ready {
		j.save(ctx)
		return Answer{Progress: &api.ScanProgress{Next: j.place.token(j.view)}}, nil
	}
	columns, err := j.layOut(overrides)
	if err != nil {
		return Answer{}, err
	}
	if j.Parts > 0 {
		j.save(ctx)
		return Answer{Plan: j.plan(columns)}, nil
	}
	page, err := j.page(ctx, columns)
	if err == nil && page.Next != "" {
		j.save(ctx)
	}
	return Answer{Page: &page}, err
}

// save keeps the stages that are complete for the later requests.
func (j *job) save(ctx context.Context) {
	if j.rows != nil && j.Mode != api.Raw {
		j.store.SaveFilter(ctx, j.rowsName(), j.rows)
	}
	if j.rows != nil && j.ends != nil {
		j.ends.save(ctx, j.store, j.rowsName())
	}
	if j.unsaved {
		j.saveFinishedSurvey(ctx)
	}
}

// plan splits what is left of the scan into parts with equal numbers of rows.
func (j *job) plan(columns []column) *api.ScanPlan {
	first := j.rows.CountBefore(j.place.next)
	count := j.rows.CountBefore(j.place.stop) - first
	plan := &api.ScanPlan{Commit: j.place.span.HiCommit, Rows: count}
	if j.schema != nil {
		plan.Schema = j.schema.Version
	}
	for _, c := range columns {
		plan.Columns = append(plan.Columns, api.ScanColumn{Name: c.name, Type: c.typ.Name()})
	}
	part, parts := j.place, min(int64(j.Parts), count)
	for i := int64(1); i < parts; i++ {
		part.stop = j.rows.Nth(first + count*i/parts)
		plan.Parts = append(plan.Parts, part.token(j.view))
		part.next = part.stop
	}
	part.stop = j.place.stop
	plan.Parts = append(plan.Parts, part.token(j.view))
	return plan
}
