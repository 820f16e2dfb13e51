package load

import (
	"cmp"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// guard refuses a snapshot that deletes or changes more keys than the job allows.
func (j Job) guard(c Changes, held int64) error {
	maxDeleted := cmp.Or(j.MaxDeleted, "50%")
	switch {
	case j.Force:
	case maxDeleted.Exceeded(c.Deleted, held):
		return tablefile.Errorf(0, "the file would delete %d of the feed's %d keys, which is more than the %s of --max-deleted (and add %d, change %d): "+
			"if it is really the whole table, load it with --force", c.Deleted, held, maxDeleted, c.Added, c.Changed)
	case j.MaxChanged.Exceeded(c.Changed, held):
		return tablefile.Errorf(0, "the file would change %d of the feed's %d keys, which is more than the %s of --max-changed (and add %d, delete %d): "+
			"if that is right, load it with --force", c.Changed, held, j.MaxChanged, c.Added, c.Deleted)
	}
	return nil
}

// snapshotNotes remarks on a snapshot that may pass its guards and still be wrong.
func snapshotNotes(c Changes, reader *Reader) []string {
	const fewestForAPattern = 100
	var notes []string
	if c.Deleted > 0 && reader.mayBeCutShort() {
		notes = append(notes, "the file lacks "+tablefile.Counted(c.Deleted, "key")+" and has no final line end: check that it was not cut short")
	}
	if c.Changed >= fewestForAPattern && c.Unchanged == 0 {
		notes = append(notes, "every row differs from the feed's: `sealfeed diff --summary` shows in which columns, "+
			"and --ignore leaves out one that changes in each file")
	}
	return notes
}
