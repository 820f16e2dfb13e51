package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func (m *mix) newRow() row { return row{qty: 1 + m.rand.IntN(99), cents: 10 * (1 + m.rand.IntN(99))} }

// edited returns a table with a few rows added, changed or deleted. It is never empty.
func (m *mix) edited(t table) table {
	t = maps.Clone(t)
	for range m.rand.IntN(2) {
		delete(t, pick(m, keys))
	}
	for n := m.rand.IntN(3); n > 0 || len(t) == 0; n-- {
		t[pick(m, keys)] = m.newRow()
	}
	return t
}

// typed reports whether the server reads both of a feed's columns as numbers.
func (m *mix) typed(f *feed) bool {
	o := m.look(nil, "schema", "show", f.name)
	return o.code == 0 && strings.Contains(o.stdout, `"integer"`) && strings.Contains(o.stdout, `"decimal(`)
}

// spell writes a row's cells plainly, or in any way that is equal by type.
func (m *mix) spell(r row, anyWay bool) (qty, price string) {
	qty, price = fmt.Sprint(r.qty), fmt.Sprintf("%d.%02d", r.cents/100, r.cents%100)
	if anyWay && m.oneIn(2) {
		return qty + ".0", strings.TrimSuffix(price, "0")
	}
	return qty, price
}

func (m *mix) csv(t table, anyWay bool) string {
	text := "id,qty,price\n"
	for _, key := range t.keys() {
		qty, price := m.spell(t[key], anyWay)
		text += fmt.Sprintf("%s,%s,%s\n", key, qty, price)
	}
	return text
}

func (m *mix) object(key string, r row, anyWay bool) string {
	qty, price := m.spell(r, anyWay)
	if anyWay && m.oneIn(2) {
		return fmt.Sprintf(`{"price":%s,"qty":%d,"id":%q}`, price, r.qty, key)
	}
	return fmt.Sprintf(`{"id":%q,"price":%q,"qty":%q}`, key, price, qty)
}

// snapshot writes a table as CSV or NDJSON.
func (m *mix) snapshot(t table, anyWay bool) (path string) {
	if m.oneIn(2) {
		return m.file("table.csv", m.csv(t, anyWay))
	}
	text := ""
	for _, key := range t.keys() {
		text += m.object(key, t[key], anyWay) + "\n"
	}
	return m.file("table.ndjson", text)
}

// create makes a feed by loading it. Plain appends to it then wait for a quarter of an hour, unless something seals them.
func (m *mix) create(name string) *feed {
	f := newFeed(name)
	for _, key := range keys[:5] {
		f.rows[key] = m.newRow()
	}
	m.must("load", name, m.file("first.csv", m.csv(f.rows, false)), "--key", "id")
	m.must("feed", "update", name, "--seal-after-ms", "900000")
	m.feeds = append(m.feeds, f)
	return f
}

// nextVersion leaves room for a late record below it, and for an erasure's tombstone above.
func (m *mix) nextVersion() int64 {
	m.version += 10
	return m.version
}

// mayLeavePending sometimes makes an append that is acknowledged and not sealed. What follows must take effect after it.
func (m *mix) mayLeavePending(f *feed) {
	if !m.oneIn(3) {
		return
	}
	key, r := pick(m, keys), m.newRow()
	record := api.Record{Key: key, Version: m.nextVersion(), Form: api.JSON, Value: []byte(m.object(key, r, false))}
	_, err := m.client.Feed(f.name).Append(m.Context(), []api.Record{record})
	m.ok(err)
	m.note("pending in %s: %s", f.name, record.Value)
	f.rows[key] = r
}

// takeLoad changes the model as a load does that leaves that table, and returns how many rows it changes.
func (f *feed) takeLoad(loaded table) (changed int) {
	for _, key := range differing(f.rows, loaded) {
		if !f.heritage.suppressed[key] {
			f.rows.take(key, loaded)
			changed++
		}
	}
	return changed
}

type loadResult struct{ Records int }

func (m *mix) load(f *feed) bool {
	typed, loaded := m.typed(f), m.edited(f.rows)
	m.mayLeavePending(f)
	result := printed[loadResult](m, m.must(m.loadLine(f, m.snapshot(loaded, typed), "--max-deleted", "100%")...))[0]
	if changed := f.takeLoad(loaded); typed && result.Records != changed {
		m.Fatalf("the load wrote %d records, and %d rows differ by type", result.Records, changed)
	}
	return true
}

// loadChanges loads a file that has new prices and deletes, and lacks the other column and the other keys.
func (m *mix) loadChanges(f *feed) bool {
	m.mayLeavePending(f)
	if len(f.rows) == 0 || !m.typed(f) {
		return false
	}
	loaded, text := maps.Clone(f.rows), "op,id,price\n"
	for range 3 {
		key := pick(m, f.rows.keys())
		switch r, present := loaded[key]; {
		case !present:
		case m.oneIn(4):
			delete(loaded, key)
			text += fmt.Sprintf("D,%s,\n", key)
		default:
			r.cents = m.newRow().cents
			loaded[key] = r
			_, price := m.spell(r, true)
			text += fmt.Sprintf("U,%s,%s\n", key, price)
		}
	}
	m.must(m.loadLine(f, m.file("changes.csv", text), "--changes", "--deleted-when", "op=D", "--max-deleted", "100%")...)
	f.takeLoad(loaded)
	return true
}

func recordFlag(key string, version int64, value string) string {
	text, _ := json.Marshal(api.Record{Key: key, Version: version, Form: api.JSON, Value: []byte(value)})
	return "--record=" + string(text)
}

// put appends a new row of a key.
func (m *mix) put(f *feed, key string) {
	f.rows[key] = m.newRow()
	m.must("append", f.name, recordFlag(key, m.nextVersion(), m.object(key, f.rows[key], false)))
}

// append writes a row, and then an older one of its key that loses.
func (m *mix) append(f *feed) bool {
	key, version, typed := pick(m, keys), m.nextVersion(), m.typed(f)
	f.rows[key] = m.newRow()
	late := m.object(key, m.newRow(), typed)
	m.must("append", f.name, recordFlag(key, version, m.object(key, f.rows[key], typed)), recordFlag(key, version-1, late))
	return true
}

func (m *mix) deleteKey(f *feed) bool {
	m.mayLeavePending(f)
	key := pick(m, keys)
	if _, present := f.rows[key]; !present {
		m.refuses("key", "delete", f.name, key)
		return false
	}
	m.must("delete", f.name, key)
	delete(f.rows, key)
	return true
}

func (m *mix) writeBadCell(f *feed) bool {
	if !m.typed(f) {
		return false
	}
	m.refuses("qty", m.loadLine(f, m.file("bad.csv", m.csv(m.edited(f.rows), true)+"z,n/a,1.00\n"), "--force")...)
	m.refuses("qty", "append", f.name, recordFlag("a", m.nextVersion(), `{"id":"a","qty":"many"}`))
	return true
}

func (m *mix) changeSchema(f *feed) bool {
	m.mayLeavePending(f)
	if m.typed(f) && m.oneIn(3) {
		m.must("feed", "update", f.name, "--iceberg", "0")
		m.must("schema", "drop", f.name)
	} else {
		m.must("schema", "set", f.name, "--key", "id", "--type", "qty=integer", "--type", "price=decimal(18,2)")
	}
	return true
}

func (m *mix) replace(*feed) bool {
	name := pick(m, names)
	m.vacate(name)
	m.create(name)
	return true
}

// replaceUnderALoad makes a feed anew while a load of it is reading its file. Both feeds have one commit, so only their ids differ.
func (m *mix) replaceUnderALoad(f *feed) bool {
	m.vacate(f.name)
	f = m.create(f.name)
	lines := slices.Collect(strings.Lines(m.csv(f.rows, false) + "z,1,1.00\n"))
	reader, writer := io.Pipe()
	defer writer.Close()
	done := make(chan outcome, 1)
	go func() {
		defer reader.Close()
		done <- m.look(reader, "load", f.name, "-")
	}()
	_, err := io.WriteString(writer, lines[0]) // It returns once the load has begun to read.
	m.ok(err)
	m.vacate(f.name)
	m.create(f.name)
	_, _ = io.WriteString(writer, strings.Join(lines[1:], "")) // The load may have given up already.
	m.ok(writer.Close())
	m.expect(<-done, 1, "was replaced")
	return true
}
