package engine_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// faulty returns a second process on the world's backend, whose calls meet a fault.
func (w *world) faulty(fault storagetest.Fault) *engine.Engine {
	return engine.New(storagetest.Inject(w.backend.Ports(), fault), w.options)
}

// Each writer is frozen after its PUT while the janitor sweeps the object away.
func TestAWriterThatStallsThroughASweepNeverNamesWhatWasCollected(t *testing.T) {
	batch := ingest.Batch{Feed: "f", Key: "once", Records: []api.Record{put("late", 0, "v")}}
	for name, test := range map[string]struct {
		prefix  string
		write   func(context.Context, *engine.Engine) error
		records int
	}{
		"append": {"/wal/", func(ctx context.Context, e *engine.Engine) error {
			own := batch
			own.Stream = 3
			if _, err := e.Writer.Append(ctx, own); err != nil {
				return err
			}
			_, err := e.Writer.Seal(ctx, "f", 3, api.SealRequest{})
			return err
		}, 3},
		"seal": {"/pack/", func(ctx context.Context, e *engine.Engine) error {
			own := batch
			own.Seal = true
			_, err := e.Writer.Append(ctx, own)
			return err
		}, 3},
		"merge of packs": {"/pack/", func(ctx context.Context, e *engine.Engine) error {
			_, err := e.Compactor.Maintain(ctx, "f")
			return err
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, engine.Options{})
			w.create("f", api.SettingsPatch{})
			w.commit("f", put("a", 0, "v"))
			w.commit("f", put("b", 0, "v"))
			_, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{}, "")
			w.ok(err)
			swept := false
			stall := storagetest.Fault(func(_ context.Context, call storagetest.Call, do func() error) error {
				err := do()
				for range 6 {
					w.pass(3 * time.Hour)
				}
				swept = len(w.objects(call.Target)) == 0
				return err
			})
			w.ok(test.write(t.Context(), w.faulty(stall.Nth(1).Naming(test.prefix).On(storagetest.BlobPut))))
			if w.settle(); !swept {
				t.Error("the stalled writer's object was not swept, so this shows nothing")
			}
			if w.verify("f"); len(w.offsets("f", api.PageQuery{})) != test.records {
				t.Errorf("the feed has %v, want %d records", w.offsets("f", api.PageQuery{}), test.records)
			}
		})
	}
}

func TestAnAppendIsStoredOnceWhicheverCallFails(t *testing.T) {
	lost := errors.New("the connection broke")
	for name, fault := range map[string]storagetest.Fault{
		"before": storagetest.Before(lost), "after": storagetest.After(lost), "twice": storagetest.Twice(),
	} {
		for n := int64(1); n <= 20; n++ {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				w := newWorld(t, engine.Options{})
				w.create("f", api.SettingsPatch{})
				batch := ingest.Batch{Feed: "f", Key: "once", Seal: true, Records: []api.Record{put("a", 0, "v"), put("b", 0, "v")}}
				_, firstErr := w.faulty(fault.Nth(n)).Writer.Append(t.Context(), batch)
				again, err := w.Writer.Append(t.Context(), batch)
				if w.ok(err); again.Commit != 1 || again.Count != 2 || firstErr == nil && !again.Duplicate {
					t.Errorf("the repeat of an append that gave %v got %+v", firstErr, again)
				}
				w.settle()
				if got := w.offsets("f", api.PageQuery{}); len(got) != 2 || len(w.objects("")) != 1 {
					t.Errorf("the feed has offsets %v in %v", got, w.objects(""))
				}
			})
		}
	}
}

func TestAStaleWriterFollowsTheFeed(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{SealAfterMS: new(int64(60_000))})
	batch := ingest.Batch{Feed: "f", Key: "once", Records: []api.Record{{Key: "k", Value: []byte("v")}}}
	_, err := w.Writer.Append(t.Context(), batch)
	w.ok(err)

	w.ok(w.Feeds.Delete(t.Context(), "f"))
	_, err = w.Writer.Append(t.Context(), batch)
	w.refused(err, api.ErrFeedNotFound)
	w.create("f", api.SettingsPatch{SealAfterMS: new(int64(60_000))})
	if receipt, err := w.Writer.Append(t.Context(), batch); err != nil || receipt.Duplicate {
		t.Fatalf("in the new feed the append gave %+v, %v", receipt, err)
	}

	batch.Key = ""
	w.ok(w.Feeds.Update(t.Context(), "f", api.SettingsPatch{RequireVersion: new(true)}))
	_, err = w.Writer.Append(t.Context(), batch)
	w.refused(err, api.ErrInvalidRecord)
	w.ok(w.Feeds.Update(t.Context(), "f", api.SettingsPatch{RequireVersion: new(false)}))
	_, err = w.Writer.Append(t.Context(), batch)
	w.ok(err)
	if w.deliver(); len(w.offsets("f", api.PageQuery{})) != 2 {
		t.Errorf("the feed has %v, want two records", w.offsets("f", api.PageQuery{}))
	}
}

func TestALateCopyOfACreationNeverRevivesTheDeletedFeed(t *testing.T) {
	w := newWorld(t, engine.Options{})
	var deleted catalog.Identity
	late := storagetest.Fault(func(ctx context.Context, _ storagetest.Call, do func() error) error {
		w.ok(do())
		deleted = w.identity("f")
		w.commit("f", put("old", 0, "v"))
		w.ok(w.Feeds.Delete(ctx, "f"))
		return do()
	})
	_, err := w.faulty(late.Nth(1).On(storagetest.TableTransact)).Feeds.Create(t.Context(), "f", api.SettingsPatch{})
	if w.ok(err); deleted.ID == "" || w.identity("f") == deleted {
		t.Fatalf("the feed is %v, and the deleted one was %v", w.identity("f"), deleted)
	}
	w.commit("f", put("new", 0, "v"))
	w.settle()
	if records, err := w.read("f", api.PageQuery{}); err != nil || len(records) != 1 || records[0].Key != "new" {
		t.Errorf("the feed has %v, %v", records, err)
	}
	w.verify("f")
}

func TestADamagedStreamIsReportedAndCanBeForcedOut(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	_, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Records: []api.Record{put("lost", 0, "v")}})
	w.ok(err)
	object := w.objects("/wal/")[0].Name
	w.backend.Blobs.Remove(object)
	w.clock.Advance(time.Minute)
	w.refused(w.Tasks.RunDue(t.Context(), storage.SealJobs), api.ErrCorrupt)
	if feed, err := w.Reader.Feed(t.Context(), "f"); err != nil || !strings.Contains(feed.LastError, object) {
		t.Errorf("last_error is %q (%v), which does not name %s", feed.LastError, err, object)
	}
	if receipt, err := w.Writer.Append(t.Context(),
		ingest.Batch{Feed: "f", Seal: true, Records: []api.Record{put("next", 0, "v")}}); err != nil || receipt.Commit != 0 {
		t.Fatalf("behind the damaged stream an append gave %+v, %v", receipt, err)
	}
	w.ok(w.Writer.Abort(t.Context(), "f", 1, true))
	w.pass(time.Minute)
	if records, err := w.read("f", api.PageQuery{}); err != nil || len(records) != 1 || records[0].Key != "next" {
		t.Errorf("after the abort the feed has %v, %v", records, err)
	}
}

func TestDamageGivesCorruptOrTheRightAnswer(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, engine.Options{Compact: compact.Options{PackBytes: 300, Runs: 1}})
	w.create("f", api.SettingsPatch{})
	for i := range 5 {
		w.commit("f", put("a", int64(i%3), "x"), put("b", 1, fmt.Sprint(i)), tombstone("c", 2))
	}
	w.compact("f", 1)
	w.maintain("f")
	w.settle()
	open, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Records: []api.Record{put("d", 0, "unsealed")}})
	w.ok(err)
	reads := []func() (any, error){
		func() (any, error) { return w.read("f", api.PageQuery{}) },
		func() (any, error) { return w.read("f", api.PageQuery{Mode: api.Dedup}) },
		func() (any, error) { return w.read("f", api.PageQuery{Mode: api.Latest, Limit: 1}) },
		func() (any, error) { return w.Reader.Log(t.Context(), "f", "", api.ListQuery{}) },
		func() (any, error) { return w.Reader.StreamPage(t.Context(), "f", open.Stream, api.PageQuery{}) },
	}
	var right []any
	for _, read := range reads {
		answer, err := read()
		w.ok(err)
		right = append(right, answer)
	}
	for _, object := range w.objects("") {
		original, err := w.backend.Blobs.Get(t.Context(), object.Name, 0, storage.ToEnd)
		w.ok(err)
		for at := range original {
			flipped := slices.Clone(original)
			flipped[at] ^= 1 << (at % 8)
			for _, damaged := range [][]byte{flipped, slices.Delete(slices.Clone(original), at, at+1)} {
				w.backend.Blobs.Damage(object.Name, func([]byte) []byte { return damaged })
				w.restart()
				for i, read := range reads {
					if got, err := read(); err == nil && !reflect.DeepEqual(got, right[i]) ||
						err != nil && (!errors.Is(err, api.ErrCorrupt) || !strings.Contains(err.Error(), object.Name)) {
						t.Fatalf("with byte %d of %s damaged, read %d gave %v, %v", at, object.Name, i, got, err)
					}
				}
				if problems := w.damage("f"); !strings.HasPrefix(object.Name, "filters/") && (len(problems) != 1 || problems[0].Object != object.Name) {
					t.Fatalf("with byte %d of %s damaged, verify found %v", at, object.Name, problems)
				}
			}
		}
		w.backend.Blobs.Damage(object.Name, func([]byte) []byte { return original })
	}
}

func TestTheSweepSparesAFeedThatHasLostAnItem(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("k", 0, "the only copy"))
	w.pass(time.Minute)
	for _, item := range w.backend.Table.Items() {
		if strings.HasPrefix(item.Partition, "layout/") {
			_, err := w.backend.Table.Write(t.Context(), storage.Write{Op: storage.Delete, Key: item.Key})
			w.ok(err)
		}
	}
	w.restart()
	for range 3 {
		w.clock.Advance(3 * time.Hour)
		w.refused(w.Tasks.RunDue(t.Context(), storage.UpkeepJobs), api.ErrCorrupt)
	}
	if len(w.objects("/pack/")) != 1 || len(w.damage("f")) != 1 {
		t.Errorf("the packs are %v, and verify finds %v", w.objects("/pack/"), w.damage("f"))
	}
}

func TestAStuckFeedPilesUpNoPacksAndHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, engine.Options{Ingest: ingest.Options{AutoAppends: 1}})
	for _, feed := range []string{"stuck", "well"} {
		w.create(feed, api.SettingsPatch{})
	}
	for i, feed := range append(slices.Repeat([]string{"stuck"}, 600), "well") {
		_, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: feed, Records: []api.Record{put("k", 0, "v")}})
		if w.ok(err); i == 0 {
			w.backend.Blobs.Remove(w.objects("/wal/")[0].Name)
		}
		w.clock.Advance(time.Second)
	}
	w.clock.Advance(time.Minute)
	w.refused(w.Tasks.RunDue(t.Context(), storage.SealJobs), api.ErrCorrupt)
	if got := w.offsets("well", api.PageQuery{}); len(got) != 1 || len(w.objects("/pack/")) != 1 {
		t.Errorf("the sound feed has %v, and there are %d packs", got, len(w.objects("/pack/")))
	}
}
