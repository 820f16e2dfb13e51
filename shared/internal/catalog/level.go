package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Most items are replaced whole, after they have been read, and so simply take the present level. Those of feeds and
// streams are updated in place, often by a process that read them long ago or never. Every such write is conditional
// on the item's state, so the state is stored with the level, as in "open/3". A release's writes then fail on an
// item of any other level. If that is earlier it migrates the item and writes again, and if it is later it gives up.

const attrFormat = "format"

// migrations has, for each level, the attributes that change in a feed's or a stream's item of the level before.
var migrations = map[format.Level]func(storage.Item) []storage.Attr{
	format.LevelSmallAppends: func(storage.Item) []storage.Attr { return nil },
	format.LevelSchemas: func(item storage.Item) []storage.Attr {
		return []storage.Attr{stateAt(stateOf(item), format.LevelSchemas)}
	},
}

func stateAt(state string, level format.Level) storage.Attr {
	return storage.Text(attrState, fmt.Sprintf("%s/%d", state, level))
}

func setState[S ~string](state S) storage.Attr { return stateAt(string(state), format.CurrentLevel) }

func inState[S ~string](state S) storage.Cond { return storage.Is(setState(state)) }

func stateOf(item storage.Item) string {
	state, _, _ := strings.Cut(item.Attr(attrState).Text, "/")
	return state
}

// checkLevel refuses an item that this release cannot read.
func checkLevel(item storage.Item) error {
	if err := format.Item.Check(item.Attr(attrFormat).Int); err != nil {
		return frame.Unreadable(itemName(item.Key), err)
	}
	return nil
}

// stamped gives a new item the present level.
func stamped(w storage.Write) storage.Write {
	if w.Op == storage.Put {
		w.Set = append(slices.Clip(w.Set), storage.Int(attrFormat, int64(format.CurrentLevel)))
	}
	return w
}

// errMigrated means that a write was refused only for its item's level, and may be sent again.
var errMigrated = errors.New("the item has been migrated")

// explainRefusal returns the error for a write whose conditions did not hold for an item, which is nil if there was none.
func (c *Catalog) explainRefusal(ctx context.Context, w storage.Write, item *storage.Item) error {
	if item == nil {
		return ErrConditionFailed
	}
	if err := checkLevel(*item); err != nil {
		return err
	}
	onState := slices.ContainsFunc(w.If, func(cond storage.Cond) bool { return cond.Attr.Name == attrState })
	if !onState || format.Level(item.Attr(attrFormat).Int) == format.CurrentLevel {
		return ErrConditionFailed
	}
	_, err := c.table.Write(ctx, migration(*item))
	if _, changed := errors.AsType[*storage.ConditionError](err); err != nil && !changed {
		return fmt.Errorf("migrate %s: %w", itemName(item.Key), err)
	}
	return errMigrated
}

// migration raises an item by one level. It is one conditional write, so it is safe to interrupt, repeat or race.
func migration(item storage.Item) storage.Write {
	next := format.Level(item.Attr(attrFormat).Int) + 1
	w := storage.Write{Op: storage.Update, Key: item.Key, Set: append(migrations[next](item), storage.Int(attrFormat, int64(next)))}
	for _, attr := range w.Set {
		if was := item.Attr(attr.Name); was.Kind != 0 {
			w.If = append(w.If, storage.Is(was))
		}
	}
	return w
}
