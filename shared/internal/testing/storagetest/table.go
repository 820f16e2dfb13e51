package storagetest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

type (
	attrs = []storage.Attr
	conds = []storage.Cond
)

// partition is the part of the table that one test has to itself.
type partition struct {
	*testing.T
	table storage.Table
}

// RunTable checks an empty table.
func RunTable(t *testing.T, table storage.Table) {
	for _, c := range []struct {
		name string
		test func(partition)
	}{
		{"values", tableValues},
		{"updates", tableUpdates},
		{"conditions", tableConditions},
		{"transactions", tableTransactions},
		{"query bounds", tableBounds},
		{"query pages", tablePages},
		{"limits", tableLimits},
		{"growth past the limit", tableGrowth},
		{"racing conditions", raceConditions},
		{"racing appends", raceAppends},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(partition{t, table}) })
	}
}

func (p partition) key(sort string) storage.Key { return storage.Key{Partition: p.Name(), Sort: sort} }

func (p partition) put(sort string, set ...storage.Attr) {
	p.Helper()
	must(p.T, p.write(storage.Write{Op: storage.Put, Key: p.key(sort), Set: set}))
}

func (p partition) write(w storage.Write) error {
	_, err := p.table.Write(p.Context(), w)
	return err
}

// want checks a stored item against attributes in name order.
func (p partition) want(sort string, want ...storage.Attr) {
	p.Helper()
	item, err := p.table.Get(p.Context(), p.key(sort))
	must(p.T, err)
	wantEqual(p.T, "item "+sort, sorted(item), storage.Item{Key: p.key(sort), Attrs: want})
}

func (p partition) wantNone(sort string) {
	p.Helper()
	_, err := p.table.Get(p.Context(), p.key(sort))
	wantError(p.T, "item "+sort, err, storage.ErrNotFound)
}

// pages follows a query to its end, and returns the sort keys of each page.
func (p partition) pages(q storage.Query) (pages [][]string) {
	p.Helper()
	q.Partition = p.Name()
	for range 100 {
		page, err := p.table.Query(p.Context(), q)
		must(p.T, err)
		var keys []string
		for _, item := range page.Items {
			keys = append(keys, item.Sort)
		}
		pages = append(pages, keys)
		if q.After = page.Next; q.After == "" {
			return pages
		}
	}
	p.Fatal("the query does not end")
	return nil
}

func sorted(item storage.Item) storage.Item {
	slices.SortFunc(item.Attrs, func(a, b storage.Attr) int { return strings.Compare(a.Name, b.Name) })
	return item
}

func tableValues(p partition) {
	values := func() attrs {
		return attrs{
			storage.Bytes("bytes", []byte{0, 0xff, '\n'}), storage.Bytes("empty.bytes",
				nil), storage.List("empty.list"), storage.Text("empty.text", ""),
			storage.List("list", "b", "", "a", "b"), storage.Int("max", math.MaxInt64), storage.Int("min", math.MinInt64),
			storage.Text("status", "é\x00<\"世>"), storage.Int("zero", 0),
		}
	}
	p.wantNone("a")
	given := values()
	p.put("a", given...)
	clear(given[0].Bytes)
	got, err := p.table.Get(p.Context(), p.key("a"))
	must(p.T, err)
	clear(got.Attr("list").List)
	p.want("a", values()...)

	must(p.T, p.write(storage.Write{Op: storage.Update, Key: p.key("b"), Set: values()}))
	p.want("b", values()...)
	p.put("a")
	p.want("a")
	for range 2 {
		must(p.T, p.write(storage.Write{Op: storage.Delete, Key: p.key("a")}))
		p.wantNone("a")
	}
}

func tableUpdates(p partition) {
	for _, step := range []struct{ set, add, want attrs }{
		{nil, attrs{storage.Int("n", 5), storage.List("l", "x")}, attrs{storage.List("l", "x"), storage.Int("n", 5)}},
		{attrs{storage.Text("s", "a")}, attrs{storage.Int("n", -7), storage.List("l", "y", "x")},
			attrs{storage.List("l", "x", "y", "x"), storage.Int("n", -2), storage.Text("s", "a")}},
		{attrs{storage.Int("s", 1), storage.List("l")}, nil, attrs{storage.List("l"), storage.Int("n", -2), storage.Int("s", 1)}},
	} {
		got, err := p.table.Write(p.Context(), storage.Write{Op: storage.Update, Key: p.key("a"), Set: step.set, Add: step.add})
		must(p.T, err)
		wantEqual(p.T, "updated item", sorted(got), storage.Item{Key: p.key("a"), Attrs: step.want})
		p.want("a", step.want...)
	}
}

func tableConditions(p partition) {
	stored := attrs{storage.List("l", "ab", "cd"), storage.Int("n", 10), storage.Text("s", "open")}
	for _, c := range []struct {
		conds          conds
		onItem, onNone bool
	}{
		{conds{storage.Absent()}, false, true},
		{conds{storage.Exists()}, true, false},
		{conds{storage.Is(storage.Int("n", 10))}, true, false},
		{conds{storage.Is(storage.Text("n", "10"))}, false, false},
		{conds{storage.Is(storage.Text("s", "open"))}, true, false},
		{conds{storage.Is(storage.Text("s", "shut"))}, false, false},
		{conds{storage.Is(storage.Int("missing", 0))}, false, false},
		{conds{storage.AtMost("n", 10), storage.Exists()}, true, false},
		{conds{storage.AtMost("n", 9)}, false, false},
		{conds{storage.AtMost("n", 11)}, true, false},
		{conds{storage.AtMost("missing", 1)}, false, false},
		{conds{storage.Lacks("l", "cd")}, false, true},
		{conds{storage.Lacks("l", "c"), storage.Lacks("missing", "c")}, true, true},
		{conds{storage.Lacks("l", "c"), storage.AtMost("n", 9)}, false, false},
	} {
		for _, w := range []storage.Write{{Op: storage.Put}, {Op: storage.Update, Set: attrs{storage.Int("n", 0)}}, {Op: storage.Delete}} {
			w.Key, w.If = p.key("a"), c.conds
			p.put("a", stored...)
			p.wantOutcome(w, c.onItem, &storage.Item{Key: w.Key, Attrs: stored})
			must(p.T, p.write(storage.Write{Op: storage.Delete, Key: w.Key}))
			p.wantOutcome(w, c.onNone, nil)
		}
	}
}

func (p partition) wantOutcome(w storage.Write, holds bool, before *storage.Item) {
	p.Helper()
	err := p.write(w)
	refusal, refused := errors.AsType[*storage.ConditionError](err)
	switch {
	case holds && err == nil:
	case holds || !refused:
		p.Errorf("write %v on %v: got %v, though holding is %t", w, before, err, holds)
	case before == nil:
		wantEqual(p.T, "tested item", refusal.Item, nil)
		p.wantNone(w.Key.Sort)
	case refusal.Item == nil:
		p.Errorf("write %v was refused without the item", w)
	default:
		wantEqual(p.T, "tested item", sorted(*refusal.Item), *before)
		p.want(w.Key.Sort, before.Attrs...)
	}
}

func tableTransactions(p partition) {
	for _, sort := range []string{"updated", "deleted", "checked"} {
		p.put(sort, storage.Int("n", 1))
	}
	writes := []storage.Write{
		{Op: storage.Put, Key: p.key("made"), Set: attrs{storage.Int("n", 7)}, If: conds{storage.Absent()}},
		{Op: storage.Update, Key: p.key("updated"), Add: attrs{storage.Int("n", 1), storage.List("l", "x")}},
		{Op: storage.Delete, Key: p.key("deleted")},
		{Op: storage.Check, Key: p.key("checked"), If: conds{storage.AtMost("n", 0)}},
		{Op: storage.Check, Key: p.key("other"), If: conds{storage.Exists()}},
	}
	refusal, _ := errors.AsType[*storage.ConditionError](p.table.Transact(p.Context(), writes))
	tested := storage.Item{Key: p.key("checked"), Attrs: attrs{storage.Int("n", 1)}}
	wantEqual(p.T, "refusal", refusal, &storage.ConditionError{Index: 3, Item: &tested})
	for _, op := range []storage.Op{storage.Put, storage.Update, storage.Delete} {
		w := storage.Write{Op: op, Key: tested.Key, If: conds{storage.AtMost("n", 0)}}
		if op != storage.Delete {
			w.Set = attrs{storage.Int("n", 9)}
		}
		refusal, _ := errors.AsType[*storage.ConditionError](p.table.Transact(p.Context(), []storage.Write{writes[0], w}))
		wantEqual(p.T, "refusal", refusal, &storage.ConditionError{Index: 1, Item: &tested})
	}
	p.wantNone("made")
	p.want("updated", storage.Int("n", 1))
	p.want("deleted", storage.Int("n", 1))

	writes[3].If, writes[4].If = conds{storage.AtMost("n", 1)}, conds{storage.Absent()}
	must(p.T, p.table.Transact(p.Context(), writes))
	p.want("made", storage.Int("n", 7))
	p.want("updated", storage.List("l", "x"), storage.Int("n", 2))
	p.wantNone("deleted")
	p.want("checked", storage.Int("n", 1))
	p.wantNone("other")
}

func tableBounds(p partition) {
	keys := []string{"B", "a", "a#1", "b", "c", "é"}
	for _, sort := range slices.Backward(keys) {
		p.put(sort)
	}
	// Joined without care, this key would fall among the others.
	must(p.T, p.write(storage.Write{Op: storage.Put, Key: storage.Key{Partition: p.Name() + "a", Sort: "x"}}))
	for _, c := range []struct {
		q    storage.Query
		want []string
	}{
		{storage.Query{}, keys},
		{storage.Query{From: "a#1"}, keys[2:]},
		{storage.Query{To: "b"}, keys[:4]},
		{storage.Query{From: "a", To: "b"}, keys[1:4]},
		{storage.Query{From: "a!", To: "bb"}, keys[2:4]},
		{storage.Query{From: "b", To: "b"}, keys[3:4]},
		{storage.Query{From: "c", To: "b"}, nil},
		{storage.Query{From: "a", After: "a"}, keys[2:]},
		{storage.Query{From: "b", After: "a"}, keys[3:]},
		{storage.Query{After: "aa"}, keys[3:]},
		{storage.Query{To: "b", After: "b"}, nil},
	} {
		for _, c.q.Limit = range []int{0, 1, 2} {
			pages := p.pages(c.q)
			if got := slices.Concat(pages...); !slices.Equal(got, c.want) || c.q.Limit > 0 && len(pages[0]) > c.q.Limit {
				p.Errorf("query %+v gave pages %q, want %q in all", c.q, pages, c.want)
			}
		}
	}
}

func tablePages(p partition) {
	keys := numbered("", 8)
	for _, sort := range keys {
		p.put(sort, filler("f", 200<<10))
	}
	pages := p.pages(storage.Query{})
	wantEqual(p.T, "keys", slices.Concat(pages...), keys)
	if n := len(pages[0]); n > 6 {
		p.Errorf("a page has %d items of 200 KB", n)
	}
}

func filler(name string, size int) storage.Attr { return storage.Text(name, strings.Repeat("x", size)) }

func tableLimits(p partition) {
	a, one := p.key("a"), attrs{storage.Int("n", 1)}
	long := strings.Repeat("k", storage.MaxPartitionBytes+1)
	for name, w := range map[string]storage.Write{
		"no partition key":   {Op: storage.Put, Key: storage.Key{Sort: "a"}},
		"no sort key":        {Op: storage.Put, Key: p.key("")},
		"long partition key": {Op: storage.Put, Key: storage.Key{Partition: long, Sort: "a"}},
		"long sort key":      {Op: storage.Put, Key: p.key(long[:storage.MaxSortBytes+1])},
		"key not UTF-8":      {Op: storage.Put, Key: p.key("\xff")},
		"text not UTF-8":     {Op: storage.Put, Key: a, Set: attrs{storage.List("l", "\xff")}},
		"large item":         {Op: storage.Put, Key: a, Set: attrs{filler("f", storage.MaxItemBytes)}},
		"a key's name":       {Op: storage.Put, Key: a, Set: attrs{storage.Text("sk", "b")}},
		"set and added":      {Op: storage.Update, Key: a, Set: one, Add: one},
		"added text":         {Op: storage.Update, Key: a, Add: attrs{storage.Text("s", "x")}},
		"empty update":       {Op: storage.Update, Key: a},
		"put that adds":      {Op: storage.Put, Key: a, Add: one},
		"check of nothing":   {Op: storage.Check, Key: a},
		"is of a list":       {Op: storage.Delete, Key: a, If: conds{storage.Is(storage.List("l"))}},
		"no operation":       {Key: a},
	} {
		wantError(p.T, name, p.write(w), storage.ErrLimit)
		wantError(p.T, name+" in a transaction", p.table.Transact(p.Context(), []storage.Write{w}), storage.ErrLimit)
	}
	puts := func(n int, set ...storage.Attr) (writes []storage.Write) {
		for _, sort := range numbered("", n) {
			writes = append(writes, storage.Write{Op: storage.Put, Key: p.key(sort), Set: set})
		}
		return writes
	}
	for name, writes := range map[string][]storage.Write{
		"no writes":      nil,
		"too many":       puts(storage.MaxTransactionItems + 1),
		"too large":      puts(14, filler("f", 300<<10)),
		"one item twice": append(puts(2), puts(1)...),
	} {
		wantError(p.T, name, p.table.Transact(p.Context(), writes), storage.ErrLimit)
	}
	wantEqual(p.T, "items after refusals", p.pages(storage.Query{}), [][]string{nil})

	must(p.T, p.table.Transact(p.Context(), puts(storage.MaxTransactionItems)))
	must(p.T, p.write(storage.Write{Op: storage.Put, Key: storage.Key{Partition: long[1:], Sort: long[:storage.MaxSortBytes]}}))
}

func tableGrowth(p partition) {
	p.put("a", filler("f", 250<<10))
	wantError(p.T, "update", p.write(storage.Write{Op: storage.Update, Key: p.key("a"), Set: attrs{filler("g", 250<<10)}}), storage.ErrLimit)
}

// raceConditions has contenders move a head from n to n+1, half of them in transactions.
func raceConditions(p partition) {
	p.put("head", storage.Int("n", 0))
	for n := range int64(10) {
		errs := race(8, func(i int) error {
			w := storage.Write{
				Op: storage.Update, Key: p.key("head"), If: conds{storage.Is(storage.Int("n", n))},
				Set: attrs{storage.Int("by", int64(i)), storage.Int("n", n+1)},
			}
			if i%2 == 0 {
				return p.write(w)
			}
			return p.table.Transact(p.Context(), []storage.Write{{Op: storage.Put, Key: p.key(fmt.Sprint(n, "-", i))}, w})
		})
		winner := slices.Index(errs, nil)
		if winner < 0 {
			p.Fatalf("nobody won: %v", errs)
		}
		p.want("head", storage.Int("by", int64(winner)), storage.Int("n", n+1))
		for i, err := range errs {
			if i == winner {
				continue
			}
			if _, refused := errors.AsType[*storage.ConditionError](err); !refused && !errors.Is(err, storage.ErrConflict) {
				p.Fatalf("contender %d won, and contender %d got %v", winner, i, err)
			}
			p.wantNone(fmt.Sprint(n, "-", i))
		}
	}
}

// raceAppends offers each element twice at once. One offer must win, and learn its own place.
func raceAppends(p partition) {
	elements := numbered("e", 24)
	places := make([]int64, 2*len(elements))
	must(p.T, errors.Join(race(len(places), func(i int) error {
		element := elements[i/2]
		item, err := p.table.Write(p.Context(), storage.Write{
			Op: storage.Update, Key: p.key("a"), Add: attrs{storage.List("l", element), storage.Int("n", 1)}, If: conds{storage.Lacks("l", element)},
		})
		if _, refused := errors.AsType[*storage.ConditionError](err); refused {
			return nil
		}
		places[i] = item.Attr("n").Int
		return err
	})...))
	order := make([]string, len(elements))
	for i, element := range elements {
		first, second := places[2*i], places[2*i+1]
		if (first == 0) == (second == 0) {
			p.Fatalf("the two offers of %s got places %d and %d", element, first, second)
		}
		order[first+second-1] = element
	}
	p.want("a", storage.List("l", order...), storage.Int("n", int64(len(elements))))
}
