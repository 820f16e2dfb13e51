package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/engine/upload"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// world is a backend with the feed Orders.
type world struct {
	*testing.T
	*Importer
	backend *memstore.Backend
}

func newWorld(t *testing.T, settings api.Import) world {
	backend := memstore.New(memstore.NewClock(), storage.SystemRand{})
	w := world{t, New(engine.New(backend.Ports(), engine.Options{})), backend}
	_, err := w.engine.Feeds.Create(t.Context(), "Orders", api.SettingsPatch{Import: &settings})
	w.must(err)
	return w
}

func (w world) message(id, body string) error {
	return w.Messages(w.Context(), []Message{{id, body}})[0]
}

var bySnapshot = api.Import{Key: "id", Snapshot: true}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func uploaded(id, text string) File {
	return File{Key: "inbox/Orders/Drop 1.csv", ID: id, Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

func (w world) commit(key string) {
	row := api.Record{Key: key, Form: api.JSON, Value: fmt.Appendf(nil, `{"id":%q}`, key)}
	_, err := w.engine.Writer.Append(w.Context(), ingest.Batch{Feed: "Orders", Records: []api.Record{row}, Seal: true})
	if err != nil {
		w.Error(err)
	}
}

// expect compares the feed with lines of "commit key", a tombstone's ending in a minus.
func (w world) expect(want ...string) {
	w.Helper()
	page, err := w.engine.Reader.Page(w.Context(), "Orders", api.PageQuery{})
	w.must(err)
	var got []string
	for _, r := range page.Records {
		line := fmt.Sprint(r.Commit, " ", r.Key)
		if r.Form == api.Tombstone {
			line += "-"
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.Fatalf("the feed (-want +got):\n%s", diff)
	}
}

func (w world) expectNoOpenStream() {
	w.Helper()
	if open, err := w.engine.Reader.Streams(w.Context(), "Orders", api.StreamOpen, api.ListQuery{}); err != nil || len(open.Streams) > 0 {
		w.Errorf("open streams: %+v, %v", open, err)
	}
}

func TestAMessageIsAppendedOnce(t *testing.T) {
	w := newWorld(t, api.Import{})
	for _, id := range []string{"m1", "m1", "m2"} {
		w.must(w.message(id, `{"feed": "Orders", "records": [{"key": "a", "value": 1}]}`))
	}
	for _, id := range []string{"m3", "m4"} {
		w.must(w.message(id, `{"records": [{"key": "b", "value": 1}], "feed": "Orders", "idempotency_key": "sent twice"}`))
	}
	w.commit("z")
	w.expect("1 a", "1 a", "1 b", "1 z")
}

func TestABadMessageIsRefusedWhole(t *testing.T) {
	w := newWorld(t, api.Import{})
	for body, want := range map[string]api.Code{
		`hello`:                        api.ErrInvalidRequest,
		`{"records": [{"value": 1}]}`:  api.ErrInvalidRequest,
		`{"feed": "Orders"}`:           api.ErrInvalidRequest,
		`{"feed": "Orders", "row": 1}`: api.ErrInvalidRequest,
		`{"feed": "Orders", "records": [{"value": 1}, {"key": "k"}]}`:              api.ErrInvalidRecord,
		`{"feed": "Orders", "records": [{"value": 1}], "records": [{"value": 2}]}`: api.ErrInvalidRequest,
		`{"feed": "none", "records": [{"value": 1}]}`:                              api.ErrFeedNotFound,
	} {
		if err := w.message("m", body); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
	w.commit("z")
	w.expect("1 z")
}

func TestDeliveriesAtOnceMakeOneCommit(t *testing.T) {
	for _, settings := range []api.Import{{Key: "id"}, bySnapshot} {
		w := newWorld(t, settings)
		const deliveries = 4
		// None reads the file until all have found that it is not loaded yet.
		var arrived, finished sync.WaitGroup
		arrived.Add(deliveries)
		for range deliveries {
			file := uploaded("1", "id\na\nb\n")
			open, arrive := file.Open, sync.OnceFunc(arrived.Done)
			file.Open = func(ctx context.Context) (io.ReadCloser, error) {
				arrive()
				arrived.Wait()
				return open(ctx)
			}
			finished.Go(func() {
				if err := w.File(t.Context(), file); err != nil {
					t.Error(err)
				}
			})
		}
		finished.Wait()
		w.expect("1 a", "1 b")
		w.expectNoOpenStream()
	}
}

func TestALateEventDoesNotUndoANewerSnapshot(t *testing.T) {
	w := newWorld(t, bySnapshot)
	monday, tuesday, wednesday := uploaded("1", "id\na\nb\n"), uploaded("2", "id\r\nb\r\na"), uploaded("3", "id\na\nc\n")
	for _, file := range []File{monday, tuesday, wednesday, monday, tuesday} {
		w.must(w.File(t.Context(), file))
	}
	w.expect("1 a", "1 b", "2 c", "2 b-")
}

// dying is a table whose process dies at one write, just before or just after it lands.
type dying struct {
	storage.Table
	left  atomic.Int64
	lands bool
}

var errDead = errors.New("the process has died")

func (d *dying) do(write func() error) error {
	switch left := d.left.Add(-1); {
	case left >= 0:
		return write()
	case left == -1 && d.lands:
		_ = write()
	}
	return errDead
}

func (d *dying) Write(ctx context.Context, w storage.Write) (item storage.Item, err error) {
	err = d.do(func() error { item, err = d.Table.Write(ctx, w); return err })
	return item, err
}

func (d *dying) Transact(ctx context.Context, writes []storage.Write) error {
	return d.do(func() error { return d.Table.Transact(ctx, writes) })
}

func TestACrashAtAnyWriteStillGivesOneCommit(t *testing.T) {
	for _, settings := range []api.Import{{Key: "id"}, bySnapshot} {
		for _, lands := range []bool{false, true} {
			for writes, died := int64(0), true; died; writes++ {
				w := newWorld(t, settings)
				ports := w.backend.Ports()
				table := &dying{Table: ports.Table, lands: lands}
				table.left.Store(writes)
				ports.Table = table
				file := uploaded("1", "id\na\nb\n")
				_ = New(engine.New(ports, engine.Options{})).File(t.Context(), file)
				died = table.left.Load() < 0

				w.must(w.File(t.Context(), file))
				w.must(w.File(t.Context(), file))
				w.expect("1 a", "1 b")
			}
		}
	}
}

// interfering is a table on which something else happens just before a file's stream is chosen.
type interfering struct {
	storage.Table
	interfere func()
}

func (i interfering) before(w storage.Write) {
	if strings.HasPrefix(w.Key.Sort, "import/") {
		i.interfere()
	}
}

func (i interfering) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	i.before(w)
	return i.Table.Write(ctx, w)
}

func (i interfering) Transact(ctx context.Context, writes []storage.Write) error {
	i.before(writes[0])
	return i.Table.Transact(ctx, writes)
}

func TestASnapshotStartsAgainWhenTheHeadMoves(t *testing.T) {
	w := newWorld(t, bySnapshot)
	w.must(w.File(t.Context(), uploaded("1", "id\na\n")))
	ports := w.backend.Ports()
	ports.Table = interfering{ports.Table, sync.OnceFunc(func() { w.commit("x") })}
	w.must(New(engine.New(ports, engine.Options{})).File(t.Context(), uploaded("2", "id\na\nb\n")))
	w.expect("1 a", "2 x", "3 b", "3 x-")
}

func TestARefusedFileLeavesAReport(t *testing.T) {
	w := newWorld(t, bySnapshot)
	file := uploaded("1", "id,n\n1,x\n,y\n2,z\n")
	w.must(w.File(t.Context(), file))
	w.must(w.File(t.Context(), file))
	w.expect()

	objects := w.backend.Blobs.Objects()
	if len(objects) != 1 || !strings.HasPrefix(objects[0].Name, "reports/orders/drop_1.csv-") {
		t.Fatalf("the bucket holds %+v", objects)
	}
	want := Report{File: file.Key, Feed: "Orders", Time: w.engine.Clock.Now(), Line: 3, Cause: `the key "id" is empty`}
	if diff := cmp.Diff(want, w.lastReport()); diff != "" {
		t.Errorf("the report (-want +got):\n%s", diff)
	}
	feed, err := w.engine.Reader.Feed(t.Context(), "Orders")
	if err != nil || !strings.Contains(feed.LastError, objects[0].Name) || feed.LastRefusal.Line != 3 {
		t.Errorf("last_error is %q, %v", feed.LastError, err)
	}
}

func (w world) lastReport() (report Report) {
	for _, object := range w.backend.Blobs.Objects() {
		if strings.HasPrefix(object.Name, "reports/") {
			text, err := w.backend.Blobs.Get(w.Context(), object.Name, 0, storage.ToEnd)
			w.must(errors.Join(err, json.Unmarshal(text, &report)))
		}
	}
	return report
}

func TestFilesThatCannotBeLoaded(t *testing.T) {
	for key, want := range map[string]string{
		"inbox/a.csv":           "the file is in no feed's folder",
		"inbox/none/a.csv":      `there is no feed "none"`,
		"inbox/-../日本語":         `"-.." is not a valid feed name`,
		"inbox/Orders/a.csv":    "the file was deleted or replaced",
		"inbox/Orders/2026/":    "",
		"inbox/Orders/_SUCCESS": "",
	} {
		w := newWorld(t, bySnapshot)
		w.must(w.File(t.Context(), File{Key: key, Open: func(context.Context) (io.ReadCloser, error) { return nil, storage.ErrNotFound }}))
		if got := w.lastReport().Cause; !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: the report says %q, want %q", key, got, want)
		}
	}
}

func TestABrokenDownloadIsTriedAgain(t *testing.T) {
	w := newWorld(t, bySnapshot)
	broken := uploaded("1", "")
	broken.Open = func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("id\na\n"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	if err := w.File(t.Context(), broken); err == nil || !reflect.DeepEqual(w.lastReport(), Report{}) {
		t.Fatalf("got %v, and the report %+v", err, w.lastReport())
	}
	w.must(w.File(t.Context(), uploaded("1", "id\na\nb\n")))
	w.expect("1 a", "1 b")
}

// beforeEOF is a file whose end comes only after something else has happened.
type beforeEOF func()

func (happen beforeEOF) Read([]byte) (int, error) {
	happen()
	return 0, io.EOF
}

// replaceFeed deletes Orders, and makes a new feed of that name in which a stranger has opened stream 1.
func (w world) replaceFeed() {
	ctx := w.Context()
	err := w.engine.Feeds.Delete(ctx, "Orders")
	_, createErr := w.engine.Feeds.Create(ctx, "Orders", api.SettingsPatch{})
	_, openErr := w.engine.Writer.Open(ctx, "Orders", api.OpenRequest{}, "")
	if err := errors.Join(err, createErr, openErr); err != nil {
		w.Error(err)
	}
}

func (w world) expectTheStrangersStreamUntouched() {
	w.Helper()
	list, err := w.engine.Reader.Streams(w.Context(), "Orders", "", api.ListQuery{})
	w.must(err)
	if len(list.Streams) != 1 || list.Streams[0].State != api.StreamOpen || list.Streams[0].Records != 0 {
		w.Errorf("the new feed has the streams %+v", list.Streams)
	}
}

func TestALoadNeverTouchesANewFeedOfTheSameName(t *testing.T) {
	t.Run("replaced while the file is read", func(t *testing.T) {
		w := newWorld(t, api.Import{Key: "id"})
		file := uploaded("1", "")
		file.Open = func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader("id\na\n"), beforeEOF(w.replaceFeed))), nil
		}
		w.must(w.File(t.Context(), file))
		w.expectTheStrangersStreamUntouched()
	})
	t.Run("replaced just before the seal", func(t *testing.T) {
		w := newWorld(t, bySnapshot)
		ports := w.backend.Ports()
		ports.Table = interfering{ports.Table, sync.OnceFunc(w.replaceFeed)}
		w.must(New(engine.New(ports, engine.Options{})).File(t.Context(), uploaded("1", "id\na\n")))
		w.expectTheStrangersStreamUntouched()
		if cause := w.lastReport().Cause; !strings.HasPrefix(cause, `feed "Orders" was replaced`) {
			t.Errorf("the report says %q", cause)
		}
	})
	t.Run("every call", func(t *testing.T) {
		w, ctx := newWorld(t, bySnapshot), t.Context()
		old, err := w.engine.Catalog.Feed(ctx, "Orders")
		w.must(err)
		var target load.RuleKeeper
		keepTarget := func(given load.RuleKeeper) (catalog.Import, error) {
			target = given
			return catalog.Import{}, nil
		}
		_, _, err = w.engine.Uploads.Once(ctx, old.Identity, upload.Upload{Name: "a file", Stage: keepTarget})
		w.must(err)
		w.replaceFeed()
		_, feedErr := target.Feed(ctx)
		_, pageErr := target.Page(ctx, api.PageQuery{})
		_, openErr := target.Open(ctx, api.OpenRequest{})
		_, sealErr := target.Seal(ctx, 1, api.SealRequest{})
		appendErr := target.Append(ctx, 1, 0, []api.Record{{Key: "a"}})
		for i, err := range []error{feedErr, pageErr, openErr, sealErr, appendErr, target.Abort(ctx, 1)} {
			if !errors.Is(err, api.ErrFeedNotFound) {
				t.Errorf("call %d gives %v", i, err)
			}
		}
		w.expectTheStrangersStreamUntouched()
	})
}

func TestAClientCannotAppendToAFilesStreamOrSealIt(t *testing.T) {
	w, ctx := newWorld(t, bySnapshot), t.Context()
	var appendErr, sealErr error
	ports := w.backend.Ports()
	ports.Table = interfering{ports.Table, sync.OnceFunc(func() {
		_, appendErr = w.engine.Writer.Append(ctx, ingest.Batch{Feed: "Orders", Stream: 1, Records: []api.Record{{Key: "x"}}})
		_, sealErr = w.engine.Writer.Seal(ctx, "Orders", 1, api.SealRequest{})
	})}
	w.must(New(engine.New(ports, engine.Options{})).File(ctx, uploaded("1", "id\na\n")))
	if !errors.Is(appendErr, api.ErrStreamClosed) || !errors.Is(sealErr, api.ErrStreamClosed) {
		t.Errorf("the append gives %v, and the seal %v", appendErr, sealErr)
	}
	w.expect("1 a")
}

func TestTheInboxUsesTheSavedRules(t *testing.T) {
	rules := bySnapshot
	rules.Columns, rules.Ignore, rules.Rename = api.NewStringList("id"), api.NewStringList("at"), api.NewStringList("no=id")
	rules.MaxDeleted, rules.Reading.CSV.SkipFooter, rules.Reading.XLSX.Sheet = "0", 1, "Orders"
	w := newWorld(t, rules)
	w.must(w.File(t.Context(), uploaded("1", "no,at\na,1\nb,1\nend\n")))
	w.must(w.File(t.Context(), uploaded("2", "no,at\na,2\nb,2\nend\n")))
	for file, cause := range map[string]string{"id,v\na,1\nb,1\nend\n": `it adds "v"`, "id\na\nend\n": "--max-deleted"} {
		w.must(w.File(t.Context(), uploaded(file, file)))
		feed, err := w.engine.Reader.Feed(t.Context(), "Orders")
		w.must(err)
		_, name, _ := strings.Cut(feed.LastError, " was refused: see ")
		text, err := w.backend.Blobs.Get(t.Context(), name, 0, storage.ToEnd)
		var report Report
		if err = errors.Join(err, json.Unmarshal(text, &report)); err != nil || !strings.Contains(report.Cause, cause) {
			t.Errorf("%q: the last error is %q, and its report %+v, %v", file, feed.LastError, report, err)
		}
	}
	w.expect("1 a", "1 b")
}
