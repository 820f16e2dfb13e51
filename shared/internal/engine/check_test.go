package engine_test

import (
	"context"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/transaction"
)

func TestEveryWayToAppendIsCheckedAgainstThePresentSettings(t *testing.T) {
	records := []api.Record{put("k", 0, "v")}
	plain := func(b ingest.Batch) func(*world) error {
		return func(w *world) error {
			b.Feed, b.Records = "f", records
			_, err := w.Writer.Append(t.Context(), b)
			return err
		}
	}
	ways := map[string]func(*world) error{
		"plain":       plain(ingest.Batch{}),
		"sealed":      plain(ingest.Batch{Seal: true}),
		"to a stream": plain(ingest.Batch{Stream: 1}),
		"shared": func(w *world) error {
			return w.Writer.AppendAll(t.Context(), []ingest.Batch{{Feed: "f", Records: records}, {Feed: "f", Records: records}})[1].Err
		},
		"in a transaction": func(w *world) error {
			appends := []api.Append{{Feed: "f", Records: records}}
			_, err := w.Transactions.Commit(t.Context(), transaction.Request{Transaction: api.Transaction{Appends: appends}})
			return err
		},
	}
	refuseIfHeld := func(_ context.Context, f *catalog.Feed, _ *ingest.Batch) error {
		if f.Settings.HoldForSubscriptions {
			return api.ErrInvalidRecord.Withf("refused by the test")
		}
		return nil
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, engine.Options{InTable: true, Ingest: ingest.Options{Checks: []ingest.Check{refuseIfHeld}}})
			w.create("f", api.SettingsPatch{})
			_, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{}, "")
			w.ok(err)
			hold := func(on bool) { // in another process, so that the writer's memory is stale
				w.ok(engine.New(w.backend.Ports(), inTable).Feeds.Update(t.Context(), "f", api.SettingsPatch{HoldForSubscriptions: &on}))
			}
			w.ok(way(w))
			stored := w.items("wal/")
			hold(true)
			w.refused(way(w), api.ErrInvalidRecord)
			if left := w.items("wal/"); len(left) != len(stored) {
				t.Errorf("the refusal changed the WAL objects from %v to %v", stored, left)
			}
			hold(false)
			w.ok(way(w))
		})
	}
}
