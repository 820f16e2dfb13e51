package cli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// There are few names and keys, so that steps meet.
var (
	names = []string{"ann", "bob", "cy"}
	keys  = []string{"a", "b", "c", "d", "e", "f", "g", "h"}
)

// model is what the server should hold. It knows nothing of offsets, versions or spellings.
type model struct {
	now     int // counts the steps
	feeds   []*feed
	backups map[int]modelBackup // by number, even if pruned
	version int64               // above that of any record
}

type row struct{ qty, cents int }

// table is a feed's rows by key.
type table map[string]row

func (t table) keys() []string { return slices.Sorted(maps.Keys(t)) }

// take makes a key's row that of another table, or deletes it if that has none.
func (t table) take(key string, from table) {
	if r, ok := from[key]; ok {
		t[key] = r
	} else {
		delete(t, key)
	}
}

// differing returns the keys whose rows differ.
func differing(a, b table) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return a[key] == b[key] }) // No row is zero.
}

type feed struct {
	name     string
	id       string // the server's, once it has been checked
	rows     table
	head     api.CommitNum
	history  map[api.CommitNum]table  // the table at the commits that ended a step
	schemas  map[api.CommitNum]string // what the server showed at them, which a fork and a restore must show too
	heritage *heritage
	held     *heldLoad // nil if none waits

	floor     api.CommitNum // the server's
	mayLose   api.CommitNum // the highest that the floor may be
	old       api.CommitNum // the last commit that is a month old
	retention retention
	trimmed   bool

	parent string        // the id of the feed that it can be merged into
	base   api.CommitNum // its last commit that the parent has

	output *output // nil if no transform has run
}

// heritage is what a feed shares with its forks and its restored copies.
type heritage struct {
	erasedAt   map[string]int // the last step that erased each key
	suppressed map[string]bool
}

func newFeed(name string) *feed {
	return &feed{
		name: name, rows: table{}, history: map[api.CommitNum]table{}, schemas: map[api.CommitNum]string{},
		heritage: &heritage{map[string]int{}, map[string]bool{}},
	}
}

// clone returns what a fork or a backup takes of a feed.
func (f *feed) clone() *feed {
	c := *f
	c.rows, c.history = maps.Clone(f.rows), map[api.CommitNum]table{}
	c.schemas, c.held = maps.Clone(f.schemas), nil
	for commit, rows := range f.history {
		c.history[commit] = maps.Clone(rows)
	}
	return &c
}

// readable returns the commits whose tables the model and the server both have.
func (f *feed) readable() []api.CommitNum {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.history)), func(commit api.CommitNum) bool { return commit < f.floor })
}

func (m *model) find(matches func(*feed) bool) *feed {
	if i := slices.IndexFunc(m.feeds, matches); i >= 0 {
		return m.feeds[i]
	}
	return nil
}

// vacate deletes the feed of that name, if there is one.
func (m *mix) vacate(name string) {
	if f := m.find(func(f *feed) bool { return f.name == name }); f != nil {
		m.must("feed", "delete", name)
		m.feeds = slices.DeleteFunc(m.feeds, func(other *feed) bool { return other == f })
	}
}

// check compares every feed with the model, at its head and perhaps at an earlier commit.
func (m *mix) check() {
	m.Helper()
	for _, f := range m.feeds {
		m.ok(m.client.Feed(f.name).SealPending(m.Context()))
		shown, err := m.client.Feed(f.name).Describe(m.Context())
		m.ok(err)
		f.id, f.head, f.floor = shown.ID, shown.Head, shown.Floor
		f.history[f.head] = maps.Clone(f.rows)
		f.mayLose = max(f.mayLose, f.retention.drops(f))
		if f.floor > f.mayLose {
			m.Fatalf("the floor of %s is %d, and nothing allows more than %d", f.name, f.floor, f.mayLose)
		}
		m.checkTable(f.rows, f.name)
		m.checkSchema(f)
		if m.oneIn(2) {
			m.checkEarlier(f, pick(m, f.readable()))
		}
		if f.output != nil {
			m.checkTable(f.output.rows, outputOf(f))
		}
	}
}

func (m *mix) checkSchema(f *feed) {
	m.Helper()
	shown := m.look(nil, "schema", "show", f.name).stdout
	if before, seen := f.schemas[f.head]; seen && shown != before {
		m.Fatalf("the schema of %s at commit %d is\n%s, and was\n%s", f.name, f.head, shown, before)
	}
	f.schemas[f.head] = shown
}

func (m *mix) checkEarlier(f *feed, commit api.CommitNum) {
	m.Helper()
	if len(f.history[commit]) > 0 || !f.trimmed { // A table of which a trim may have left nothing is refused.
		m.checkTable(f.history[commit], f.name, "--at", m.position(f, commit))
	}
}

// position names a commit by its number, or by the time that the log gives for it.
func (m *mix) position(f *feed, commit api.CommitNum) string {
	if m.oneIn(2) {
		for _, logged := range ask[api.Commit](m, "log", f.name) {
			if logged.Commit == commit {
				return logged.Time.Format("2006-01-02T15:04:05.000000Z07:00")
			}
		}
	}
	return fmt.Sprint(commit)
}

func (m *mix) checkTable(want table, name string, flags ...string) {
	m.Helper()
	got := table{}
	for _, r := range ask[printedRow](m, append([]string{"table", name}, flags...)...) {
		got[r.ID] = r.row(m)
	}
	if !maps.Equal(got, want) {
		m.Fatalf("the table of %s %v is\n%v, and the model's\n%v", name, flags, got, want)
	}
}

// printedRow is a row in JSON, whose numbers may be strings.
type printedRow struct {
	ID         string
	Qty, Price json.Number
}

func (r printedRow) row(m *mix) row {
	qty, err := r.Qty.Float64()
	m.ok(err)
	price, err := r.Price.Float64()
	m.ok(err)
	return row{qty: int(qty), cents: int(math.Round(price * 100))}
}

// retention is a flag of `feed update`, or empty for none.
type retention string

const (
	byAge     retention = "--max-age=30d"
	byRecords retention = "--max-records=1"
	byCommits retention = "--max-commits=3"

	overAMonth = 31 * 24 * time.Hour
)

// drops returns the last commit that may leave a feed's log.
func (r retention) drops(f *feed) api.CommitNum {
	switch r {
	case byAge:
		return f.old
	case byRecords:
		return f.head - 1
	case byCommits:
		return f.head - 3
	}
	return 0
}
