package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

var cheapTransactions = engine.Options{Ingest: ingest.Options{CheapTransactions: true}}

func TestAnAppendOfOneTransactionMakesNoOtherWrite(t *testing.T) {
	w := newWorld(t, cheapTransactions)
	w.create("f", api.SettingsPatch{})
	w.append("f", "", put("k", 0, "opens the stream"))
	ctx, counts := meter.Start(t.Context())
	_, err := w.Writer.Append(ctx, ingest.Batch{Feed: "f", Key: "a", Records: []api.Record{put("k", 0, "v")}})
	if w.ok(err); counts.Totals().TableWrite != 1 || len(w.objects("")) != 0 {
		t.Errorf("it made %d writes, and the objects %v", counts.Totals().TableWrite, w.objects(""))
	}
}

func TestAnAppendOfOneTransactionIsStoredOnceUnderItsKey(t *testing.T) {
	for name, first := range map[string]struct {
		fault            storagetest.Fault
		fails, isWritten bool
	}{
		"made twice":      {fault: storagetest.Twice(), isWritten: true},
		"its answer lost": {fault: storagetest.After(errDown), fails: true, isWritten: true},
		"never made":      {fault: storagetest.Before(errDown), fails: true},
	} {
		for size, value := range map[string]string{"small": "v", "large": strings.Repeat("v", 40_000)} {
			t.Run(name+", "+size, func(t *testing.T) {
				w := newWorld(t, cheapTransactions)
				w.create("f", api.SettingsPatch{})
				w.append("f", "", put("k", 0, "opens the stream"))
				batch := ingest.Batch{Feed: "f", Key: wire.NewIdempotencyKey(w.clock.Now()), Records: []api.Record{put("k", 0, value)}}
				receipt, err := w.faulty(first.fault.On(storagetest.TableTransact)).Writer.Append(t.Context(), batch)
				if (err != nil) != first.fails || receipt.Duplicate {
					t.Fatalf("the first try gave %+v, %v", receipt, err)
				}

				want := api.Receipt{FeedID: string(w.identity("f").ID), Stream: 1, FirstSeq: 1, Count: 1, Duplicate: first.isWritten}
				for _, when := range []string{"while its stream is open", "after the seal", "while the next stream is open"} {
					if got := w.append("f", batch.Key, batch.Records...); got != want {
						t.Errorf("a repeat %s gave %+v, not %+v", when, got, want)
					}
					if want.Duplicate = true; len(w.values("f")) == 0 {
						w.deliver()
					}
				}
				batch.Records = []api.Record{put("k", 0, "other")}
				_, err = w.Writer.Append(t.Context(), batch)
				w.refused(err, api.ErrIdempotencyConflict)

				if w.settle(); !slices.Equal(w.values("f"), []string{"opens the stream", value}) {
					t.Errorf("the feed has %d records", len(w.values("f")))
				}
				if objects, items := w.objects("/wal/"), w.items("wal/"); len(objects)+len(items) > 0 {
					t.Errorf("left over: objects %v, and %d items", objects, len(items))
				}
			})
		}
	}
}
