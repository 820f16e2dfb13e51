//go:build ui

package console_test

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestTheLastOfManySubscriptionsIsChecked(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/quiet", "")
	for _, name := range numbered("a%04d", 1, 1000) {
		s.call("PUT subscriptions/"+name+"?feed=quiet", "")
	}
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"value":1}`)
	s.call("PUT subscriptions/z?feed=f", "")
	b.open("")
	b.expect(".attention strong", "z")
}

func TestNoKindOfTroubleBuriesAnother(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	s.call("PUT feeds/f", "")
	s.commit("f", "", `{"value":1}`)
	lagging := numbered("lag%02d", 1, 93)
	for _, name := range lagging {
		s.call("PUT subscriptions/"+name+"?feed=f", "")
	}
	s.run("sealfeed subscribe rejects --feed f --exec 'exit 1' --retries 0 --dead-letter f.dead")
	b.open("")
	b.expect(".attention .choices a", "all", "1 dead letters", "93 lagging")
	b.expect(".attention strong", "rejects", "lag01", "lag02", "lag03")
	b.click("93 lagging")
	b.click("lag93")
	b.expect("h1", "lag93")
	b.back()
	b.expect(".attention strong", lagging...)

	b.open("#/subscriptions")
	b.click("State")
	b.expect("tbody tr:first-child td:first-child", "rejects")
	b.click("1 dead letters")
	b.expect(firstCells, "rejects")
}

func (b *tab) back() { eval[bool](b, "(history.back(), true)") }

func TestLettersAreCountedTrulyAndShownWithTheirErrors(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	fail := func(subscription, key string) {
		s.commit("f", "", `{"key":"`+key+`","value":1}`)
		s.run("sealfeed subscribe " + subscription + " --feed f --exec 'exit 7' --retries 0 --dead-letter f.dead")
	}
	for i, clearing := range []string{"trim f.dead --through head", "feed delete f.dead"} {
		fail("mine", "old")
		s.run("sealfeed " + clearing)
		key := fmt.Sprint("new", i)
		fail("mine", key)
		s.call(fmt.Sprintf("PUT subscriptions/other%d?feed=f&from=head", i), "")
		fail(fmt.Sprint("other", i), "theirs")
		s.call("POST subscriptions/mine/seek", `{"to":"head"}`)
		b.open("#/subscriptions/mine")
		b.click("1 record")
		b.expect("td.key", key)
		b.expectWith("td.wrap", "7")
	}
	b.look("letters")
}

func TestARedriveThatCannotBeSentIsNotCaughtUp(t *testing.T) {
	s, b := newEmbeddedSite(t, "")
	var status atomic.Int64
	status.Store(http.StatusUnprocessableEntity)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer receiver.Close()
	s.call("PUT feeds/f", "")
	s.call("PUT feeds/dead", "")
	s.commit("f", "", `{"value":1}`, `{"value":2}`)
	s.call("PUT subscriptions/crm?feed=f", "")
	s.call("PUT subscriptions/crm/push", `{"url":"`+receiver.URL+`","dead_letter":"dead","max_attempts":1,"retry_ms":3600000}`)
	b.until(func() string {
		if decode[api.Feed](s, s.call("GET feeds/dead", "")).Records < 2 {
			return "the records have not been set aside"
		}
		return ""
	})
	status.Store(http.StatusServiceUnavailable)
	s.call("POST subscriptions/crm/redrive", "")
	b.open("#/subscriptions/crm")
	b.expect(".heading .badge", "2 waiting to be sent again", "webhook*")
}

func TestAGroupShowsWhoIsGoneAndWhatThatHoldsUp(t *testing.T) {
	s, b := newSite(t)
	s.call("PUT feeds/f", "")
	s.call("PUT subscriptions/etl?feed=f", "")
	for _, member := range []string{"alive", "killed", "alive", "killed"} {
		s.call("PUT subscriptions/etl/members/"+member, `{"lease_ms":600000}`)
	}
	alive := decode[api.Subscription](s, s.call("GET subscriptions/etl", "")).Members[0].Segments

	// The killed member is behind a commit that has nothing for it, as any is until its poll ends.
	keys := numbered("k%d", 1, 50)
	forAlive := slices.IndexFunc(keys, func(key string) bool { return crc32.ChecksumIEEE([]byte(key))%api.SegmentCount < api.SegmentCount/2 })
	s.commit("f", "", `{"key":"`+keys[forAlive]+`","value":1}`)
	s.call("POST subscriptions/etl/advance", `{"end":1,"segments":"`+alive+`"}`)
	b.open("#/subscriptions")
	b.expect("tbody .badge", "caught up")

	s.commit("f", "", numbered(`{"key":"k%d","value":1}`, 1, 50)...)
	s.call("POST subscriptions/etl/advance", `{"end":2,"segments":"`+alive+`"}`)
	b.click("etl")
	b.expect("[aria-label=Members] td:first-child", "alive", "killedholds the slowest")
	b.expectWith("[aria-label=Members] td:nth-child(4)", " ago")

	// Seven minutes on, by the server's clock, neither has renewed its lease.
	eval[bool](b, `(() => {
		const [later, get] = [new Date(Date.now() + 420_000).toUTCString(), Headers.prototype.get];
		Headers.prototype.get = function (name) { return name === "Date" ? later : get.call(this, name) };
		return true;
	})()`)
	b.click("Refresh")
	b.expectWith("[aria-label=Members] .badge", "overdue")
}
