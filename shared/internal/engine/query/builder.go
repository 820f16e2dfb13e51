package query

import (
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// pageBuilder collects the records of a page for as long as they fit.
type pageBuilder struct {
	records   []api.Record
	limit     int
	budget    wire.PageBudget
	noPayload bool
}

// newPageBuilder starts a page whose JSON has at most envelope bytes besides its records.
func newPageBuilder(q api.PageQuery, envelope int) *pageBuilder {
	return &pageBuilder{
		records: []api.Record{}, limit: wire.PageLimit(q.Limit), budget: wire.NewPageBudget(q.Limit,
			q.MaxBytes, envelope), noPayload: q.NoPayload,
	}
}

// add takes a record if it fits. The first always does.
func (b *pageBuilder) add(r *api.Record) bool {
	if b.noPayload {
		record.Describe(r, false)
	}
	if !b.budget.Take(wire.JSONSize(r)) {
		return false
	}
	b.records = append(b.records, *r)
	return true
}

// wants is how many more records, and bytes, it takes to fill the page and see one that does not fit.
func (b *pageBuilder) wants() (records int, bytes int64) {
	entries, left := b.budget.Left()
	if b.noPayload {
		return entries + 1, 0
	}
	return entries + 1, int64(max(left, 1))
}

// dropCommit takes a commit's records off the end again, unless they are all that there is.
func (b *pageBuilder) dropCommit(commit api.CommitNum) (dropped bool) {
	if len(b.records) == 0 || b.records[0].Commit == commit {
		return false
	}
	for b.records[len(b.records)-1].Commit == commit {
		b.records = b.records[:len(b.records)-1]
	}
	return true
}
