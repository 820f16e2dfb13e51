package apitest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// lettersFor returns a dead letter for each of the feed's records.
func (f feed) lettersFor(subscription string) (letters []api.Record) {
	described := f.describe()
	for _, r := range f.read(api.PageQuery{}) {
		letters = append(letters, api.Record{Key: r.Key, Value: r.Value, Headers: map[string]string{
			api.HeaderFeed: described.Name, api.HeaderFeedID: described.ID, api.HeaderSubscription: subscription,
			api.HeaderOffset: fmt.Sprint(r.Offset),
		}})
	}
	return letters
}

// setAside makes dead letters of all the feed's records, as a consumer does, and writes one record to each output.
func (f feed) setAside(in feed, outputs ...feed) {
	s := f.s
	name, subscription := f.subscribe()
	tx := api.Transaction{
		Appends: []api.Append{{Feed: in.Name(), Records: f.lettersFor(name)}},
		Advance: &api.TransactionAdvance{Subscription: name, End: s.page(subscription, "", 100).End},
	}
	for _, output := range outputs {
		tx.Appends = append(tx.Appends, api.Append{Feed: output.Name(), Records: []api.Record{put("ann", 0, "derived")}})
	}
	must(s.client.Transact(s.Context(), tx, client.Sealed()))(s)
	s.ok(subscription.Delete(s.Context()))
}

func erasuresReachDeadLetters(s *session) {
	for name, settings := range map[string]string{"keyed": "", "unkeyed": `{"keyed": false}`} {
		s.run(name, func(s *session) { eraseLettersIn(s.newFeed(settings)) })
	}
}

func eraseLettersIn(dead feed) {
	s := dead.s
	f, other, place := s.newFeed(""), s.newFeed(""), s.newPlace()
	f.commit(put("ann", 0, "mine"), put("bob", 0, "stays"))
	other.commit(put("ann", 0, "another feed's"))
	f.setAside(dead)
	other.setAside(dead)
	late := f.lettersFor("slow")
	fork := dead.fork("")
	s.backUp(place, dead.Name())

	narrow := s.as(s.token([]string{f.Name()}, api.ScopeAdmin).Token).feed(f.Name())
	for _, dryRun := range []bool{true, false} {
		erasure := narrow.erase(api.EraseRequest{Keys: []string{"ann"}, DryRun: dryRun})
		equal(s, "the letters, in the feed and its fork", erasure.DeadLetters, 2)
		equal(s, "the feeds that it names", slices.Concat(erasure.Feeds, erasure.Outputs), []string{f.Name()})
	}
	_, err := dead.Append(s.Context(), late)
	equal(s, "a letter that comes after the erasure is refused", errors.Is(err, api.ErrPositionConflict), true)

	check := func(what string, in feed) {
		equal(s, what, values(in.read(api.PageQuery{})), []string{"stays", "another feed's"})
		equal(s, "its suppressed keys", in.suppressed("ann"), nil)
		in.verify()
	}
	check("the dead-letter feed", dead)
	check("its fork", fork)
	dead.replaceFrom(place)
	check("the dead-letter feed from an older backup", dead)

	s.ok(dead.Delete(s.Context()))
	equal(s, "the letters in the fork of a deleted feed", f.erase(api.EraseRequest{Keys: []string{"bob"}}).DeadLetters, 1)
	s.restore(place, dead.Name())
	equal(s, "the feed that was deleted at the time", values(dead.read(api.PageQuery{})), []string{"another feed's"})
}

func erasuresNameOutputs(s *session) {
	f, visible, hidden, replaced, place := s.newFeed(""), s.newFeed(""), s.newFeed(""), s.newFeed(""), s.newPlace()
	f.commit(put("ann", 0, "a"))
	f.setAside(s.newFeed(""), visible, hidden, replaced)
	s.ok(replaced.Delete(s.Context()))
	must(replaced.Create(s.Context(), api.SettingsPatch{}))(s)

	narrow := s.as(s.token([]string{f.Name(), visible.Name()}, api.ScopeAdmin).Token).feed(f.Name())
	equal(s, "the outputs in its snapshot", len(must(narrow.Snapshot(s.Context(), ""))(s).Feed.Outputs), 1)
	s.backUp(place, f.Name())
	f.replaceFrom(place)
	erasure := narrow.erase(api.EraseRequest{Keys: []string{"ann"}})
	equal(s, "the outputs that it names", erasure.Outputs, []string{visible.Name()})
	equal(s, "those that it counts", erasure.OtherOutputs, 1)
	equal(s, "those that the root token sees", len(must(f.Erasure(s.Context(), erasure.ID))(s).Outputs), 2)
}
