package subscription_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

func TestAdvance(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	w.commit(keyless(200)...)
	advance := func(req api.AdvanceRequest) (api.Subscription, error) { return w.subs.Advance(t.Context(), sub, req) }
	start, half := w.describe().Position, w.page(api.SubscriptionQuery{Segments: "0-63"})

	w.refused(api.ErrInvalidRequest, errOf(advance(api.AdvanceRequest{End: half.End, Segments: "0-64"})))
	s := must(advance(api.AdvanceRequest{End: half.End, Expect: start, Properties: map[string]string{"a": "1", "b": "1"}}))(t)
	equal(t, "the slowest", summary(s), "commit 0, next 0, backlog 200, acked 0")
	equal(t, "the others", s.Segments[0], api.SegmentPosition{
		Segments: "0-63", Position: must(w.engine.Reader.Head(t.Context(), "f"))(t).Cursor, NextOffset: 200,
	})
	w.refused(api.ErrPositionConflict, errOf(advance(api.AdvanceRequest{End: half.End, Expect: start})))
	w.refused(api.ErrPositionConflict, errOf(advance(api.AdvanceRequest{End: api.Head, Expect: "9"})))

	must(advance(api.AdvanceRequest{End: "offset:5", Properties: map[string]string{"b": "2"}}))(t)
	must(advance(api.AdvanceRequest{End: "offset:5", Properties: map[string]string{"c": "at the same position"}}))(t)
	s = must(advance(api.AdvanceRequest{End: "offset:4", Properties: map[string]string{"b": "older"}}))(t)
	equal(t, "properties", s.Properties, map[string]string{"a": "1", "b": "2", "c": "at the same position"})
	w.refused(api.ErrTooLarge, errOf(advance(api.AdvanceRequest{
		End: api.Head, Properties: map[string]string{"a": strings.Repeat("x", 17<<10)},
	})))
	equal(t, "after a refusal", w.describe(), s)
}

func TestBadRequests(t *testing.T) {
	w, ctx := newWorld(t, memstore.NewClock()), t.Context()
	w.commit(keyless(3)...)
	for _, segments := range []string{"128", "5-4", "1,", "-1", "a", "1-2-3", " 1"} {
		w.refused(api.ErrInvalidRequest, errOf(w.subs.Page(ctx, sub, api.SubscriptionQuery{Segments: segments})))
	}
	dedup := api.SubscriptionQuery{Segments: "0-1", PageQuery: api.PageQuery{Mode: api.Dedup}}
	w.refused(api.ErrInvalidRequest, errOf(w.subs.Page(ctx, sub, dedup)))
	dedup.Since = "0"
	equal(t, "DEDUP since 0", offsets(w.page(dedup).Records), []api.Offset{0})

	w.refused(api.ErrInvalidRequest, errOf(w.advance("")))
	w.refused(api.ErrPositionAhead, errOf(w.advance("2")))
	w.refused(api.ErrInvalidRequest, errOf(w.subs.Seek(ctx, sub, "")))
	w.refused(api.ErrInvalidRequest, errOf(w.ack(1, -1)))
	w.refused(api.ErrPositionAhead, errOf(w.ack(1, 3)))
	w.refused(api.ErrInvalidRequest, errOf(w.subs.Ack(ctx, sub, api.AckRequest{Ranges: []api.OffsetRange{{2, 1}}})))
	w.refused(api.ErrInvalidCursor, errOf(w.subs.Acks(ctx, sub, api.ListQuery{After: "x"})))
	w.refused(api.ErrInvalidRequest, errOf(w.subs.Join(ctx, sub, "a", api.JoinRequest{LeaseMS: 999})))
	w.refused(api.ErrInvalidRequest, errOf(w.subs.Join(ctx, sub, "a/b", api.JoinRequest{})))
	w.refused(api.ErrLeaseLost, errOf(w.subs.Page(ctx, sub, api.SubscriptionQuery{Member: "stranger"})))
	w.bind("other", "")
	w.refused(api.ErrInvalidCursor, errOf(w.subs.Advance(ctx, subscription.Ref{Name: "other"},
		api.AdvanceRequest{End: w.page(api.SubscriptionQuery{}).End})))
	equal(t, "after all that", summary(w.describe()), "commit 0, next 0, backlog 3, acked 0")
}

func TestASeekOverrulesEarlierPages(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	w.commit(keyless(5)...)
	end := w.page(api.SubscriptionQuery{}).End
	must(w.ack(3))(t)
	must(w.subs.Seek(t.Context(), sub, "offset:1"))(t)
	w.refused(api.ErrPositionConflict, errOf(w.advance(end)))
	w.refused(api.ErrPositionConflict, errOf(w.subs.Ack(t.Context(), sub, api.AckRequest{Offsets: []api.Offset{1}, Cursor: end})))
	w.refused(api.ErrPositionConflict, errOf(w.subs.Page(t.Context(), sub, api.SubscriptionQuery{PageQuery: api.PageQuery{From: end}})))
	equal(t, "records", offsets(w.page(api.SubscriptionQuery{}).Records), []api.Offset{1, 2, 3, 4})
}

func TestSegmentsChangeHandsOnlyWhenTheirOwnerIsDone(t *testing.T) {
	clock := memstore.NewClock()
	w, ctx := newWorld(t, clock), t.Context()
	w.commit(keyless(256)...)
	join := func(id string, busy bool) string {
		return must(w.subs.Join(ctx, sub, id, api.JoinRequest{Busy: busy}))(t).Segments
	}
	poll := func(id string) (api.Page, error) {
		return w.subs.Poll(ctx, sub, api.SubscriptionQuery{Member: id, PageQuery: api.PageQuery{Limit: 10}}, subscription.Wait{})
	}
	equal(t, "the first", join("a", false), "0-127")
	early := must(poll("a"))(t)
	equal(t, "a joiner", join("b", false), "")
	equal(t, "a busy member", join("a", true), "0-127")
	idle := must(poll("b"))(t)
	equal(t, "the joiner's page", len(idle.Records), 0)
	equal(t, "and its advance", must(w.advance(idle.End))(t).NextOffset, 0)
	must(w.advance(early.End))(t)

	stalled := must(poll("a"))(t)
	equal(t, "after the first has polled", join("b", false), "64-127")
	w.refused(api.ErrLeaseLost, errOf(w.advance(early.End)))

	clock.Advance(20 * time.Second)
	equal(t, "the joiner's records", must(poll("b"))(t).Records[0].Offset, 64)
	clock.Advance(10 * time.Second)
	equal(t, "records taken over", must(poll("b"))(t).Records[0].Offset, 10)
	w.refused(api.ErrLeaseLost, errOf(poll("a")))
	w.refused(api.ErrLeaseLost, errOf(w.subs.Join(ctx, sub, "a", api.JoinRequest{Busy: true})))
	w.refused(api.ErrLeaseLost, errOf(w.advance(stalled.End)))

	w.ok(w.subs.Leave(ctx, sub, "b"))
	w.ok(w.subs.Leave(ctx, sub, "b"))
	equal(t, "back again", join("a", false), "0-127")
	w.refused(api.ErrLeaseLost, errOf(w.advance(stalled.End)))
	w.refused(api.ErrLeaseLost, errOf(w.subs.Ack(ctx, sub, api.AckRequest{Offsets: []api.Offset{10}, Cursor: stalled.End})))
}

func every(step, first, n api.Offset) (some []api.Offset) {
	for i := range n {
		some = append(some, first+i*step)
	}
	return some
}

func TestManyAcks(t *testing.T) {
	const most = catalog.MaxAckRanges
	w := newWorld(t, memstore.NewClock())
	w.commit(keyless(2*most + 10)...)
	for some := range slices.Chunk(every(2, 1, most), 2100) {
		must(w.ack(some...))(t)
	}
	w.refused(api.ErrTooLarge, errOf(w.ack(2*most+5)))

	var written int
	counted := w.process(func(_ context.Context, call storagetest.Call, do func() error) error {
		for _, write := range call.Writes {
			written += storage.Item{Key: write.Key, Attrs: write.Set}.Size()
		}
		return do()
	})
	must(counted.Subscriptions.Ack(t.Context(), sub, api.AckRequest{Offsets: []api.Offset{5000}}))(t)
	if written > 8<<10 {
		t.Errorf("one ack wrote %d bytes", written)
	}

	var listed []api.OffsetRange
	for q := (api.ListQuery{Limit: 7000}); ; {
		list := must(w.subs.Acks(t.Context(), sub, q))(t)
		if listed, q.After = append(listed, list.Ranges...), list.Next; list.Next == "" {
			break
		}
	}
	equal(t, "ranges", len(listed), most-1)
	equal(t, "the joined one", listed[2499], api.OffsetRange{4999, 5001})
	equal(t, "a page", offsets(w.page(api.SubscriptionQuery{}).Records), every(2, 0, 1000))

	s := must(w.subs.Ack(t.Context(), sub, api.AckRequest{Ranges: []api.OffsetRange{{0, 2*most - 2}}}))(t)
	equal(t, "the gaps filled", summary(s), "commit 10, next 100000, backlog 10, acked 0")
	equal(t, "items", w.items("subscription/"), 1)
}

func (w *world) items(prefix string) int {
	return len(slices.DeleteFunc(w.backend.Table.Items(), func(item storage.Item) bool { return !strings.HasPrefix(item.Partition, prefix) }))
}

func TestADamagedChunkIsAnError(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	w.commit(keyless(5)...)
	must(w.ack(3))(t)
	must(w.backend.Table.Write(t.Context(), storage.Write{
		Op: storage.Delete, Key: storage.Key{Partition: "subscription/s", Sort: "acks/00"},
	}))(t)
	w.refused(api.ErrCorrupt, errOf(w.subs.Page(t.Context(), sub, api.SubscriptionQuery{})))
	w.ok(w.subs.Delete(t.Context(), sub))
}

// tornTable answers its first query with the first item as it was before the last transaction.
type tornTable struct {
	storage.Table
	stale []storage.Item
}

func (t *tornTable) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	page, err := t.Table.Query(ctx, q)
	copy(page.Items, t.stale)
	t.stale = nil
	return page, err
}

func TestHalfATransactionIsNotBelieved(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	w.commit(keyless(5)...)
	must(w.ack(3))(t)
	ports := w.backend.Ports()
	ports.Table = &tornTable{ports.Table, must(ports.Table.Query(t.Context(), storage.Query{Partition: "subscription/s", Limit: 1}))(t).Items}
	must(w.ack(1))(t)
	w.subs = engine.New(ports, engine.Options{}).Subscriptions
	equal(t, "records", offsets(w.page(api.SubscriptionQuery{}).Records), []api.Offset{0, 2, 4})
}

func TestAWriteThatLandsTwiceCountsOnce(t *testing.T) {
	w, ctx := newWorld(t, memstore.NewClock()), t.Context()
	w.commit(keyless(5)...)
	subs, ref := w.process(storagetest.Twice().On(storagetest.Mutations...)).Subscriptions, subscription.Ref{Name: "twice"}
	s, created, err := subs.Bind(ctx, ref.Name, "f", "")
	w.ok(err)
	equal(t, "created", created, true)
	must(subs.Advance(ctx, ref, api.AdvanceRequest{End: "offset:1", Expect: s.Position}))(t)
	equal(t, "an ack", summary(must(subs.Ack(ctx, ref, api.AckRequest{Offsets: []api.Offset{1, 3}}))(t)),
		"commit 0, next 2, backlog 2, acked 1")
	w.ok(subs.Delete(ctx, ref))
	w.refused(api.ErrSubscriptionNotFound, subs.Delete(ctx, ref))
}

func TestNothingOfADeletedFeedReadsItsSuccessor(t *testing.T) {
	w, ctx := newWorld(t, memstore.NewClock()), t.Context()
	w.commit(keyless(3)...)
	w.bind("forgotten", "")
	must(w.ack(1))(t)
	old := must(w.subs.Poll(ctx, sub, api.SubscriptionQuery{PageQuery: api.PageQuery{From: api.Head}}, subscription.Wait{For: time.Second}))(t)
	stored := w.backend.Table.Items()

	w.ok(w.engine.Feeds.Delete(ctx, "f"))
	w.ok(w.engine.Tasks.RunDue(ctx, storage.UpkeepJobs))
	equal(t, "items left", w.items("subscription")+w.items("waiter"), 0)
	for _, item := range stored { // as if the janitor had not come yet
		if strings.HasPrefix(item.Partition, "subscription") {
			must(w.backend.Table.Write(ctx, storage.Write{Op: storage.Put, Key: item.Key, Set: item.Attrs}))(t)
		}
	}
	must(w.engine.Feeds.Create(ctx, "f", api.SettingsPatch{}))(t)
	w.commit(keyless(5)...)

	w.refused(api.ErrSubscriptionNotFound, errOf(w.subs.Page(ctx, sub, api.SubscriptionQuery{})))
	w.refused(api.ErrSubscriptionNotFound, errOf(w.advance(api.Head)))
	w.refused(api.ErrInvalidCursor, errOf(w.subs.PollFeed(ctx, "f", api.PageQuery{From: old.End}, subscription.Wait{})))
	w.bind("s", "")
	w.refused(api.ErrInvalidCursor, errOf(w.advance(old.End)))
	list := must(w.subs.List(ctx, "", api.ListQuery{Limit: 1}, func(string) bool { return true }))(t)
	equal(t, "the list", list, api.SubscriptionList{Subscriptions: []api.Subscription{w.describe()}})
	equal(t, "the new subscription", summary(w.describe()), "commit 0, next 0, backlog 5, acked 0")
}

func TestTheFloor(t *testing.T) {
	w, ctx := newWorld(t, memstore.NewClock()), t.Context()
	for range 4 {
		w.commit(keyed("a", "b", "c")...)
	}
	trim := func(e *engine.Engine, through api.Position) api.CommitNum {
		w.ok(e.Compactor.Trim(ctx, "f", through))
		return must(w.engine.Reader.Head(ctx, "f"))(t).Floor
	}
	equal(t, "with no hold", trim(w.engine, "1"), 1)
	equal(t, "truncated", w.describe().Truncated, true)
	w.refused(api.ErrCommitTruncated, errOf(w.subs.Page(ctx, sub, api.SubscriptionQuery{})))
	equal(t, "still truncated", must(w.ack(0))(t).Truncated, true)
	w.refused(api.ErrCommitTruncated, errOf(w.subs.Seek(ctx, sub, "0")))

	w.ok(w.engine.Feeds.Update(ctx, "f", api.SettingsPatch{HoldForSubscriptions: new(true)}))
	must(w.subs.Seek(ctx, sub, api.Head))(t)
	racing := w.process(storagetest.Fault(func(_ context.Context, _ storagetest.Call, do func() error) error {
		must(w.subs.Seek(ctx, sub, "2"))(t)
		return do()
	}).Nth(1).On(storagetest.TableWrite, storagetest.TableTransact))
	equal(t, "under a seek that came as the floor rose", trim(racing, "3"), 2)

	latest := api.SubscriptionQuery{PageQuery: api.PageQuery{Mode: api.Latest, Limit: 1}}
	equal(t, "the middle of a range", must(w.advance(w.page(latest).End))(t).NextOffset, 10)
	equal(t, "under a range", trim(w.engine, "3"), 2)
	w.refused(api.ErrInvalidCursor, errOf(w.subs.Page(ctx, sub, api.SubscriptionQuery{})))
}

func TestAcksPassWhatCompactionRemoved(t *testing.T) {
	w := newWorld(t, memstore.NewClock())
	w.commit(keyed("a", "b", "a", "c", "c")...)
	w.commit(keyed("d")...)
	equal(t, "compacted", must(w.engine.Compactor.Compact(t.Context(), "f", "1"))(t), true)
	must(w.subs.Seek(t.Context(), sub, api.Earliest))(t)
	equal(t, "records", offsets(w.page(api.SubscriptionQuery{}).Records), []api.Offset{1, 2, 4, 5})
	equal(t, "some", must(w.ack(1, 5))(t).NextOffset, 2)
	equal(t, "the rest", offsets(w.page(api.SubscriptionQuery{}).Records), []api.Offset{2, 4})
	equal(t, "all", summary(must(w.ack(2, 4))(t)), "commit 2, next 6, backlog 0, acked 0")
}
