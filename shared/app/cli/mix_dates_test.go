package cli_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// version is a row of a history.
type version struct {
	printedRow
	From *string `json:"valid_from"`
	To   *string `json:"valid_to"`
}

// sliceOf returns the rows of a history that hold on a day.
func (m *mix) sliceOf(history []version, day string) table {
	slice := table{}
	for _, v := range history {
		if (v.From != nil && *v.From > day) || (v.To != nil && *v.To <= day) {
			continue
		}
		if _, twice := slice[v.ID]; twice {
			m.Fatalf("two versions of %s hold on %s", v.ID, day)
		}
		slice[v.ID] = v.row(m)
	}
	return slice
}

func TestAHundredDatedFilesInAnyOrder(t *testing.T) {
	m := newMix(t, *firstMix)
	tables, rows, day := map[string]table{}, table{}, time.Date(2024, 12, 1, 0, 0, 0, 0, time.UTC)
	var files []string
	for range 100 {
		rows, day = m.edited(rows), day.AddDate(0, 0, 1+m.rand.IntN(3))
		tables[day.Format(time.DateOnly)] = rows
		files = append(files, m.file("p-"+day.Format(pick(m, []string{time.DateOnly, "20060102"}))+".csv", m.csv(rows, false)))
	}
	m.rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for range 2 {
		m.must(append([]string{"load", "dated", "--key", "id", "--as-of-name", "--max-deleted", "100%"}, files...)...)
		if log := ask[api.Commit](m, "log", "dated"); len(log) != len(files) {
			t.Fatalf("the feed has %d commits", len(log))
		}
	}
	history := ask[version](m, "table", "dated", "--history")
	for day, want := range tables {
		m.checkTable(want, "dated", "--at", "asof:"+day)
		if got := m.sliceOf(history, day); !maps.Equal(got, want) {
			t.Fatalf("on %s the history has\n%v, and the file\n%v", day, got, want)
		}
	}
}

// today is a date that is after those of all earlier steps, and after the times of their commits.
func (m *mix) today() string {
	return time.Date(2100, 1, m.now, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// loadLine returns the arguments of a load, with a date if the feed needs one.
func (m *mix) loadLine(f *feed, args ...string) []string {
	if ask[api.Feed](m, "feed", "show", f.name)[0].AsOf != "" {
		args = append(args, "--as-of", m.today())
	}
	return append([]string{"load", f.name}, args...)
}

func (m *mix) loadDated(f *feed) bool {
	loaded := m.edited(f.rows)
	m.mayLeavePending(f)
	file := m.snapshot(loaded, m.typed(f))
	m.must("load", f.name, file, "--max-deleted", "100%", "--as-of", m.today())
	f.takeLoad(loaded)
	m.refuses("needs one too", "load", f.name, file)
	m.checkTable(f.rows, f.name, "--at", "asof:"+m.today())
	return true
}

// readHistory checks the history at its end, and on each business date whose table the model has.
func (m *mix) readHistory(f *feed) bool {
	history, log := ask[version](m, "table", f.name, "--history"), ask[api.Commit](m, "log", f.name)
	tables := map[string]table{"9999": f.rows}
	for i, commit := range log {
		isLastOfDate := commit.AsOf != "" && (i+1 == len(log) || log[i+1].AsOf != commit.AsOf)
		if isLastOfDate && slices.Contains(f.readable(), commit.Commit) {
			tables[fmt.Sprint(commit.AsOf, "T23")] = f.history[commit.Commit]
		}
	}
	for day, want := range tables {
		if got := m.sliceOf(history, day); !maps.Equal(got, want) {
			m.Fatalf("on %s the history of %s has\n%v, and the model\n%v", day, f.name, got, want)
		}
	}
	return len(tables) > 1
}
