package apitest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const transact = "POST /v1/transactions"

// copying returns the body of a transaction that appends one value to a feed and moves past a page.
func copying(to feed, value, subscription string, end api.Position) string {
	return fmt.Sprintf(`{"appends": [{"feed": %q, "records": [{"value": %q}]}], "advance": {"subscription": %q, "end": %q}}`,
		to.Name(), value, subscription, end)
}

// subscribe creates a subscription at the feed's start, and returns its name and a handle.
func (f feed) subscribe() (string, *client.Subscription) {
	f.s.Helper()
	name := randomName()
	f.s.do("PUT /v1/subscriptions/"+name+"?feed="+f.Name(), "").is(http.StatusCreated)
	return name, f.s.client.Subscription(name)
}

func (s *session) page(sub *client.Subscription, from api.Position, limit int) api.Page {
	s.Helper()
	return must(sub.Page(s.Context(), api.SubscriptionQuery{PageQuery: api.PageQuery{From: from, Limit: limit}}))(s)
}

func transactions(s *session) {
	left, right := s.newFeed(""), s.newFeed("")
	name, sub := s.exampleFeed().subscribe()
	first := s.page(sub, "", 3)
	second := s.page(sub, first.End, 3)
	overlapping := s.page(sub, "", 5)

	s.do(transact, copying(left, "too early", name, second.End)).refused(api.ErrPositionConflict)
	tx := api.Transaction{
		Appends: []api.Append{
			{Feed: left.Name(), Records: []api.Record{put("a", 0, "1"), {Form: api.JSON, Value: []byte(`{"n":1.50,"n":2}`)}}},
			{Feed: right.Name(), Records: []api.Record{put("b", 0, "2")}},
		},
		Advance: &api.TransactionAdvance{Subscription: name, End: first.End, Properties: map[string]string{"run": "7"}},
	}
	result := must(s.client.Transact(s.Context(), tx, client.Sealed(), client.IdempotencyKey("k")))(s)
	equal(s, "the counts and commits", fmt.Sprint(result.Appends[0].Count, result.Appends[0].Commit, result.Appends[1].Commit), "2 1 1")
	equal(s, "the subscription", fmt.Sprint(result.Subscription.NextOffset, result.Subscription.Properties), "3 map[run:7]")

	repeat := must(s.client.Transact(s.Context(), tx, client.Sealed(), client.IdempotencyKey("k")))(s)
	result.Appends[0].Duplicate, result.Appends[1].Duplicate = true, true
	equal(s, "a repeat under the key", repeat.Appends, result.Appends)
	s.do(transact, copying(right, "other", name, second.End), "Idempotency-Key", "k").refused(api.ErrIdempotencyConflict)
	s.do(transact, copying(left, "again", name, first.End)).refused(api.ErrPositionConflict)
	s.do(transact, copying(left, "overlap", name, overlapping.End)).refused(api.ErrPositionConflict)
	s.do(transact+"?seal=true", copying(left, "read ahead", name, second.End)).is(http.StatusOK)

	last := s.page(sub, "", 0)
	advanceOnly := fmt.Sprintf(`{"advance": {"subscription": %q, "end": %q}}`, name, last.End)
	equal(s, "an advance alone", into[api.TransactionResult](s.do(transact, advanceOnly), http.StatusOK).Subscription.Backlog, 0)
	s.do(transact, advanceOnly).refused(api.ErrPositionConflict)
	s.do(transact, copying(left, "idle", name, s.page(sub, "", 0).End)).refused(api.ErrInvalidRequest, "does not move")
	must(sub.Seek(s.Context(), api.Earliest))(s)
	s.do(transact, copying(left, "before the seek", name, first.End)).refused(api.ErrPositionConflict, "seek")

	appendsOnly := api.Transaction{Appends: []api.Append{{Feed: right.Name(), Records: []api.Record{put("c", 0, "3")}}}}
	for _, duplicate := range []bool{false, true} {
		result := must(s.client.Transact(s.Context(), appendsOnly, client.IdempotencyKey("k")))(s)
		equal(s, "appends alone are a duplicate", result.Appends[0].Duplicate, duplicate)
	}
	s.do("POST "+right.path+"/records", oneRecord, "Idempotency-Key", "k").refused(api.ErrIdempotencyConflict)
	s.eventually("the auto stream seals", func() bool { return right.describe().Records == 2 })
	equal(s, "the first feed", values(left.read(api.PageQuery{})), []string{"1", `{"n":1.50,"n":2}`, "read ahead"})
	equal(s, "the second feed", values(right.read(api.PageQuery{})), []string{"2", "3"})
}

func transactionsInAGroup(s *session) {
	source, out := s.newFeed(""), s.newFeed("")
	name, sub := source.subscribe()
	// Records with no key go to the segment of their offset. The poll passes over segment 0's, and waits for its own.
	source.commit(put("", 0, "segment 0"))
	var page api.Page
	s.together(2, func(worker int) (err error) {
		if worker == 0 {
			page, err = sub.Poll(s.Context(), api.SubscriptionQuery{Segments: "1"}, 20*time.Second)
		} else {
			_, err = source.Append(s.Context(), []api.Record{put("", 0, "segment 1")})
		}
		return err
	})
	equal(s, "the poll", values(page.Records), []string{"segment 1"})
	other := must(sub.Page(s.Context(), api.SubscriptionQuery{Segments: "0"}))(s)
	s.do(transact, copying(out, "0", name, other.End)).is(http.StatusOK)
	s.do(transact, copying(out, "1", name, page.End)).is(http.StatusOK)

	source.commit(put("", 0, "segment 2"))
	must(sub.Join(s.Context(), "zombie", time.Hour))(s)
	page = must(sub.Page(s.Context(), api.SubscriptionQuery{Member: "zombie"}))(s)
	s.ok(sub.Leave(s.Context(), "zombie"))
	s.do(transact, copying(out, "zombie", name, page.End)).refused(api.ErrLeaseLost)
	equal(s, "the output", values(out.settle()), []string{"0", "1"})
}

func racingTransactions(s *session) {
	source, out := s.newFeed(""), s.newFeed(`{"seal_after_ms": 0}`)
	var want []string
	var records []api.Record
	for i := range s.scaled(60, 12) {
		want, records = append(want, fmt.Sprint(i)), append(records, put("", 0, fmt.Sprint(i)))
	}
	source.commit(records...)
	name, sub := source.subscribe()
	var committed atomic.Int64
	s.together(4, func(worker int) error {
		for range 2 * len(records) {
			page, err := sub.Page(s.Context(), api.SubscriptionQuery{PageQuery: api.PageQuery{Limit: worker + 1}})
			if err != nil || len(page.Records) == 0 {
				return err
			}
			_, err = s.client.Transact(s.Context(), api.Transaction{
				Appends: []api.Append{{Feed: out.Name(), Records: page.Records}},
				Advance: &api.TransactionAdvance{Subscription: name, End: page.End},
			})
			if err == nil {
				committed.Add(int64(len(page.Records)))
			} else if !errors.Is(err, api.ErrPositionConflict) {
				return err
			}
		}
		return errors.New("the subscription never reached the head")
	})
	equal(s, "the acknowledged records", int(committed.Load()), len(want))
	equal(s, "the output", values(out.settle()), want)
}

func badTransactions(s *session) {
	source, out, strict := s.exampleFeed(), s.newFeed(""), s.newFeed(`{"require_version": true}`)
	name, sub := source.subscribe()
	end := s.page(sub, "", 1).End
	good := fmt.Sprintf(`{"feed": %q, "records": [{"value": "v"}]}`, out.Name())
	beside := func(other string) string {
		return fmt.Sprintf(`{"appends": [%s, %s], "advance": {"subscription": %q, "end": %q}}`, good, other, name, end)
	}
	var nine []string
	for i := range 8 {
		nine = append(nine, fmt.Sprintf(`{"feed": "f%d", "records": [{"value": 1}]}`, i))
	}
	full := strings.Join(slices.Repeat([]string{`{"value": 1}`}, api.MaxAppendRecords), ",")
	_, stranger := source.subscribe()
	for _, c := range []struct {
		body string
		code api.Code
		word string
	}{
		{`{}`, api.ErrInvalidRequest, "empty"},
		{`[]`, api.ErrInvalidRequest, "not an object"},
		{`{"append": []}`, api.ErrInvalidRequest, "unknown field"},
		{`{"appends": [` + good + `], "appends": []}`, api.ErrInvalidRequest, "twice"},
		{`{"appends": [` + good + `]} {}`, api.ErrInvalidRequest, "more after"},
		{`{"appends": [` + good, api.ErrInvalidRequest, "not valid"},
		{`{"advance": {"subscription": "s"}}`, api.ErrInvalidRequest, "end is missing"},
		{`{"advance": {"subscription": "s", "end": "e", "expect": 1}}`, api.ErrInvalidRequest, "expect"},
		{beside(good), api.ErrInvalidRequest, "two appends"},
		{beside(`{"feed": "f", "records": []}`), api.ErrInvalidRequest, "no records"},
		{beside(`{"feed": "f", "records": [{"key": "k"}]}`), api.ErrInvalidRecord, "appends[1]: record 0"},
		{beside(`{"feed": "` + strict.Name() + `", "records": [{"key": "k", "value": 1}]}`), api.ErrInvalidRecord, "require_version"},
		{beside(`{"feed": "` + randomName() + `", "records": [{"value": 1}]}`), api.ErrFeedNotFound, "no feed"},
		{beside(strings.Join(nine, ",")), api.ErrTooLarge, "8 feeds"},
		{beside(`{"feed": "f", "records": [` + full + `]}`), api.ErrTooLarge, "in all"},
		{copying(out, "v", randomName(), end), api.ErrSubscriptionNotFound, "no subscription"},
		{copying(out, "v", name, "1"), api.ErrInvalidCursor, "where a page began"},
		{copying(out, "v", name, must(source.Head(s.Context()))(s).Cursor), api.ErrInvalidCursor, "where a page began"},
		{copying(out, "v", name, s.page(stranger, "", 1).End), api.ErrInvalidCursor, "another subscription"},
	} {
		s.do(transact, c.body).refused(c.code, c.word)
	}
	must(sub.Ack(s.Context(), api.AckRequest{Offsets: []api.Offset{5}}))(s)
	s.do(transact, copying(out, "v", name, end)).refused(api.ErrInvalidRequest, "acknowledged singly")

	equal(s, "the position", must(sub.Describe(s.Context()))(s).NextOffset, 0)
	equal(s, "the output", values(out.settle()), nil)
}

func accessToTransactions(s *session) {
	source, out := s.exampleFeed(), s.newFeed("")
	name, sub := source.subscribe()
	body := copying(out, "v", name, s.page(sub, "", 1).End)
	both := []string{source.Name(), out.Name()}
	s.as(s.token(both, api.ScopeAppend, api.ScopeRead).Token).do(transact, body).refused(api.ErrForbidden, "consume")
	s.as(s.token(both, api.ScopeConsume).Token).do(transact, body).refused(api.ErrForbidden, "append")
	s.as(s.token(both[:1], api.ScopeAdmin).Token).do(transact, body).refused(api.ErrForbidden, out.Name())
	outsider := s.as(s.token(both[1:], api.ScopeAdmin).Token)
	if refusal := outsider.do(transact, body).refused(api.ErrForbidden, name); strings.Contains(refusal.Detail, source.Name()) {
		s.Errorf("the refusal names the subscription's feed: %s", refusal.Detail)
	}
	s.as(s.token(both, api.ScopeAppend, api.ScopeConsume).Token).do(transact, body, "Idempotency-Key", "k").is(http.StatusOK)
	outsider.do(transact, body, "Idempotency-Key", "k").refused(api.ErrForbidden)
	equal(s, "the output", values(out.settle()), []string{"v"})
}
