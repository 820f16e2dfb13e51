package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

func (w *world) floor(feed string) api.CommitNum {
	w.t.Helper()
	head, err := w.Reader.Head(w.t.Context(), feed)
	w.ok(err)
	return head.Floor
}

func (w *world) wantFloor(feed string, want api.CommitNum) {
	w.t.Helper()
	if got := w.floor(feed); got != want {
		w.t.Fatalf("the floor is %d, want %d", got, want)
	}
}

func TestACompactedTombstoneStillWins(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("k", 1, "old"))
	slow, err := w.Reader.Head(t.Context(), "f")
	w.ok(err)
	w.commit("f", tombstone("k", 9))
	w.compact("f", 2)
	w.settle()
	w.commit("f", put("k", 5, "late"))

	_, err = w.Reader.Latest(t.Context(), "f", "k", "")
	w.refused(err, api.ErrKeyNotFound)
	_, err = w.read("f", api.PageQuery{From: slow.Cursor})
	w.refused(err, api.ErrCommitTruncated)
	if got := w.offsets("f", api.PageQuery{From: "0", Mode: api.Latest}); !slices.Equal(got, []api.Offset{1}) {
		t.Errorf("LATEST from 0 gives %v, want the tombstone", got)
	}
}

func TestRetention(t *testing.T) {
	for name, test := range map[string]struct {
		policy api.Retention
		floor  api.CommitNum
	}{
		"none":    {api.Retention{}, 0},
		"commits": {api.Retention{MaxCommits: 3}, 7},
		"records": {api.Retention{MaxRecords: 5}, 7}, // two commits would be too few
		"bytes":   {api.Retention{MaxBytes: 32}, 6},
		"age":     {api.Retention{MaxAgeS: 150}, 8},
		"both":    {api.Retention{MaxAgeS: 3600, MaxCommits: 9}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, engine.Options{})
			w.create("f", api.SettingsPatch{Retention: &test.policy})
			for range 10 {
				w.commit("f", put("a", 0, "xyz"), put("b", 0, "xyz"))
				w.pass(time.Minute)
			}
			w.wantFloor("f", test.floor)
		})
	}
}

func TestPoliciesByAgeNeedNoNewCommit(t *testing.T) {
	for day, want := range map[int][]api.Offset{6: {0, 1}, 8: {1}, 29: {1}, 31: {}} {
		w := newWorld(t, engine.Options{})
		w.create("f", api.SettingsPatch{Retention: &api.Retention{MaxAgeS: 30 * 86400}, Compaction: &api.Compaction{AfterS: 7 * 86400}})
		w.commit("f", put("k", 1, "old"), put("k", 2, "new"))
		for range day {
			w.pass(24 * time.Hour)
		}
		if got := w.offsets("f", api.PageQuery{}); !slices.Equal(got, want) {
			t.Errorf("on day %d the feed has %v, want %v", day, got, want)
		}
		if w.settle(); len(want) == 0 && w.stored() > 0 {
			t.Errorf("with nothing retained, %v are still stored", w.objects(""))
		}
	}
}

func TestSubscriptionsHoldTheFloor(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{HoldForSubscriptions: new(true), Retention: &api.Retention{MaxCommits: 1}})
	_, _, err := w.Subscriptions.Bind(t.Context(), "s", "f", api.Earliest)
	w.ok(err)
	for range 5 {
		w.commit("f", put("k", 0, "v"))
	}
	_, err = w.Subscriptions.Seek(t.Context(), subscription.Ref{Name: "s"}, "2")
	w.ok(err)
	w.compact("f", 4)
	w.wantFloor("f", 2)
	w.ok(w.Compactor.Trim(t.Context(), "f", api.Head))
	w.pass(time.Minute)
	w.wantFloor("f", 2)

	_, err = w.Subscriptions.Advance(t.Context(), subscription.Ref{Name: "s"}, api.AdvanceRequest{End: api.Head})
	w.ok(err)
	w.pass(10 * time.Minute)
	w.wantFloor("f", 4)
}

func TestAPagedReadIsToldWhenItsRangeLosesRecords(t *testing.T) {
	for _, mode := range []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes} {
		w := newWorld(t, engine.Options{})
		w.create("f", api.SettingsPatch{})
		for _, key := range []string{"a", "b", "c", "d"} {
			w.commit("f", put(key, 0, key))
		}
		page, err := w.Reader.Page(t.Context(), "f", api.PageQuery{Mode: mode, Limit: 1})
		w.ok(err)
		w.ok(w.Compactor.Trim(t.Context(), "f", "2"))
		_, err = w.read("f", api.PageQuery{Mode: mode, From: page.End})
		w.refused(err, api.ErrCommitTruncated)
	}
}

func TestAStreamThatHasLeftNamesTheFirstThatHasNot(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	for range 3 {
		w.commit("f", put("k", 0, "v"))
	}
	w.ok(w.Compactor.Trim(t.Context(), "f", "2"))
	for range 2 { // With the stream's item, and after that has expired.
		_, err := w.Reader.StreamPage(t.Context(), "f", 1, api.PageQuery{})
		if problem, ok := errors.AsType[*api.Error](err); !ok || problem.Code != api.ErrStreamTruncated || problem.FirstStream != 3 {
			t.Fatalf("got %v, want stream_truncated with first_stream 3", err)
		}
		w.settle()
	}
}

func TestAStreamExpires(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	for _, ttl := range []int64{60, 0} {
		s, err := w.Writer.Open(t.Context(), "f", api.OpenRequest{TTLS: ttl}, "")
		w.ok(err)
		_, err = w.Writer.Append(t.Context(), ingest.Batch{Feed: "f", Stream: s.Stream, Records: []api.Record{put("k", 0, "v")}})
		w.ok(err)
	}
	w.pass(time.Hour)
	_, err := w.Writer.Seal(t.Context(), "f", 1, api.SealRequest{})
	w.refused(err, api.ErrStreamAborted)
	w.settle()
	if _, err = w.Writer.Seal(t.Context(), "f", 2, api.SealRequest{}); err != nil ||
		len(w.offsets("f", api.PageQuery{})) != 1 || len(w.objects("/wal/")) > 0 {
		t.Errorf("sealing the stream with no ttl: %v; WAL objects left: %v", err, w.objects("/wal/"))
	}
}

func TestARangeThatIsTooLargeNamesAnEndThatFits(t *testing.T) {
	w := newWorld(t, engine.Options{Query: query.Options{RangeRecords: 5}})
	w.create("f", api.SettingsPatch{})
	for range 4 {
		w.commit("f", put("a", 0, "v"), put("b", 0, "v"))
	}
	_, err := w.read("f", api.PageQuery{Mode: api.Latest})
	if w.refused(err, api.ErrTooLarge); !strings.Contains(err.Error(), "to=2 ") {
		t.Errorf("%q does not name to=2", err)
	}
	if got := w.offsets("f", api.PageQuery{Mode: api.Latest, To: "2"}); !slices.Equal(got, []api.Offset{2, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestARangeCannotBeCutShortHalfWay(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 0, "1"), put("b", 0, "1"))
	w.commit("f", put("b", 0, "2"))
	page, err := w.Reader.Page(t.Context(), "f", api.PageQuery{Mode: api.Latest, Limit: 1})
	w.ok(err)
	_, err = w.read("f", api.PageQuery{Mode: api.Latest, From: page.End, To: "1"})
	w.refused(err, api.ErrInvalidCursor)
}

func TestASubscriptionPastToHasNothingToRead(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.create("f", api.SettingsPatch{})
	w.commit("f", put("a", 0, "1"))
	w.commit("f", put("a", 0, "2"))
	_, _, err := w.Subscriptions.Bind(t.Context(), "s", "f", api.Head)
	w.ok(err)
	page, err := w.Subscriptions.Page(t.Context(), subscription.Ref{Name: "s"}, api.SubscriptionQuery{PageQuery: api.PageQuery{To: "1"}})
	if err != nil || len(page.Records) > 0 || page.More {
		t.Errorf("got %+v, %v", page, err)
	}
}
