package upload

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// ErrSuperseded is the outcome for a snapshot that comes after a newer one has taken effect.
var ErrSuperseded = errors.New("superseded")

// place is what a snapshot follows.
type place struct {
	last    *catalog.Turn
	highest catalog.Rank // of the snapshots that have taken effect
}

// awaitTurn finishes the turn of the feed's last snapshot, in case its workers have died or are slow. A snapshot is compared with
// the table only after that, and gets the next turn only if no other has had one meanwhile. So it knows all that have taken
// effect before it, even those that made no commit.
func (t target) awaitTurn(ctx context.Context, mine catalog.Rank) (p place, err error) {
	if p.last, err = t.loader.Catalog.Turn(ctx, t.id.ID); err != nil || p.last == nil {
		return p, err
	}
	p.highest = p.last.Before
	_, done, err := t.publish(ctx, p.last.Import)
	switch _, isRefused := errors.AsType[*tablefile.Error](err); {
	case isRefused: // Its own worker reports that.
	case err != nil:
		return p, err
	case done && isAbove(p.last.Rank, p.highest):
		p.highest = p.last.Rank
	}
	// The load itself judges a file of an older date, since it lets one pass that was loaded before.
	if mine.Date == p.highest.Date && isAbove(p.highest, mine) {
		return p, ErrSuperseded
	}
	return p, nil
}

func isAbove(a, b catalog.Rank) bool {
	return cmp.Or(cmp.Compare(record.DateOf(a.Date), record.DateOf(b.Date)), cmp.Compare(a.Uploaded, b.Uploaded)) > 0
}
