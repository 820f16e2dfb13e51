package apitest

import (
	"net/http"
	"sync/atomic"

	"github.com/sealfeed/sealfeed/shared/api"
)

func reject(api.Delivery) int { return http.StatusUnprocessableEntity }

// pushToFickle pushes to a receiver that rejects every request until accepting is set.
func (f feed) pushToFickle(mode api.Mode, dead feed) (r *receiver, accepting *atomic.Bool) {
	accepting = new(atomic.Bool)
	return f.pushTo(api.PushSettings{Mode: mode, DeadLetter: dead.Name(), MaxAttempts: 1}, func(d api.Delivery) int {
		if accepting.Load() {
			return accept(d)
		}
		return reject(d)
	}), accepting
}

func lettersOfAReplacedSubscription(s *session) {
	ctx, f, dead := s.Context(), s.newFeed(""), s.feed(randomName())
	r, accepting := f.pushToFickle(api.Raw, dead)
	f.commit(put("k", 0, "of the old feed"))
	r.catchUp()
	withoutIDs := dead.settle()[0] // as an earlier release wrote it
	delete(withoutIDs.Headers, api.HeaderFeedID)
	delete(withoutIDs.Headers, api.HeaderSubscriptionID)
	dead.commit(withoutIDs)
	settings := must(r.Push(ctx))(s).PushSettings

	f.replace()
	accepting.Store(true)
	r.expectSecret(must(f.Subscription(r.name, "").SetPush(ctx, api.PushRequest{PushSettings: settings}))(s).Secret)
	equal(s, "the redrive", must(r.Redrive(ctx))(s), api.Redrive{})
	r.catchUp()
	equal(s, "what the new receiver got", r.accepted(), nil)
}

func supersededLetters(s *session) {
	for mode, want := range map[api.Mode][]string{api.Raw: {"a1", "b1", "c1"}, api.Latest: {"c1"}, api.Changes: {"b1", "c1"}} {
		s.run(string(mode), func(s *session) {
			f := s.newFeed("")
			r, accepting := f.pushToFickle(mode, s.feed(randomName()))
			f.commit(put("a", 1, "a1"), put("b", 1, "b1"), put("c", 1, "c1"))
			r.catchUp()
			accepting.Store(true)
			f.commit(put("a", 2, "a2"), put("b", 2, "b1"), put("c", 0, "late")) // CHANGES does not send b again.
			r.catchUp()
			before := len(r.accepted())

			sent := int64(len(want))
			equal(s, "the redrive", must(r.Redrive(s.Context()))(s), api.Redrive{Records: sent, Superseded: 3 - sent})
			equal(s, "the letters that are left", r.catchUp().DeadLetters.Records, 0)
			equal(s, "what was redriven", values(r.accepted()[before:]), want)
		})
	}
}

func lettersThatStillExist(s *session) {
	ctx, f, dead := s.Context(), s.newFeed(""), s.feed(randomName())
	r, _ := f.pushToFickle(api.Raw, dead)
	left := func() int64 { return r.catchUp().DeadLetters.Records }
	for _, key := range []string{"a", "b", "c"} {
		f.commit(put(key, 0, "v"))
		r.catchUp()
		dead.settle()
	}
	equal(s, "the letters", left(), 3)
	must(dead.Trim(ctx, "1"))(s)
	equal(s, "after a trim", left(), 2)
	must(dead.Erase(ctx, api.EraseRequest{Keys: []string{"b"}}))(s)
	equal(s, "after an erasure", left(), 1)
	s.ok(dead.Delete(ctx))
	equal(s, "after their feed is deleted", left(), 0)
	must(dead.Create(ctx, api.SettingsPatch{}))(s)
	equal(s, "after it is made anew", left(), 0)
	f.commit(put("d", 0, "v"))
	equal(s, "with a new letter", left(), 1)
}
