package cli_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/icebergtest"
)

// readIceberg makes the feed an Iceberg table, which it then stays, and compares each snapshot with the model.
func (m *mix) readIceberg(f *feed) bool {
	if !m.typed(f) {
		return false
	}
	m.must("feed", "update", f.name, "--iceberg", "5m")
	m.must("iceberg", "refresh", f.name)
	m.put(f, pick(m, keys))
	m.check()
	if state := printed[api.IcebergTable](m, m.must("iceberg", "refresh", f.name))[0]; state.Commit != f.head {
		m.Fatalf("the Iceberg table of %s is at commit %d, and the feed at %d", f.name, state.Commit, f.head)
	}
	e := m.server.Engine
	found, err := e.Iceberg.Find(m.Context(), api.IcebergNameOf(f.name), func(string) bool { return true })
	m.ok(err)
	text, err := e.Iceberg.Metadata(m.Context(), found.Published.Metadata)
	m.ok(err)
	metadata, err := icebergtest.Parse(text)
	m.ok(err)
	for _, s := range metadata.Snapshots {
		snapshot, err := metadata.Read(s.ID, func(path string) ([]byte, error) {
			return e.Blobs.Get(m.Context(), strings.TrimPrefix(path, e.Iceberg.Location("")), 0, storage.ToEnd)
		})
		m.ok(err)
		commit, err := strconv.ParseInt(s.Summary["sealfeed.commit"], 10, 64)
		m.ok(err)
		if want, known := f.history[api.CommitNum(commit)]; known && !maps.Equal(m.tableOf(snapshot), want) {
			m.Fatalf("snapshot %d of %s is\n%v, and the model's table\n%v", s.ID, f.name, m.tableOf(snapshot), want)
		}
	}
	return len(metadata.Snapshots) > 1
}

func (m *mix) tableOf(s icebergtest.Snapshot) table {
	rows := table{}
	for _, line := range s.Rows {
		cell := func(name string) string {
			return strings.Fields(line)[slices.IndexFunc(s.Fields, func(f icebergtest.Field) bool { return f.Name == name })]
		}
		rows[cell("id")] = printedRow{Qty: json.Number(cell("qty")), Price: json.Number(cell("price"))}.row(m)
	}
	return rows
}
