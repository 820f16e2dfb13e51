package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// forked returns a world with feed "main" and its fork "fix", which both have a to e.
func forked(t *testing.T) *world {
	w := newWorld(t, engine.Options{})
	w.create("main", api.SettingsPatch{})
	w.commit("main", put("a", 1, "0"), put("b", 1, "0"), put("c", 1, "0"), put("d", 1, "0"), put("e", 1, "0"))
	before := len(w.objects(""))
	if w.ok(w.Feeds.Fork(t.Context(), "main", api.ForkRequest{Name: "fix"})); len(w.objects("")) != before {
		t.Fatal("the fork wrote objects")
	}
	return w
}

func (w *world) wantState(feed, want string) {
	w.t.Helper()
	records, err := w.read(feed, api.PageQuery{Mode: api.Latest})
	w.ok(err)
	var state []string
	for _, r := range records {
		if r.Form != api.Tombstone {
			state = append(state, r.Key+"="+string(r.Value))
		}
	}
	if slices.Sort(state); strings.Join(state, " ") != want {
		w.t.Fatalf("%s has %v, want %s", feed, state, want)
	}
}

func (w *world) wantPreview(left, right, want string) {
	w.t.Helper()
	var got []string
	for q := (api.ListQuery{Limit: 1}); ; {
		page, err := w.Merger.Preview(w.t.Context(), api.MergeRequest{Left: left, Right: right}, q)
		if w.ok(err); got == nil {
			got = append(got, page.Base)
		}
		for _, c := range page.Changes {
			got = append(got, c.Key+":"+string(c.Take)+map[bool]string{true: "!"}[c.Conflict])
		}
		if q.After = page.Next; page.Next == "" {
			break
		}
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("the preview is %v, want %s", got, want)
	}
}

func (w *world) merge(left, right string, policy api.ConflictPolicy) api.MergeResult {
	w.t.Helper()
	result, err := w.Merger.Apply(w.t.Context(), api.MergeRequest{Left: left, Right: right, OnConflict: policy})
	w.ok(err)
	return result
}

func TestMergeConflicts(t *testing.T) {
	for policy, want := range map[api.ConflictPolicy]string{
		api.ConflictLeft:    "a=L c=L d=L e=0 f=R",
		api.ConflictRight:   "a=L c=R e=0 f=R",
		api.ConflictVersion: "a=L c=L e=0 f=R",
	} {
		w := forked(t)
		w.commit("main", put("a", 2, "L"), put("c", 9, "L"), put("d", 2, "L"))
		w.commit("fix", tombstone("b", 1), put("c", 2, "R"), tombstone("d", 2), put("f", 0, "R"))
		w.wantPreview("main", "fix", "main@1 a:left b:right c:left! d:right! f:right")
		_, err := w.Merger.Apply(t.Context(), api.MergeRequest{Left: "main", Right: "fix"})
		w.refused(err, api.ErrMergeConflict)
		_, err = w.Merger.Apply(t.Context(), api.MergeRequest{Left: "main@1", Right: "fix"})
		w.refused(err, api.ErrHeadMoved)

		if result := w.merge("main", "fix", policy); *result.Commit != 3 {
			t.Errorf("%s: the merge is commit %d, want 3", policy, *result.Commit)
		}
		w.wantState("main", want)
		if again := w.merge("main", "fix", api.ConflictFail); again != (api.MergeResult{}) {
			t.Errorf("%s: a second merge gave %+v", policy, again)
		}
	}
}

func TestMergingBackAndForthFindsNoFalseConflict(t *testing.T) {
	w := forked(t)
	w.commit("fix", put("a", 2, "1"))
	w.merge("main", "fix", "")
	w.commit("fix", put("a", 3, "2"))
	w.wantPreview("main", "fix", "fix@2 a:right")
	w.merge("main", "fix", "")

	w.commit("main", put("a", 4, "3"))
	w.wantPreview("fix", "main", "fix@3 a:right")
	w.merge("fix", "main", "")
	w.commit("fix", put("a", 5, "4"))
	w.wantPreview("main", "fix", "main@4 a:right")
}

func TestAMergeThatTakesNothingIsStillTheNextBase(t *testing.T) {
	w := forked(t)
	w.commit("main", put("a", 2, "L"))
	w.commit("fix", put("a", 2, "R"))
	if result := w.merge("main", "fix", api.ConflictLeft); result.Commit != nil {
		t.Fatalf("it made commit %d", *result.Commit)
	}
	w.wantPreview("main", "fix", "fix@2 a:left")
}

func TestMergeBases(t *testing.T) {
	w := forked(t)
	w.commit("main", put("a", 2, "1"))
	w.ok(w.Feeds.Fork(t.Context(), "main", api.ForkRequest{Name: "sibling"}))
	w.create("stranger", api.SettingsPatch{})
	w.wantPreview("main", "main@1", "main@1 a:left")
	w.ok(w.Feeds.Delete(t.Context(), "main"))
	w.settle()
	w.wantPreview("fix", "sibling", "sibling@1 a:right") // An ancestor's commit goes by a side that shares it.
	_, err := w.Merger.Preview(t.Context(), api.MergeRequest{Left: "fix", Right: "stranger"}, api.ListQuery{})
	w.refused(err, api.ErrNoCommonBase)
}

func TestWhatRetentionTookFromTheRightIsNotADelete(t *testing.T) {
	w := forked(t)
	w.commit("fix", put("a", 2, "R"))
	w.commit("fix", put("b", 2, "R"))
	w.ok(w.Compactor.Trim(t.Context(), "fix", "2"))
	w.merge("main", "fix", "")
	w.wantState("main", "a=0 b=R c=0 d=0 e=0")
}

func TestTheJanitorFinishesAMergeThatStoppedHalfWay(t *testing.T) {
	w := forked(t)
	stream := halfMerged(w)
	_, err := w.Writer.Append(t.Context(), ingest.Batch{Feed: "main", Stream: stream, Records: []api.Record{put("outsider", 0, "x")}})
	w.refused(err, api.ErrStreamClosed)
	_, err = w.Writer.Seal(t.Context(), "main", stream, api.SealRequest{})
	w.refused(err, api.ErrStreamClosed)

	w.pass(2 * time.Minute)
	w.wantPreview("main", "fix", "fix@4")
	if got := len(w.offsets("main", api.PageQuery{From: "1", To: "2"})); got != 12_000 {
		t.Errorf("the merge wrote %d records, want 12,000", got)
	}
}

func TestAMergeThatCanNeverFinishIsAbortedThoughTheFirstTryFails(t *testing.T) {
	w := forked(t)
	w.commit("fix", put("a", 2, "R"))
	down := storagetest.Before(errors.New("the service is down"))
	result, err := w.faulty(down.On(storagetest.BlobPut)).Merger.Apply(t.Context(), api.MergeRequest{Left: "main", Right: "fix"})
	w.ok(err)
	w.ok(w.Feeds.Delete(t.Context(), "fix"))

	w.clock.Advance(2 * time.Minute)
	endsAStream := func(call storagetest.Call) bool {
		return slices.ContainsFunc(call.Writes, func(write storage.Write) bool { return strings.HasPrefix(write.Key.Partition, "unfinished/") })
	}
	if w.faulty(down.When(endsAStream)).Tasks.RunDue(t.Context(), storage.UpkeepJobs) == nil {
		t.Error("the sweep hid that the abort failed")
	}
	w.ok(w.Tasks.RunDue(t.Context(), storage.UpkeepJobs))
	stream, err := w.Catalog.Stream(t.Context(), w.identity("main"), result.Stream)
	if w.ok(err); stream.State != api.StreamAborted {
		t.Errorf("the merge's stream is %s", stream.State)
	}
}

func TestATrimOnEitherSideChangesNoMerge(t *testing.T) {
	for _, trimmed := range []string{"main", "fix"} {
		w := newWorld(t, engine.Options{})
		w.create("main", api.SettingsPatch{})
		w.commit("main", put("changed", 1, "0"), put("deleted", 1, "0"), put("late", 5, "0"))
		w.commit("main", put("z", 1, "0"))
		w.ok(w.Feeds.Fork(t.Context(), "main", api.ForkRequest{Name: "fix"}))
		w.commit("fix", put("changed", 2, "R"), tombstone("deleted", 2), put("late", 4, "stale"))
		w.ok(w.Compactor.Trim(t.Context(), trimmed, "1"))
		w.merge("main", "fix", api.ConflictFail)
		w.wantState("main", map[string]string{"main": "changed=R z=0", "fix": "changed=R late=0 z=0"}[trimmed])
	}
}

func TestABaseIsFoundThroughAThirdFeed(t *testing.T) {
	w := forked(t)
	w.ok(w.Feeds.Fork(t.Context(), "main", api.ForkRequest{Name: "sibling"}))
	w.commit("fix", put("a", 2, "1"))
	w.merge("main", "fix", "")
	w.merge("sibling", "main", "")
	w.commit("fix", put("a", 3, "2"))
	w.wantPreview("sibling", "fix", "fix@2 a:right")
}

// halfMerged returns the open stream of a merge of 12,000 keys that stopped after its first append.
func halfMerged(w *world) api.StreamNum {
	for batch := range 3 {
		records := make([]api.Record, 4000)
		for i := range records {
			records[i] = put(fmt.Sprint(batch, "-", i), 0, "R")
		}
		w.commit("fix", records...)
	}
	broken := w.faulty(storagetest.Before(errors.New("the function died")).Nth(2).Naming("/wal/").On(storagetest.BlobPut))
	result, err := broken.Merger.Apply(w.t.Context(), api.MergeRequest{Left: "main", Right: "fix"})
	if w.ok(err); result.Stream == 0 || result.Applied != 12_000 {
		w.t.Fatalf("got %+v, want a stream to watch", result)
	}
	return result.Stream
}

func TestPartOfAMergeIsNeverCommitted(t *testing.T) {
	w := forked(t)
	stream, err := w.Catalog.Stream(t.Context(), w.identity("main"), halfMerged(w))
	w.ok(err)
	_, err = w.Catalog.CloseExplicit(t.Context(), stream, api.SealRequest{}, w.clock.Now()) // as the first release let a client do
	w.ok(err)
	w.pass(2 * time.Minute)
	w.wantState("main", "a=0 b=0 c=0 d=0 e=0")
	if result := w.merge("main", "fix", ""); result.Applied != 12_000 {
		t.Errorf("the next merge took %d keys, want all 12,000", result.Applied)
	}
}

func TestUndoingACommitByMergeIsTheSameAfterAnUnrelatedTrim(t *testing.T) {
	for _, trimmed := range []bool{false, true} {
		w := newWorld(t, engine.Options{})
		w.create("w", api.SettingsPatch{RequireVersion: new(true)})
		w.commit("w", put("unrelated", 1, "0"))
		w.commit("w", tombstone("unrelated", 2), put("a", 1, "0"))
		w.commit("w", put("a", 2, "1"), put("n", 1, "1"))
		if trimmed {
			w.ok(w.Compactor.Trim(t.Context(), "w", "1"))
		}
		result, err := w.Merger.Apply(t.Context(), api.MergeRequest{Left: "w", Right: "w@2", Base: "w@3"})
		if w.ok(err); result.Applied != 2 || result.Trimmed != trimmed {
			t.Errorf("trimmed %t: got %+v", trimmed, result)
		}
		w.wantState("w", "a=0")
		w.commit("w", put("n", 1, "1")) // The source delivers it again.
		w.wantState("w", "a=0")
	}
}

func TestATrimIsNotADeleteUnderABaseThatIsNamed(t *testing.T) {
	for _, base := range []string{"main@1", "main@2"} {
		w := forked(t)
		w.commit("main", put("z", 1, "L"))
		w.commit("fix", put("a", 2, "R"), put("z", 1, "L"))
		w.ok(w.Compactor.Trim(t.Context(), "fix", "1"))
		_, err := w.Merger.Apply(t.Context(), api.MergeRequest{Left: "main", Right: "fix", Base: base})
		w.ok(err)
		w.wantState("main", "a=R b=0 c=0 d=0 e=0 z=L")
	}
}

func TestDeeplyNestedForksKeepTheirBase(t *testing.T) {
	w := forked(t)
	for _, line := range []string{"x", "y"} {
		parent := "fix"
		for depth := range 40 {
			name := fmt.Sprint(line, depth)
			w.ok(w.Feeds.Fork(t.Context(), parent, api.ForkRequest{Name: name}))
			parent = name
		}
	}
	w.commit("x39", put("a", 2, "R"))
	w.wantPreview("main", "x39", "main@1 a:right")
	w.wantPreview("y39", "x39", "x39@1 a:right")
}
