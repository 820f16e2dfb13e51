package apitest

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

// seal publishes some records, or none, as an explicit stream.
func (f feed) seal(request api.SealRequest, records ...api.Record) (api.Stream, error) {
	stream := must(f.Open(f.s.Context(), api.OpenRequest{}))(f.s)
	if len(records) > 0 {
		must(stream.Append(f.s.Context(), records))(f.s)
	}
	return stream.Seal(f.s.Context(), request)
}

func (f feed) dated(date api.Date, records ...api.Record) *api.CommitNum {
	return must(f.seal(api.SealRequest{AsOf: date}, records...))(f.s).Commit
}

// refusesSeal checks that a stream with one record cannot be sealed with that body.
func (f feed) refusesSeal(body string, words ...string) {
	stream := must(f.Open(f.s.Context(), api.OpenRequest{}))(f.s)
	must(stream.Append(f.s.Context(), []api.Record{put("a", 0, "refused")}))(f.s)
	f.s.do(fmt.Sprint("POST ", f.path, "/streams/", stream.Number(), "/seal"), body).refused(api.ErrInvalidRequest, words...)
}

func (f feed) dates() (all []api.Date) {
	for _, commit := range collect(f.s, f.Log(f.s.Context(), "")) {
		all = append(all, commit.AsOf)
	}
	return all
}

func (f feed) commitAsOf(date api.Date) api.CommitNum {
	return must(f.HeadAt(f.s.Context(), api.AsOf(date)))(f.s).Commit
}

func businessDates(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	f.commit(put("a", 0, "undated"))
	s.get(f.path+"/table?at=asof:2025-03-03").refused(api.ErrInvalidRequest, "no business dates")
	f.dated("1969-07-20", put("a", 0, "first"))
	f.dated("2025-03-03", put("a", 0, "wrong"))
	f.dated("2025-03-03", put("a", 0, "corrected"))
	f.commit(put("b", 0, "plain"))
	equal(s, "the commit of a new date alone", *f.dated("2025-03-05T10:00:00.5+01:00"), 6)
	equal(s, "that of its repeat", f.dated("2025-03-05T09:00:00.5Z"), nil)
	f.dated("2025-03-06", put("a", 0, "last"))
	dates := []api.Date{"", "1969-07-20", "2025-03-03", "2025-03-03", "2025-03-03", "2025-03-05T09:00:00.5Z", "2025-03-06"}
	equal(s, "the log's dates", f.dates(), dates)
	equal(s, "the feed's", f.describe().AsOf, "2025-03-06")

	f.refusesSeal(`{"as_of": "2025-03-05T23:59:59Z"}`, "never go back", "2025-03-06")
	f.refusesSeal(`{"load": {}}`, "needs one")
	f.refusesSeal(`{"as_of": "2025-02-30"}`, "2025-02-30")
	for date, want := range map[api.Date]api.CommitNum{
		"1969-07-20": 2, "2025-03-02": 2, "2025-03-03T00:00:00Z": 5, "2025-03-05T09:00:00Z": 5, "2025-03-05T09:00:00.5Z": 6, "2025-03-05": 6,
		"9999-12-31": 7,
	} {
		equal(s, "the commit as of "+string(date), f.commitAsOf(date), want)
	}
	equal(s, "a table", f.rows(api.TableQuery{At: "asof:2025-03-04"}), "a=corrected b=plain")
	equal(s, "a range", offsets(f.read(api.PageQuery{From: "asof:2025-03-02", To: "asof:2025-03-03"})), []api.Offset{2, 3, 4})
	s.get(f.path+"/table?at=asof:1969-07-19").refused(api.ErrInvalidRequest, "first date", "1969-07-20")
	s.get(f.path+"/table?at=asof:March").refused(api.ErrInvalidRequest, "March")
	s.get(f.path+"/table?at=2025-03-03T00:00:00Z").refused(api.ErrInvalidRequest, "asof:2025-03-03")

	fork := f.fork("asof:2025-03-03")
	fork.dated("2025-03-04", put("c", 0, "forked"))
	must(s.client.Merge(ctx, api.MergeRequest{Left: f.Name(), Right: fork.Name() + "@asof:2025-03-04"}))(s)
	must(f.Revert(ctx, api.RevertRequest{To: "asof:2025-03-03"}))(s)
	must(f.Erase(ctx, api.EraseRequest{Keys: []string{"b"}}))(s)
	equal(s, "the dates of a merge, a revert and an erasure", f.dates()[7:], []api.Date{"2025-03-06", "2025-03-06", "2025-03-06"})

	// The floor has the date of the first of these, but is not its last commit.
	must(f.Compact(ctx, "3"))(s)
	must(f.Maintain(ctx))(s)
	place, log := must(backup.Open(ctx, s.TempDir()))(s), f.dates()
	for range 2 {
		equal(s, "the commit of the floor's date", f.commitAsOf("2025-03-03"), 5)
		s.get(f.path+"/table?at=asof:2025-03-02").refused(api.ErrCommitTruncated, "2025-03-03")
		f.verify()
		s.backUp(place, f.Name())
		s.ok(f.Delete(ctx))
		s.restore(place, f.Name())
		equal(s, "the restored dates", f.dates(), log)
	}
	f.refusesSeal(`{"as_of": "2025-03-05"}`, "never go back")
}

func datesOfHeldLoads(s *session) {
	ctx, f := s.Context(), s.newFeed("")
	f.dated("2025-03-03", put("a", 0, "1"))
	f.refusesSeal(`{"as_of": "2025-03-02", "load": {"hold": true}}`, "never go back")
	hold := func(date api.Date, records ...api.Record) api.Stream {
		return must(f.seal(api.SealRequest{AsOf: date, Load: &api.LoadSeal{Hold: true}}, records...))(s)
	}
	overtaken, later := hold("2025-03-04", put("a", 0, "2")), hold("2025-03-05")
	equal(s, "the held date", later.Held.AsOf, "2025-03-05")
	must(f.Stream(later.Stream).Approve(ctx))(s)
	s.do(fmt.Sprint("POST ", f.path, "/streams/", overtaken.Stream, "/approve"), "").is(http.StatusConflict)
	equal(s, "the dates", f.dates(), []api.Date{"2025-03-03", "2025-03-05"})
}

func historyTable(s *session) {
	f, history := s.newFeed(""), api.ScanQuery{
		History: true, Stored: true, Columns: []string{"key", "value", "valid_from", "valid_to", "commit"},
	}
	rows := func(q api.ScanQuery) []string { return f.scan(q, 2)[1:] }
	f.commit(put("a", 0, "undated"), put("b", 0, "kept"), put("e", 0, "erased"))
	f.dated("2025-03-01", put("a", 0, "first"), put("c", 5, "there"))
	f.dated("2025-03-02", put("a", 0, "wrong"), put("b", 0, "wrong"), tombstone("c", 6))
	f.dated("2025-03-02", put("a", 0, "second"), put("b", 0, "kept"), put("c", 4, "late"))
	f.dated("2025-03-04", put("c", 7, "there"))
	must(f.Erase(s.Context(), api.EraseRequest{Keys: []string{"e"}}))(s)
	equal(s, "the history", rows(history), []string{
		`"b" "kept" "2025-03-01" null 1`,
		`"a" "first" "2025-03-01" "2025-03-02" 2`,
		`"c" "there" "2025-03-01" "2025-03-02" 2`,
		`"a" "second" "2025-03-02" null 4`,
		`"c" "there" "2025-03-04" null 5`,
	})
	history.At, history.Prefix = "3", "a"
	equal(s, "an earlier one", rows(history), []string{`"a" "first" "2025-03-01" "2025-03-02" 2`, `"a" "wrong" "2025-03-02" null 3`})
	types := func() string { return f.scan(api.ScanQuery{History: true}, 1)[0] }
	equal(s, "the types under days", types(), "key:text value:text valid_from:date valid_to:date commit:integer")
	s.get(f.path+"/scan?history=true&mode=RAW").refused(api.ErrInvalidRequest, "history")

	f.dated("2025-03-04T12:00:00Z", put("a", 0, "third"), object("d", `{"commit":"its own"}`))
	equal(s, "under instants", types(), "key:text commit:text value:text valid_from:timestamptz valid_to:timestamptz _commit:integer")
	next := s.get(f.path + "/scan?history=true&limit=1").is(http.StatusOK).header.Get(api.NextHeader)
	s.get(f.path + "/scan?after=" + next).refused(api.ErrInvalidCursor)
	must(f.Compact(s.Context(), "4"))(s)
	s.get(f.path + "/scan?history=true&after=" + next).refused(api.ErrCommitTruncated)
	history.At, history.Columns = "", history.Columns[1:4]
	equal(s, "after a compaction", rows(history), []string{`"second" null "2025-03-04T12:00:00Z"`, `"third" "2025-03-04T12:00:00Z" null`})
}

func racingDates(s *session) {
	f, days := s.newFeed(""), s.scaled(12, 4)
	var racers sync.WaitGroup
	for day := range days {
		date := api.Day(time.Date(2025, 3, 1+day, 0, 0, 0, 0, time.UTC))
		racers.Go(func() { _, _ = f.seal(api.SealRequest{AsOf: date}, put("day", 0, string(date))) }) // Any but the last may be refused.
	}
	racers.Wait()
	dates := f.dates()
	for i, date := range dates {
		equal(s, "the dates rise", i == 0 || dates[i-1] < date, true)
		equal(s, "the table", f.rows(api.TableQuery{At: api.AsOf(date)}), "day="+string(date))
	}
	equal(s, "the last date", f.describe().AsOf, api.Day(time.Date(2025, 3, days, 0, 0, 0, 0, time.UTC)))
}
