package rules

import (
	"math"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Change is what a write does to one item. Nil stands for no item.
type Change struct {
	Key      storage.Key
	Old, New *storage.Item
}

// Load returns the stored item, or nil if there is none.
type Load func(storage.Key) (*storage.Item, error)

// Plan works out what checked writes would do, without doing it. There is one change for each write
// but a Check. New items share no memory with the writes or the old items. A failed condition is a
// [*storage.ConditionError].
func Plan(writes []storage.Write, load Load) ([]Change, error) {
	changes, size := make([]Change, 0, len(writes)), 0
	for i, w := range writes {
		old, err := load(w.Key)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(w.If, func(cond storage.Cond) bool { return !holds(cond, old) }) {
			refusal := &storage.ConditionError{Index: i}
			if old != nil {
				refusal.Item = new(Clone(*old))
			}
			return nil, refusal
		}
		if w.Op == storage.Check {
			continue
		}
		change := Change{Key: w.Key, Old: old}
		if w.Op != storage.Delete {
			if change.New, err = apply(w, old); err != nil {
				return nil, err
			}
			size += change.New.Size()
		}
		changes = append(changes, change)
	}
	if err := checkTransactionSize(size); err != nil {
		return nil, err
	}
	return changes, nil
}

func holds(cond storage.Cond, item *storage.Item) bool {
	var have storage.Attr
	if item != nil {
		have = item.Attr(cond.Attr.Name)
	}
	switch want := cond.Attr; cond.Test {
	case storage.TestAbsent:
		return item == nil
	case storage.TestExists:
		return item != nil
	case storage.TestIs:
		return have.Kind == want.Kind && have.Int == want.Int && have.Text == want.Text
	case storage.TestAtMost:
		return have.Kind == storage.KindInt && have.Int <= want.Int
	case storage.TestLacks:
		return !slices.Contains(have.List, want.Text)
	}
	return false
}

func apply(w storage.Write, old *storage.Item) (*storage.Item, error) {
	item := storage.Item{Key: w.Key}
	if old != nil && w.Op == storage.Update {
		item = Clone(*old)
	}
	for _, attr := range w.Set {
		*slot(&item, attr) = cloneAttr(attr)
	}
	for _, attr := range w.Add {
		sum := slot(&item, attr)
		if sum.Kind != attr.Kind {
			return nil, limitf("attribute %q of item %q is of another kind than what is added", attr.Name, w.Key)
		}
		if attr.Int > 0 && sum.Int > math.MaxInt64-attr.Int || attr.Int < 0 && sum.Int < math.MinInt64-attr.Int {
			return nil, limitf("attribute %q of item %q would overflow", attr.Name, w.Key)
		}
		sum.Int += attr.Int
		sum.List = append(sum.List, attr.List...)
	}
	return &item, checkItemSize(w.Key, item.Size())
}

// slot finds the attribute of like's name, or adds an empty one of its kind, keeping name order.
func slot(item *storage.Item, like storage.Attr) *storage.Attr {
	i, found := slices.BinarySearchFunc(item.Attrs, like.Name, func(attr storage.Attr, name string) int {
		return strings.Compare(attr.Name, name)
	})
	if !found {
		item.Attrs = slices.Insert(item.Attrs, i, storage.Attr{Name: like.Name, Kind: like.Kind})
	}
	return &item.Attrs[i]
}

// Clone copies an item, so that neither copy can change the other.
func Clone(item storage.Item) storage.Item {
	item.Attrs = slices.Clone(item.Attrs)
	for i, attr := range item.Attrs {
		item.Attrs[i] = cloneAttr(attr)
	}
	return item
}

// cloneAttr also makes empty values nil, as every backend gives them.
func cloneAttr(attr storage.Attr) storage.Attr {
	attr.Bytes = append([]byte(nil), attr.Bytes...)
	attr.List = append([]string(nil), attr.List...)
	return attr
}

// Expiry returns an item's time to live in Unix seconds, or 0 if it is nil or has none.
func Expiry(item *storage.Item) int64 {
	if item == nil {
		return 0
	}
	return max(0, item.Attr(storage.ExpiresAttr).Int)
}
