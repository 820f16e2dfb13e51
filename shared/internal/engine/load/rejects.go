package load

import (
	"cmp"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// A RejectWriter takes the rows that a load leaves out. Each call is given the columns that are known so far.
type RejectWriter interface {
	Add(columns []string, reject Reject) error
	// Finish follows the last row, before anything is published. If it fails, nothing is.
	Finish(columns []string) error
}

// Reject is a bad row. It is good until the next.
type Reject struct {
	Line    int
	Row     []byte // a JSON object
	Misfits []*table.Misfit
}

// reject notes a bad row. Unless the job takes rejects, that refuses the file once all of it has been read.
func (l *loader) reject(r Reject) error {
	for _, misfit := range r.Misfits {
		l.bad.addMisfit(r.Line, misfit)
	}
	if l.job.Rejects == nil {
		return nil
	}
	l.result.Rejected++
	return l.job.Rejects.Add(l.reader.mapper.columns, r)
}

// rejectKey notes a row whose key cannot be read. A snapshot cannot do without it, since it would delete that key.
func (l *loader) rejectKey(line int, misfit *table.Misfit) error {
	l.lacksKeys = l.lacksKeys || l.job.Snapshot
	return l.reject(Reject{Line: line, Row: l.reader.mapper.object, Misfits: []*table.Misfit{misfit}})
}

// isDoomed reports whether the file is already certain to be refused for its bad rows.
func (l *loader) isDoomed() bool { return l.bad.count > 0 && (l.job.Rejects == nil || l.lacksKeys) }

// judgeBadRows refuses the file if it has more bad rows than it may.
func (l *loader) judgeBadRows() error {
	if l.job.Rejects == nil {
		return l.bad.refusal("cell")
	}
	if err := l.job.Rejects.Finish(l.reader.mapper.columns); err != nil {
		return err
	}
	switch limit := cmp.Or(l.job.MaxRejected, "1%"); {
	case l.lacksKeys:
		return l.bad.refusalSaying("the key of some row cannot be read, so nothing tells which row of the table to keep")
	case limit.Exceeded(l.result.Rejected, l.result.Rows):
		return l.bad.refusalSaying(fmt.Sprintf("%s of %d would be rejected, which is more than the %s of --max-rejected",
			tablefile.Counted(l.result.Rejected, "row"), l.result.Rows, limit))
	}
	return nil
}
