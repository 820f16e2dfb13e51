package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage/local"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

var storeAs = flag.String("store-as", "", "write a new folder of this name under testdata, for a new format version")

// given is what the release that stored a feed gave to its user, and what it answered.
type given struct {
	Plain, MidRange, Compacted, Stream, Subscription api.Position
	DiffNext                                         string
	Answers                                          []string
}

// Each folder under testdata is an embedded store as some release left it. None may ever change.
func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	if *storeAs != "" {
		dir := filepath.Join("testdata", *storeAs)
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		var g given
		t.Run("store", func(t *testing.T) { g = openStore(t, filepath.Join(dir, "store")).fill() })
		g.Answers = openCopy(t, dir).answer(g)
		text, _ := json.MarshalIndent(g, "", "  ")
		if err := os.WriteFile(filepath.Join(dir, "given.json"), text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob("testdata/*/given.json")
	if len(files) == 0 {
		t.Fatal("there is no stored feed under testdata")
	}
	for _, file := range files {
		w := openCopy(t, filepath.Dir(file))
		text, err := os.ReadFile(file)
		w.ok(err)
		var g given
		w.ok(json.Unmarshal(text, &g))
		if diff := cmp.Diff(g.Answers, w.answer(g)); diff != "" {
			t.Errorf("%s (-then +now):\n%s", file, diff)
		}
	}
}

func openCopy(t *testing.T, dir string) *world {
	store := t.TempDir()
	if err := os.CopyFS(store, os.DirFS(filepath.Join(dir, "store"))); err != nil {
		t.Fatal(err)
	}
	return openStore(t, store)
}

func openStore(t *testing.T, dir string) *world {
	w := &world{t: t, clock: memstore.NewClock()}
	backend, err := local.Open(dir)
	w.ok(err)
	t.Cleanup(func() { w.ok(backend.Close()) })
	// The embedded table expires items by the real time, so these are stored far in its future.
	w.clock.Advance(100 * 365 * 24 * time.Hour)
	ports := backend.Ports()
	ports.Clock = w.clock
	w.Engine = engine.New(ports, engine.Options{PackRecords: 4, Compact: compact.Options{PackBytes: 460, Runs: 1}})
	return w
}

var unsealed = ingest.Batch{Feed: "orders", Key: "once", Records: []api.Record{put("unsealed", 1, "in the WAL")}}

// fill stores some of everything: compacted, merged and new packs, a merged run, a fork, a merge,
// open streams, an idempotency key, and a subscription with split segments, acks and a member.
func (w *world) fill() (g given) {
	ctx := w.t.Context()
	w.create("orders", api.SettingsPatch{HoldForSubscriptions: new(true), Retention: &api.Retention{MaxCommits: 1000}})
	for i := range 14 {
		w.commit("orders",
			api.Record{Key: fmt.Sprint("order-", i%5), Version: int64(i % 3), Form: api.JSON, Value: fmt.Appendf(nil, `{"n":%d.50}`, i%4)},
			[]api.Record{
				tombstone("order-1", 1), put("", 0, "no key"),
				{Key: "logo", Form: api.Binary, Value: []byte{0, 255}, Headers: map[string]string{"type": "png"}, Fingerprint: []byte{byte(i)}},
			}[i%3])
	}
	w.ok(w.Compactor.Trim(ctx, "orders", "1"))
	w.compact("orders", 4)
	w.maintain("orders")
	if layout, err := w.Catalog.Manifest(ctx, w.identity("orders").ID); err != nil || len(layout.Runs) == 0 {
		w.t.Fatalf("there is no merged run in %+v: %v", layout, err)
	}
	w.ok(w.Feeds.Fork(ctx, "orders", api.ForkRequest{Name: "fix", At: "12"}))
	w.commit("fix", put("a", 0, "1"), put("b", 0, "2"), put("c", 0, "3"), put("d", 0, "4"), put("e", 0, "é"))
	w.merge("orders", "fix", api.ConflictFail)
	_, err := w.Writer.Append(ctx, unsealed)
	w.ok(err)
	open, err := w.Writer.Open(ctx, "orders", api.OpenRequest{}, "")
	w.ok(err)
	_, err = w.Writer.Append(ctx, ingest.Batch{
		Feed: "orders", Stream: open.Stream, Records: []api.Record{put("x", 1, "1"), put("y", 1, "2"), put("y", 2, "3")},
	})
	w.ok(err)

	end := func(q api.PageQuery) api.Position {
		page, err := w.Reader.Page(ctx, "orders", q)
		w.ok(err)
		return page.End
	}
	g.Plain, g.MidRange, g.Compacted = end(api.PageQuery{From: "12", Limit: 2}), end(api.PageQuery{
		From: "4", Mode: api.Latest, Limit: 2,
	}), end(api.PageQuery{Limit: 1})
	stream, err := w.Reader.StreamPage(ctx, "orders", open.Stream, api.PageQuery{Mode: api.Latest, Limit: 1})
	w.ok(err)
	diff, err := w.Reader.Diff(ctx, "orders", api.DiffQuery{From: "4", To: "15"}, api.ListQuery{Limit: 1})
	w.ok(err)
	g.Stream, g.DiffNext = stream.End, diff.Next

	ref := subscription.Ref{Name: "etl"}
	_, _, err = w.Subscriptions.Bind(ctx, "etl", "orders", "10")
	w.ok(err)
	_, err = w.Subscriptions.Advance(ctx, ref, api.AdvanceRequest{End: "12", Segments: "0-63", Properties: map[string]string{"run": "7"}})
	w.ok(err)
	_, err = w.Subscriptions.Ack(ctx, ref, api.AckRequest{Offsets: []api.Offset{26, 29}})
	w.ok(err)
	page, err := w.Subscriptions.Page(ctx, ref, api.SubscriptionQuery{PageQuery: api.PageQuery{Limit: 2}})
	w.ok(err)
	g.Subscription = page.End
	_, err = w.Subscriptions.Join(ctx, ref, "worker", api.JoinRequest{})
	w.ok(err)
	return g
}

// answer reads all that fill stored, and then goes on writing. It leaves out what a later release may
// do otherwise: the text of new cursors, and fields that it adds.
func (w *world) answer(g given) (answers []string) {
	ctx := w.t.Context()
	say := func(format string, args ...any) { answers = append(answers, fmt.Sprintf(format, args...)) }
	read := func(what, feed string, q api.PageQuery) {
		records, err := w.read(feed, q)
		w.ok(err)
		say("%s: %v", what, offsetsOf(records))
	}
	records, err := w.read("orders", api.PageQuery{})
	w.ok(err)
	for _, r := range records {
		say("%d commit %d stream %d seq %d at %d: %q v%d form %d %q %v %x",
			r.Offset, r.Commit, r.Stream, r.Seq, r.Time.UnixMicro(), r.Key, r.Version, r.Form, r.Value, r.Headers, r.Fingerprint)
	}
	for _, mode := range []api.Mode{api.Dedup, api.Latest, api.Changes} {
		read(string(mode), "orders", api.PageQuery{Mode: mode})
	}
	read("the fork", "fix", api.PageQuery{Mode: api.Latest})
	read("from a plain cursor", "orders", api.PageQuery{From: g.Plain})
	read("from inside a range", "orders", api.PageQuery{From: g.MidRange, Mode: api.Latest})
	read("from among compacted records", "orders", api.PageQuery{From: g.Compacted})
	log, err := w.Reader.Log(ctx, "orders", "", api.ListQuery{})
	w.ok(err)
	for _, c := range log.Commits {
		say("commit %d: stream %d, %d records of %d bytes from %d at %d %q",
			c.Commit, c.Stream, c.Records, c.Bytes, c.FirstOffset, c.Time.UnixMicro(), c.Message)
	}
	diff, err := w.Reader.Diff(ctx, "orders", api.DiffQuery{From: "4", To: "15"}, api.ListQuery{After: g.DiffNext})
	w.ok(err)
	say("diff: %d added, %d updated, %d deleted", len(diff.Added), len(diff.Updated), len(diff.Deleted))
	preview, err := w.Merger.Preview(ctx, api.MergeRequest{Left: "orders", Right: "fix"}, api.ListQuery{})
	w.ok(err)
	say("merge base %s", preview.Base)
	feed, err := w.Reader.Feed(ctx, "orders")
	w.ok(err)
	say("floor %d, %d records, %d bytes, hold %t, max_commits %d",
		feed.Floor, feed.Records, feed.Bytes, feed.HoldForSubscriptions, feed.Retention.MaxCommits)
	w.verify("orders")
	w.verify("fix")

	ref := subscription.Ref{Name: "etl"}
	page, err := w.Subscriptions.Page(ctx, ref, api.SubscriptionQuery{PageQuery: api.PageQuery{From: g.Subscription}})
	w.ok(err)
	sub, err := w.Subscriptions.Describe(ctx, ref)
	w.ok(err)
	say("subscription: next %d, backlog %d, %d acked, %d positions, %d members, %v; reads on %v",
		sub.NextOffset, sub.Backlog, sub.Acked, len(sub.Segments), len(sub.Members), sub.Properties, offsetsOf(page.Records))

	repeat := unsealed
	repeat.Seal = true
	receipt, err := w.Writer.Append(ctx, repeat)
	w.ok(err)
	say("the repeat: duplicate %t, commit %d", receipt.Duplicate, receipt.Commit)
	_, err = w.Writer.Seal(ctx, "orders", receipt.Stream+1, api.SealRequest{})
	w.ok(err)
	stream, err := w.Reader.StreamPage(ctx, "orders", receipt.Stream+1, api.PageQuery{Mode: api.Latest, From: g.Stream})
	w.ok(err)
	say("the stream, once sealed: %v", offsetsOf(stream.Records))
	w.maintain("orders")
	read("after upkeep", "orders", api.PageQuery{Mode: api.Latest})
	return answers
}
