package load_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// script is a target that gives fixed winners, one to a page, and notes what is asked of it.
type script struct {
	feed              api.Feed
	winners           []string
	onAppend          func() error
	sealErr, abortErr error

	calls   []string
	written []api.Record
}

func holding(winners ...string) *script {
	return &script{feed: api.Feed{Settings: api.Settings{Keyed: true}, Head: api.CommitNum(len(winners))}, winners: winners}
}

func (s *script) Feed(context.Context) (api.Feed, error) { return s.feed, nil }

func (s *script) Page(_ context.Context, q api.PageQuery) (api.Page, error) {
	if q.Mode != api.Latest || q.To != api.AtCommit(s.feed.Head) {
		return api.Page{}, fmt.Errorf("unexpected query %+v", q)
	}
	r, err := api.ParseRecord([]byte(s.winners[len(q.From)]))
	return api.Page{Records: []api.Record{r}, End: q.From + ".", More: len(q.From)+1 < len(s.winners)}, err
}

func (s *script) Log(context.Context, api.Position) iter.Seq2[api.Commit, error] { return nil }

func (s *script) Suppressed(context.Context, []string) ([]string, error) {
	return nil, errors.New("the feed has had no erasure, so nothing should ask")
}

func (s *script) Schema(context.Context, api.Position) (api.Schema, error) {
	return api.Schema{}, errors.New("the feed has no schema, so nothing should ask")
}

func (s *script) Open(_ context.Context, request api.OpenRequest) (api.StreamNum, error) {
	s.calls = append(s.calls, fmt.Sprint("open ", request.TTLS))
	return 7, nil
}

func (s *script) Append(_ context.Context, _ api.StreamNum, at api.Seq, records []api.Record) error {
	s.calls = append(s.calls, fmt.Sprint("append ", at, "+", len(records)))
	for _, r := range records {
		r.Value = bytes.Clone(r.Value)
		s.written = append(s.written, r)
	}
	if s.onAppend != nil {
		return s.onAppend()
	}
	return nil
}

func (s *script) Seal(_ context.Context, _ api.StreamNum, request api.SealRequest) (api.Stream, error) {
	call := "seal"
	if request.IfHead != nil {
		call += fmt.Sprint(" if ", *request.IfHead)
	}
	s.calls = append(s.calls, call)
	return api.Stream{Commit: new(s.feed.Head + 1)}, s.sealErr
}

func (s *script) Latest(_ context.Context, key string, _ api.Position) (api.Record, error) {
	for _, text := range s.winners {
		if r, err := api.ParseRecord([]byte(text)); err != nil || r.Key == key {
			return r, err
		}
	}
	return api.Record{}, api.ErrKeyNotFound
}

func (s *script) Report(context.Context, api.LoadReport) error { return nil }

func (s *script) SealPending(context.Context) error { return nil }

func (s *script) Abort(ctx context.Context, _ api.StreamNum) error {
	if ctx.Err() == nil {
		s.calls = append(s.calls, "abort")
	}
	return s.abortErr
}

func (s *script) expect(t *testing.T, calls ...string) {
	t.Helper()
	if diff := cmp.Diff(calls, s.calls); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}

var (
	plainJob    = load.Job{Options: load.Options{Key: "id"}, TTL: time.Minute}
	snapshotJob = load.Job{Options: load.Options{Key: "id"}, TTL: time.Minute, Snapshot: true}
)

func numbered(n int) string {
	var b strings.Builder
	b.WriteString("id\n")
	for i := range n {
		fmt.Fprintln(&b, i)
	}
	return b.String()
}

func TestBatchesAreAsFullAsTheLimitsAllow(t *testing.T) {
	small := holding()
	result, err := loadFile(t.Context(), small, strings.NewReader(numbered(20_001)), plainJob)
	want := load.Result{
		Rows: 20_001, Records: 20_001, Stream: 7, Commit: new(api.CommitNum(1)), Format: tablefile.CSV, Columns: []string{"id"},
	}
	if diff := cmp.Diff(want, result); err != nil || diff != "" {
		t.Errorf("error %v; result (-want +got):\n%s", err, diff)
	}
	small.expect(t, "open 60", "append 0+10000", "append 10000+10000", "append 20000+1", "seal")

	large := holding()
	wideRows := "id,a\n" + strings.Repeat("1,"+strings.Repeat("x", 900_000)+"\n", 5)
	if _, err := loadFile(t.Context(), large, strings.NewReader(wideRows), plainJob); err != nil {
		t.Fatal(err)
	}
	large.expect(t, "open 60", "append 0+4", "append 4+1", "seal")
}

func TestAFailureAbortsTheStream(t *testing.T) {
	t.Run("bad row", func(t *testing.T) {
		s := holding()
		if _, err := loadFile(t.Context(), s, strings.NewReader(numbered(10_001)+"a,b\n"), plainJob); err == nil ||
			!strings.HasPrefix(err.Error(), "line 10003: ") {
			t.Errorf("got %v", err)
		}
		s.expect(t, "open 60", "append 0+10000", "abort")
	})
	t.Run("record that the server refuses", func(t *testing.T) {
		s := holding()
		s.onAppend = func() error { return wire.At(1, api.ErrInvalidRecord.Withf("no version")) }
		if _, err := loadFile(t.Context(), s, strings.NewReader("id\na\n\nb\n"), plainJob); err == nil || err.Error() != "line 4: no version" {
			t.Errorf("got %v", err)
		}
		s.expect(t, "open 60", "append 0+2", "abort")
	})
	t.Run("interrupt while the input is silent", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		s := holding()
		s.onAppend = func() error { interrupt(); return nil }
		silent, never := io.Pipe()
		defer never.Close()
		file := "id,a\n" + strings.Repeat("1,"+strings.Repeat("x", 60)+"\n", 19_000)
		if _, err := loadFile(ctx, s, io.MultiReader(strings.NewReader(file), silent), plainJob); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		s.expect(t, "open 60", "append 0+10000", "abort")
	})
	t.Run("seal with no answer", func(t *testing.T) {
		s := holding()
		s.sealErr, s.abortErr = context.Canceled, api.ErrStreamClosed
		if _, err := loadFile(t.Context(), s, strings.NewReader("id\na\n"), plainJob); err == nil ||
			!strings.Contains(err.Error(), "may yet be committed") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAFirstLoadSendsItsRowsAsTheyAreRead(t *testing.T) {
	const rows = 35_000
	var file strings.Builder
	file.WriteString("id,text\n")
	for i := range rows {
		fmt.Fprintf(&file, "%d,x%0*d\n", i, i%50+5, i)
	}
	sent := []string{"open 60", "append 0+10000", "append 10000+10000", "append 20000+10000"}

	t.Run("and each keeps its own payload", func(t *testing.T) {
		s := holding()
		result, err := loadFile(t.Context(), s, strings.NewReader(file.String()), snapshotJob)
		if err != nil || *result.Changes != (load.Changes{Added: rows}) {
			t.Fatalf("got %+v, %v", result, err)
		}
		s.expect(t, append(sent, "append 30000+5000", "seal if 0")...)
		for i, got := range show(s.written) {
			if want := fmt.Sprintf(`%d@0 {"id":"%d","text":"x%0*d"}`, i, i, i%50+5, i); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
	for last, words := range map[string]string{"7,again\n": "also on line 9", "Total,\n": "looks like a total", "1,2,3\n": "line 35002"} {
		t.Run("and aborts them if it ends with "+last, func(t *testing.T) {
			s := holding()
			_, err := loadFile(t.Context(), s, strings.NewReader(file.String()+last), snapshotJob)
			if _, refused := errors.AsType[*tablefile.Error](err); !refused || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v, want %q", err, words)
			}
			s.expect(t, append(sent, "abort")...)
		})
	}
	t.Run("and aborts them if it is interrupted", func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		s := holding()
		s.onAppend = func() error { interrupt(); return ctx.Err() }
		if _, err := loadFile(ctx, s, strings.NewReader(file.String()), snapshotJob); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		s.expect(t, "open 60", "append 0+10000", "abort")
	})
}

func TestASnapshotWritesTheDifferenceSoThatItWins(t *testing.T) {
	winners := []string{
		`{"key":"same","version":1,"value":{"id":"same","v":"1"},"fingerprint":"ff"}`,
		`{"key":"newer","version":1,"value":1}`,
		`{"key":"older","version":9,"value":1}`,
		`{"key":"back","version":8,"tombstone":true}`,
		`{"key":"gone","version":7,"value":1}`,
		`{"key":"long gone","version":6,"tombstone":true}`,
		`{"value":"no key"}`,
	}
	const file = "id,v\nsame,1\nnewer,2\nolder,2\nback,2\nnew,2\n"
	job := snapshotJob
	job.Version, job.Force = "v", true
	s := holding(winners...)
	result, err := loadFile(t.Context(), s, strings.NewReader(file), job)
	want := []string{`newer@2 {"id":"newer","v":"2"}`, `older@9 {"id":"older","v":"2"}`, `back@8 {"id":"back","v":"2"}`,
		`new@2 {"id":"new","v":"2"}`, "gone@7 "}
	if diff := cmp.Diff(want, show(s.written)); err != nil || diff != "" || s.written[4].Form != api.Tombstone {
		t.Fatalf("error %v; written (-want +got):\n%s", err, diff)
	}
	s.expect(t, "open 60", "append 0+5", "seal if 7")
	changes := load.Changes{Added: 2, Changed: 2, Deleted: 1, Unchanged: 1, Raised: 2}
	if *result.Changes != changes {
		t.Errorf("counted %+v", result.Changes)
	}

	job.DryRun = true
	for snapshot, want := range map[bool]load.Changes{true: changes, false: {Added: 1, Changed: 1, Unchanged: 1, Stale: 2}} {
		s, job.Snapshot = holding(winners...), snapshot
		if result, err := loadFile(t.Context(), s, strings.NewReader(file), job); err != nil || *result.Changes != want {
			t.Errorf("a dry run with snapshot=%v counted %+v, %v", snapshot, result.Changes, err)
		}
		s.expect(t)
	}
}

func TestASnapshotsGuards(t *testing.T) {
	var four []string
	for _, key := range "abcd" {
		four = append(four, fmt.Sprintf(`{"key":"%c","value":{"id":"%[1]c"}}`, key))
	}
	for _, test := range []struct {
		file    string
		force   bool
		written int
		refusal string
	}{
		{file: "id\nd\nc\nb\na\n"},
		{file: "id\na\nb\n", written: 2},
		{file: "id\na\nw\nx\ny\nz\n", refusal: "the file would delete 3 of the feed's 4 keys"},
		{file: "id\na\n", force: true, written: 3},
		{file: "id\n", force: true, refusal: "the file has no rows"},
		{file: "id\na\nb\nc\nb\n", force: true, refusal: `line 5: the key "b" is also on line 3`},
	} {
		s, job := holding(four...), snapshotJob
		job.Force = test.force
		result, err := loadFile(t.Context(), s, strings.NewReader(test.file), job)
		if (err != nil) != (test.refusal != "") || err != nil && !strings.HasPrefix(err.Error(), test.refusal) {
			t.Errorf("%q: got %v, want %q", test.file, err, test.refusal)
		}
		if len(s.written) != test.written || (result.Commit != nil) != (test.written > 0) {
			t.Errorf("%q: wrote %q as %+v", test.file, show(s.written), result)
		}
	}
}

func TestLimitsOnDeletesAndChanges(t *testing.T) {
	var four []string
	for _, key := range "abcd" {
		four = append(four, fmt.Sprintf(`{"key":"%c","value":{"id":"%[1]c","v":"1"}}`, key))
	}
	const file = "id,v\na,2\nb,2\nc,1\n"
	for _, test := range []struct {
		deleted, changed api.Threshold
		refusal          string
	}{
		{deleted: "1", changed: "2"},
		{deleted: "25%", changed: "50%"},
		{deleted: "0", refusal: "--max-deleted"},
		{deleted: "24.9%", refusal: "--max-deleted"},
		{changed: "1", refusal: "--max-changed"},
		{changed: "49%", refusal: "--max-changed"},
	} {
		s, job := holding(four...), snapshotJob
		job.MaxDeleted, job.MaxChanged = test.deleted, test.changed
		_, err := loadFile(t.Context(), s, strings.NewReader(file), job)
		if refused := test.refusal != ""; refused != (err != nil) || refused != (s.written == nil) ||
			!strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%+v: wrote %d records, and got %v", test, len(s.written), err)
		}
	}
}

func TestRemarksOnTheComparison(t *testing.T) {
	dryRun := plainJob
	dryRun.DryRun = true
	for _, test := range []struct {
		file, note string
		job        load.Job
	}{
		{"id\na\n", "", snapshotJob},
		{"id\na\nb", "", snapshotJob},
		{"id\na\nc\na\n", `a key is repeated in 1 row ("a" is on lines 2 and 4)`, dryRun},
	} {
		s := holding(`{"key":"a","value":1}`, `{"key":"b","value":1}`)
		result, err := loadFile(t.Context(), s, strings.NewReader(test.file), test.job)
		if notes := strings.Join(result.Notes, "\n"); err != nil || !strings.HasPrefix(notes, test.note) || (notes == "") != (test.note == "") {
			t.Errorf("%q: got %q and %v, want %q", test.file, notes, err, test.note)
		}
	}
}

func loadFile(ctx context.Context, target load.Target, file io.Reader, job load.Job) (load.Result, error) {
	return load.Load(ctx, target, fileload.Source(file), job)
}

// show returns each record as "key@version payload".
func show(records []api.Record) []string {
	var lines []string
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%s@%d %s", r.Key, r.Version, r.Value))
	}
	return lines
}
