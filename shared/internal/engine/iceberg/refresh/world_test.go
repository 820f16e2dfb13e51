package refresh_test

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/scan"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/icebergtest"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/residue"
	"github.com/sealfeed/sealfeed/shared/internal/testing/scantest"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// world is the feed f, which is an Iceberg table, on an in-memory backend whose time and background work a test drives.
type world struct {
	*testing.T
	*engine.Engine
	backend *memstore.Backend
	clock   *memstore.Clock
	options refresh.Options
	feed    catalog.Identity
}

func columns(specs ...string) (all []api.Column) {
	for _, spec := range specs {
		name, kind, _ := strings.Cut(spec, ":")
		all = append(all, api.Column{Name: name, Type: api.ColumnType(kind), Declared: true})
	}
	return all
}

func newWorld(t *testing.T, options refresh.Options) *world {
	w := &world{T: t, clock: memstore.NewClock(), options: options}
	w.backend = memstore.New(w.clock, memstore.NewRand(1))
	w.Engine = w.process(nil)
	_, err := w.Feeds.Create(t.Context(), "f", api.SettingsPatch{})
	w.ok(err)
	w.feed = w.describe().Identity
	w.setSchema("id:text", "note:text", "price:decimal(9,2)")
	w.ok(w.Feeds.Update(t.Context(), "f", api.SettingsPatch{IcebergS: new(int64(300))}))
	return w
}

// process returns another engine on the backend, whose calls go through a fault unless that is nil.
func (w *world) process(fault storagetest.Fault) *engine.Engine {
	ports := w.backend.Ports()
	if fault != nil {
		ports = storagetest.Inject(ports, fault)
	}
	e := engine.New(ports, engine.Options{})
	refresh.Install(e, w.options)
	return e
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) describe() *catalog.Feed {
	f, err := w.Catalog.Feed(w.Context(), "f")
	w.ok(err)
	return f
}

func (w *world) setSchema(specs ...string) {
	w.Helper()
	_, err := w.Schemas.Set(w.Context(), "f", api.Schema{Key: []string{"id"}, Columns: columns(specs...)})
	w.ok(err)
}

func row(id int, version int64, note string) api.Record {
	value := fmt.Appendf(nil, `{"id":"k%04d","note":%q,"price":%d.25}`, id, note, id)
	return api.Record{Key: fmt.Sprintf("k%04d", id), Version: version, HasVersion: true, Form: api.JSON, Value: value}
}

func rows(from, to int, note string) (all []api.Record) {
	for id := from; id < to; id++ {
		all = append(all, row(id, 0, note))
	}
	return all
}

func (w *world) commit(records ...api.Record) {
	w.Helper()
	_, err := w.Writer.Append(w.Context(), ingest.Batch{Feed: "f", Records: records, Seal: true})
	w.ok(err)
}

func (w *world) refreshWith(e *engine.Engine) error {
	return e.Iceberg.Refresher.Refresh(w.Context(), w.feed, record.MicrosOf(w.clock.Now()))
}

func (w *world) refresh() api.IcebergTable {
	w.Helper()
	w.ok(w.refreshWith(w.Engine))
	state, err := w.Iceberg.Describe(w.Context(), "f")
	w.ok(err)
	return state
}

func (w *world) eraseWith(e *engine.Engine, keyToo bool, key string) (api.Erasure, error) {
	request := erase.Request{Feed: "f", Allow: func(string) bool { return true }}
	request.Keys, request.KeyToo = []string{key}, keyToo
	return e.Eraser.Erase(w.Context(), request)
}

// pass lets time go by, with every message lost, and then runs the janitor's schedule.
func (w *world) pass(d time.Duration) error {
	w.clock.Advance(d)
	w.backend.Queue.Drain(storage.UpkeepJobs)
	return w.Tasks.RunDue(w.Context(), storage.UpkeepJobs)
}

func (w *world) get(location string) ([]byte, error) {
	return w.backend.Blobs.Get(w.Context(), strings.TrimPrefix(location, w.Iceberg.Location("")), 0, storage.ToEnd)
}

// metadata is zero while the table has no snapshot.
func (w *world) metadata() icebergtest.Metadata {
	w.Helper()
	state, err := w.Catalog.IcebergTable(w.Context(), w.feed.ID)
	if w.ok(err); state.Published.Metadata == "" {
		return icebergtest.Metadata{}
	}
	text, err := w.Iceberg.Metadata(w.Context(), state.Published.Metadata)
	w.ok(err)
	m, err := icebergtest.Parse(text)
	w.ok(err)
	return m
}

func (w *world) newest() icebergtest.Snapshot {
	w.Helper()
	m := w.metadata()
	s, err := m.Read(m.Current, w.get)
	w.ok(err)
	return s
}

// table returns what a scan gives at a commit.
func (w *world) table(commit api.CommitNum) (all []string) {
	w.Helper()
	q := api.ScanQuery{At: api.AtCommit(commit)}
	plan, err := w.Scanner.Scan(w.Context(), "f", scan.Request{ScanQuery: q, Parts: 1})
	w.ok(err)
	for after := plan.Plan.Parts[0]; after != ""; {
		answer, err := w.Scanner.Scan(w.Context(), "f", scan.Request{ScanQuery: q, After: after})
		w.ok(err)
		some, err := scantest.Rows(*plan.Plan, *answer.Page)
		w.ok(err)
		all, after = append(all, some...), answer.Page.Next
	}
	slices.Sort(all)
	return all
}

// checkSnapshots reads every snapshot, and compares it with the table at its commit, unless that has been compacted.
func (w *world) checkSnapshots() {
	w.Helper()
	m, floor := w.metadata(), w.describe().Floor.Log.Commit
	for _, s := range m.Snapshots {
		read, err := m.Read(s.ID, w.get)
		w.ok(err)
		commit, err := strconv.ParseInt(s.Summary["sealfeed.commit"], 10, 64)
		if w.ok(err); s.ID != commit && s.ID <= 1<<62 {
			w.Fatalf("the snapshot of commit %d has the id %d", commit, s.ID)
		}
		if api.CommitNum(commit) < floor {
			continue
		}
		if diff := cmp.Diff(w.table(api.CommitNum(commit)), read.Rows, cmpopts.EquateEmpty()); diff != "" {
			w.Fatalf("snapshot %d (-table +snapshot):\n%s", s.ID, diff)
		}
	}
}

// files returns the names of the table's objects that end in a suffix.
func (w *world) files(suffix string) (names []string) {
	for _, object := range w.backend.Blobs.Objects() {
		if strings.HasPrefix(object.Name, w.feed.ID.IcebergPrefix()) && strings.HasSuffix(object.Name, suffix) {
			names = append(names, object.Name)
		}
	}
	return names
}

// holders returns the table's files that have a marker, as a value or as a bound. Any version but the newest counts as one.
func (w *world) holders(marker string) (names []string) {
	for _, name := range w.files("") {
		content, err := w.get(name)
		w.ok(err)
		content = residue.Unpacked(content)
		if strings.HasSuffix(name, "manifest.avro") {
			entries, err := icebergtest.ReadAvro[icebergtest.Entry](name, w.get)
			w.ok(err)
			for _, e := range entries {
				content = fmt.Appendf(content, "%s %s", *e.File.Lower, *e.File.Upper)
			}
		}
		if bytes.Contains(content, []byte(marker)) {
			names = append(names, path.Base(name))
		}
	}
	if versions := slices.Concat(w.files(".version"), w.files(".work")); len(versions) > 1 {
		names = append(names, versions...)
	}
	return names
}
