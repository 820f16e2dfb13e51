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
	room      int // bytes of JSON that are left
	noPayload bool
}

// newPageBuilder starts a page whose JSON has at most envelope bytes besides its records.
func newPageBuilder(q api.PageQuery, envelope int) *pageBuilder {
	room := api.MaxPageBytes
	if q.MaxBytes > 0 {
		room = min(room, q.MaxBytes)
	}
	return &pageBuilder{records: []api.Record{}, limit: pageLimit(q.Limit), room: room - envelope, noPayload: q.NoPayload}
}

// add takes a record if it fits. The first always does.
func (s *pageBuilder) add(r *api.Record) bool {
	if len(s.records) == s.limit {
		return false
	}
	if s.noPayload {
		record.Describe(r, false)
	}
	size := wire.JSONSize(r) + len(",")
	if size > s.room && len(s.records) > 0 {
		return false
	}
	s.records, s.room = append(s.records, *r), s.room-size
	return true
}

// wants is how many more records, and bytes, it takes to fill the page and see one that does not fit.
func (s *pageBuilder) wants() (records int, bytes int64) {
	if records = s.limit - len(s.records) + 1; s.noPayload {
		return records, 0
	}
	return records, int64(max(s.room, 1))
}

// dropCommit takes a commit's records off the end again, unless they are all that there is.
func (s *pageBuilder) dropCommit(commit api.CommitNum) (dropped bool) {
	if len(s.records) == 0 || s.records[0].Commit == commit {
		return false
	}
	for s.records[len(s.records)-1].Commit == commit {
		s.records = s.records[:len(s.records)-1]
	}
	return true
}
