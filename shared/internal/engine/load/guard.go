package load

import (
	"bytes"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// signs is what a comparison has seen that makes a file suspicious, though every row of it is sound.
type signs struct {
	Changes
	held        int64 // keys that the table has
	rejected    int64
	older       int64 // rows that would replace present ones of a later version
	firstOlder  int   // the line of one
	lostLineEnd bool  // the file has no final line end, though the last one had
	lastDiffers bool  // its last row is not the table's
}

// fewestForAPattern is the size above which it is no chance if every row of a table changes.
const fewestForAPattern = 100

// guard refuses a suspicious file, unless the job forces it.
func (j Job) guard(s signs) error {
	const forceCure = "if that is right, load it with --force"
	changesAll := s.held > fewestForAPattern && s.Changed > 0 && s.Changed+s.Deleted+s.rejected >= s.held
	switch {
	case j.Force:
	case s.lostLineEnd && (s.lastDiffers || (j.Snapshot && s.Deleted > 0)):
		return tablefile.Refuse(api.RefusedCutShort, 0, "the file has no final line end, though the last one had, and it would %s: "+
			"if it was cut short, fetch it again; if it is whole, load it with --force", s.whatTheEndDoes())
	case j.deletesTooMany(s):
		limit := "the " + string(j.MaxDeleted)
		if j.MaxDeleted == "" {
			limit = fmt.Sprint("the default of ", api.DefaultMaxDeleted(s.held))
		}
		return tablefile.Refuse(api.RefusedMaxDeleted, 0,
			"the file would delete %d of the feed's %d keys, which is more than %s of --max-deleted "+
				"(and add %d, change %d): if it is really the whole table, load it with --force", s.Deleted, s.held, limit, s.Added, s.Changed)
	case j.MaxChanged.Exceeded(s.Changed, s.held):
		return tablefile.Refuse(api.RefusedMaxChanged, 0, "the file would change %d of the feed's %d keys, which is more than the %s of "+
			"--max-changed (and add %d, delete %d): %s", s.Changed, s.held, j.MaxChanged, s.Added, s.Deleted, forceCure)
	case !j.Snapshot:
	case s.older > 0:
		return tablefile.Refuse(api.RefusedOlder, s.firstOlder, "the feed has a later version of this row, and of %d in all, so the file "+
			"may be an older dump: %s", s.older, forceCure)
	case changesAll && !j.AcceptColumns && j.MaxChanged != "100%":
		return tablefile.Refuse(api.RefusedAllChanged, 0, "the file would change every one of the %d rows that it shares with the feed: "+
			"--hold --force and `sealfeed review show --summary` tell in which columns, and --ignore leaves out one that differs in each file; "+
			"give --max-changed 100%% if that is usual, or --accept-columns or --force for this once", s.Changed)
	}
	return nil
}

func (j Job) deletesTooMany(s signs) bool {
	if j.MaxDeleted == "" {
		return s.Deleted > api.DefaultMaxDeleted(s.held)
	}
	return j.MaxDeleted.Exceeded(s.Deleted, s.held)
}

func (s signs) whatTheEndDoes() string {
	if s.Deleted > 0 {
		return "delete " + tablefile.Counted(s.Deleted, "key")
	}
	return "change its last row"
}

// isOlder reports whether a row's version is below that of the one that it would replace. A revert or a forced load leaves
// a record's version above the one in its cell, and then it is the cell that counts.
func isOlder(r, old *api.Record, versionColumn string) bool {
	if !r.HasVersion || r.Version >= old.Version {
		return false
	}
	if table.IsRow(old) {
		for label, cell := range table.Members(old.Value) {
			if !table.SameName(string(table.Text(label)), versionColumn) {
				continue
			}
			if version, ok := parseVersion(string(bytes.TrimSpace(table.Text(cell)))); ok {
				return r.Version < version
			}
		}
	}
	return true
}
