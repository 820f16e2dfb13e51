package porttest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/internal/port"
)

type (
	attrs = []port.Attr
	conds = []port.Cond
)

// partition is the part of the table that one test has to itself.
type partition struct {
	*testing.T
	table port.Table
}

// RunTable checks an empty table.
func RunTable(t *testing.T, table port.Table) {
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

func (p partition) key(sort string) port.Key { return port.Key{Partition: p.Name(), Sort: sort} }

func (p partition) put(sort string, set ...port.Attr) {
	p.Helper()
	must(p.T, p.write(port.Write{Op: port.Put, Key: p.key(sort), Set: set}))
}

func (p partition) write(w port.Write) error {
	_, err := p.table.Write(p.Context(), w)
	return err
}

// want checks a stored item against attributes in name order.
func (p partition) want(sort string, want ...port.Attr) {
	p.Helper()
	item, err := p.table.Get(p.Context(), p.key(sort))
	must(p.T, err)
	wantEqual(p.T, "item "+sort, sorted(item), port.Item{Key: p.key(sort), Attrs: want})
}

func (p partition) wantNone(sort string) {
	p.Helper()
	_, err := p.table.Get(p.Context(), p.key(sort))
	wantError(p.T, "item "+sort, err, port.ErrNotFound)
}

// pages follows a query to its end, and gives the sort keys of each page.
func (p partition) pages(q port.Query) (pages [][]string) {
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

func sorted(item port.Item) port.Item {
	slices.SortFunc(item.Attrs, func(a, b port.Attr) int { return strings.Compare(a.Name, b.Name) })
	return item
}

func tableValues(p partition) {
	values := func() attrs {
		return attrs{
			port.Bytes("bytes", []byte{0, 0xff, '\n'}), port.Bytes("empty.bytes", nil), port.List("empty.list"), port.Text("empty.text", ""),
			port.List("list", "b", "", "a", "b"), port.Int("max", math.MaxInt64), port.Int("min", math.MinInt64),
			port.Text("status", "é\x00<\"世>"), port.Int("zero", 0),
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

	must(p.T, p.write(port.Write{Op: port.Update, Key: p.key("b"), Set: values()}))
	p.want("b", values()...)
	p.put("a")
	p.want("a")
	for range 2 {
		must(p.T, p.write(port.Write{Op: port.Delete, Key: p.key("a")}))
		p.wantNone("a")
	}
}

func tableUpdates(p partition) {
	for _, step := range []struct{ set, add, want attrs }{
		{nil, attrs{port.Int("n", 5), port.List("l", "x")}, attrs{port.List("l", "x"), port.Int("n", 5)}},
		{attrs{port.Text("s", "a")}, attrs{port.Int("n", -7), port.List("l", "y", "x")},
			attrs{port.List("l", "x", "y", "x"), port.Int("n", -2), port.Text("s", "a")}},
		{attrs{port.Int("s", 1), port.List("l")}, nil, attrs{port.List("l"), port.Int("n", -2), port.Int("s", 1)}},
	} {
		got, err := p.table.Write(p.Context(), port.Write{Op: port.Update, Key: p.key("a"), Set: step.set, Add: step.add})
		must(p.T, err)
		wantEqual(p.T, "updated item", sorted(got), port.Item{Key: p.key("a"), Attrs: step.want})
		p.want("a", step.want...)
	}
}

func tableConditions(p partition) {
	stored := attrs{port.List("l", "ab", "cd"), port.Int("n", 10), port.Text("s", "open")}
	for _, c := range []struct {
		conds          conds
		onItem, onNone bool
	}{
		{conds{port.Absent()}, false, true},
		{conds{port.Exists()}, true, false},
		{conds{port.Is(port.Int("n", 10))}, true, false},
		{conds{port.Is(port.Text("n", "10"))}, false, false},
		{conds{port.Is(port.Text("s", "open"))}, true, false},
		{conds{port.Is(port.Text("s", "shut"))}, false, false},
		{conds{port.Is(port.Int("missing", 0))}, false, false},
		{conds{port.AtMost("n", 10), port.AtLeast("n", 10)}, true, false},
		{conds{port.AtMost("n", 9)}, false, false},
		{conds{port.AtLeast("n", 9)}, true, false},
		{conds{port.AtLeast("n", 11)}, false, false},
		{conds{port.AtMost("missing", 1)}, false, false},
		{conds{port.AtLeast("missing", -1)}, false, false},
		{conds{port.Lacks("l", "cd")}, false, true},
		{conds{port.Lacks("l", "c"), port.Lacks("missing", "c")}, true, true},
		{conds{port.Lacks("l", "c"), port.AtLeast("n", 11)}, false, false},
	} {
		for _, w := range []port.Write{{Op: port.Put}, {Op: port.Update, Set: attrs{port.Int("n", 0)}}, {Op: port.Delete}} {
			w.Key, w.If = p.key("a"), c.conds
			p.put("a", stored...)
			p.wantOutcome(w, c.onItem, &port.Item{Key: w.Key, Attrs: stored})
			must(p.T, p.write(port.Write{Op: port.Delete, Key: w.Key}))
			p.wantOutcome(w, c.onNone, nil)
		}
	}
}

func (p partition) wantOutcome(w port.Write, holds bool, before *port.Item) {
	p.Helper()
	err := p.write(w)
	refusal, refused := errors.AsType[*port.ConditionError](err)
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
		p.put(sort, port.Int("n", 1))
	}
	writes := []port.Write{
		{Op: port.Put, Key: p.key("made"), Set: attrs{port.Int("n", 7)}, If: conds{port.Absent()}},
		{Op: port.Update, Key: p.key("updated"), Add: attrs{port.Int("n", 1), port.List("l", "x")}},
		{Op: port.Delete, Key: p.key("deleted")},
		{Op: port.Check, Key: p.key("checked"), If: conds{port.AtLeast("n", 2)}},
		{Op: port.Check, Key: p.key("other"), If: conds{port.Exists()}},
	}
	refusal, _ := errors.AsType[*port.ConditionError](p.table.Transact(p.Context(), writes))
	wantEqual(p.T, "refusal", refusal, &port.ConditionError{Index: 3})
	p.wantNone("made")
	p.want("updated", port.Int("n", 1))
	p.want("deleted", port.Int("n", 1))

	writes[3].If, writes[4].If = conds{port.AtLeast("n", 1)}, conds{port.Absent()}
	must(p.T, p.table.Transact(p.Context(), writes))
	p.want("made", port.Int("n", 7))
	p.want("updated", port.List("l", "x"), port.Int("n", 2))
	p.wantNone("deleted")
	p.want("checked", port.Int("n", 1))
	p.wantNone("other")
}

func tableBounds(p partition) {
	keys := []string{"B", "a", "a#1", "b", "c", "é"}
	for _, sort := range slices.Backward(keys) {
		p.put(sort)
	}
	// Joined without care, this key would fall among the others.
	must(p.T, p.write(port.Write{Op: port.Put, Key: port.Key{Partition: p.Name() + "a", Sort: "x"}}))
	for _, c := range []struct {
		q    port.Query
		want []string
	}{
		{port.Query{}, keys},
		{port.Query{From: "a#1"}, keys[2:]},
		{port.Query{To: "b"}, keys[:4]},
		{port.Query{From: "a", To: "b"}, keys[1:4]},
		{port.Query{From: "a!", To: "bb"}, keys[2:4]},
		{port.Query{From: "b", To: "b"}, keys[3:4]},
		{port.Query{From: "c", To: "b"}, nil},
		{port.Query{From: "a", After: "a"}, keys[2:]},
		{port.Query{From: "b", After: "a"}, keys[3:]},
		{port.Query{After: "aa"}, keys[3:]},
		{port.Query{To: "b", After: "b"}, nil},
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
	pages := p.pages(port.Query{})
	wantEqual(p.T, "keys", slices.Concat(pages...), keys)
	if n := len(pages[0]); n > 6 {
		p.Errorf("a page has %d items of 200 KB", n)
	}
}

func filler(name string, size int) port.Attr { return port.Text(name, strings.Repeat("x", size)) }

func tableLimits(p partition) {
	a, one := p.key("a"), attrs{port.Int("n", 1)}
	long := strings.Repeat("k", port.MaxPartitionBytes+1)
	for name, w := range map[string]port.Write{
		"no partition key":   {Op: port.Put, Key: port.Key{Sort: "a"}},
		"no sort key":        {Op: port.Put, Key: p.key("")},
		"long partition key": {Op: port.Put, Key: port.Key{Partition: long, Sort: "a"}},
		"long sort key":      {Op: port.Put, Key: p.key(long[:port.MaxSortBytes+1])},
		"key not UTF-8":      {Op: port.Put, Key: p.key("\xff")},
		"text not UTF-8":     {Op: port.Put, Key: a, Set: attrs{port.List("l", "\xff")}},
		"large item":         {Op: port.Put, Key: a, Set: attrs{filler("f", port.MaxItemBytes)}},
		"a key's name":       {Op: port.Put, Key: a, Set: attrs{port.Text("sk", "b")}},
		"set and added":      {Op: port.Update, Key: a, Set: one, Add: one},
		"added text":         {Op: port.Update, Key: a, Add: attrs{port.Text("s", "x")}},
		"empty update":       {Op: port.Update, Key: a},
		"put that adds":      {Op: port.Put, Key: a, Add: one},
		"check of nothing":   {Op: port.Check, Key: a},
		"is of a list":       {Op: port.Delete, Key: a, If: conds{port.Is(port.List("l"))}},
		"no operation":       {Key: a},
	} {
		wantError(p.T, name, p.write(w), port.ErrLimit)
		wantError(p.T, name+" in a transaction", p.table.Transact(p.Context(), []port.Write{w}), port.ErrLimit)
	}
	puts := func(n int, set ...port.Attr) (writes []port.Write) {
		for _, sort := range numbered("", n) {
			writes = append(writes, port.Write{Op: port.Put, Key: p.key(sort), Set: set})
		}
		return writes
	}
	for name, writes := range map[string][]port.Write{
		"no writes":      nil,
		"too many":       puts(port.MaxTransactionItems + 1),
		"too large":      puts(14, filler("f", 300<<10)),
		"one item twice": append(puts(2), puts(1)...),
	} {
		wantError(p.T, name, p.table.Transact(p.Context(), writes), port.ErrLimit)
	}
	wantEqual(p.T, "items after refusals", p.pages(port.Query{}), [][]string{nil})

	must(p.T, p.table.Transact(p.Context(), puts(port.MaxTransactionItems)))
	must(p.T, p.write(port.Write{Op: port.Put, Key: port.Key{Partition: long[1:], Sort: long[:port.MaxSortBytes]}}))
}

func tableGrowth(p partition) {
	p.put("a", filler("f", 250<<10))
	wantError(p.T, "update", p.write(port.Write{Op: port.Update, Key: p.key("a"), Set: attrs{filler("g", 250<<10)}}), port.ErrLimit)
}

// raceConditions has contenders move a head from n to n+1, half of them in transactions.
func raceConditions(p partition) {
	p.put("head", port.Int("n", 0))
	for n := range int64(10) {
		errs := race(8, func(i int) error {
			w := port.Write{
				Op: port.Update, Key: p.key("head"), If: conds{port.Is(port.Int("n", n))},
				Set: attrs{port.Int("by", int64(i)), port.Int("n", n+1)},
			}
			if i%2 == 0 {
				return p.write(w)
			}
			return p.table.Transact(p.Context(), []port.Write{{Op: port.Put, Key: p.key(fmt.Sprint(n, "-", i))}, w})
		})
		winner := slices.Index(errs, nil)
		if winner < 0 {
			p.Fatalf("nobody won: %v", errs)
		}
		p.want("head", port.Int("by", int64(winner)), port.Int("n", n+1))
		for i, err := range errs {
			if i == winner {
				continue
			}
			if _, refused := errors.AsType[*port.ConditionError](err); !refused && !errors.Is(err, port.ErrConflict) {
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
		item, err := p.table.Write(p.Context(), port.Write{
			Op: port.Update, Key: p.key("a"), Add: attrs{port.List("l", element), port.Int("n", 1)}, If: conds{port.Lacks("l", element)},
		})
		if _, refused := errors.AsType[*port.ConditionError](err); refused {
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
	p.want("a", port.List("l", order...), port.Int("n", int64(len(elements))))
}
