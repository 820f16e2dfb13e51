package apitest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func erasures(s *session) {
	f := s.newFeed(neverSeals)
	f.commit(put("ann", 3, "ann@example.com"), put("bob", 1, "bob@example.com"))
	fork := f.fork("")
	fork.commit(put("ann", 4, "ann@example.org"))
	must(f.Append(s.Context(), []api.Record{put("ann", 2, "not sealed yet")}))(s)
	stream := into[api.Stream](s.do("POST "+f.path+"/streams", ""), http.StatusCreated)
	streamPath := fmt.Sprint(f.path, "/streams/", stream.Stream)
	s.do("POST "+streamPath+"/records", `{"records": [{"key": "ann", "value": "open"}, {"key": "cy", "value": "c"}]}`).is(http.StatusOK)

	request := api.EraseRequest{Keys: []string{"ann", "ann"}, DryRun: true}
	preview := must(f.Erase(s.Context(), request))(s)
	equal(s, "a dry run", preview, api.Erasure{
		State: api.ErasureDryRun, Feeds: []string{f.Name(), fork.Name()}, Records: 5, Keys: 1, Time: preview.Time,
	})
	equal(s, "the table after it", f.table()["ann"], "ann@example.com")

	narrow := s.as(s.token([]string{f.Name()}, api.ScopeAdmin).Token)
	refusal := narrow.do("POST "+f.path+"/erase", `{"keys": ["ann"]}`).refused(api.ErrForbidden, "forks")
	equal(s, "the refusal names the fork", strings.Contains(refusal.Detail, fork.Name()), false)

	token := s.token([]string{f.Name(), fork.Name()}, api.ScopeAdmin)
	request.DryRun = false
	done := must(s.as(token.Token).feed(f.Name()).Erase(s.Context(), request))(s)
	equal(s, "the erasure", done, api.Erasure{
		ID: done.ID, State: api.ErasureDone, Feeds: preview.Feeds, Records: 5, Keys: 1, Token: token.Name, Time: done.Time,
		Finished: done.Finished,
	})
	equal(s, "the audit list of the fork", collect(s, fork.Erasures(s.Context())), []api.Erasure{done})
	equal(s, "what a token for one feed sees", must(narrow.feed(f.Name()).Erasure(s.Context(), done.ID))(s).Feeds, []string{f.Name()})

	for feed, version := range map[feed]int64{f: 4, fork: 5} {
		history := collect(s, feed.History(s.Context(), "ann"))
		if len(history) != 1 || history[0].Form != api.Tombstone || history[0].Version != version {
			s.Errorf("the key's history is %+v, want one tombstone at version %d", history, version)
		}
		equal(s, "the diff across it", feed.changes("1", api.Head), []string{"-ann"})
		feed.verify()
	}
	s.get(f.path+"/records/0").refused(api.ErrRecordNotFound, "erased")
	for _, mode := range []string{"RAW", "LATEST", "DEDUP"} {
		page := into[api.StreamPage](s.get(streamPath+"/records?mode="+mode), http.StatusOK)
		equal(s, "the open stream in "+mode, values(page.Records), []string{"c"})
	}
	s.do("POST "+streamPath+"/seal", "").is(http.StatusOK)
	equal(s, "the table", f.table(), map[string]string{"bob": "bob@example.com", "cy": "c"})

	must(f.Erase(s.Context(), api.EraseRequest{Keys: []string{"ann"}, KeyToo: true}))(s)
	equal(s, "the key's history without the key", collect(s, fork.History(s.Context(), "ann")), nil)
}

func badErasures(s *session) {
	f := s.newFeed("")
	erase := "POST " + f.path + "/erase"
	s.do(erase, "").refused(api.ErrInvalidRequest, "keys")
	s.do(erase, `{"keys": ["a", ""]}`).refused(api.ErrInvalidRequest, "keys[1]")
	s.do(erase, `{"keys": [`+strings.Repeat(`"k",`, api.MaxEraseKeys)+`"k"]}`).refused(api.ErrTooLarge, "10000")
	s.do("POST "+s.newFeed(`{"keyed": false}`).path+"/erase", `{"keys": ["a"]}`).refused(api.ErrFeedNotKeyed)
	s.get(f.path + "/erasures/none").refused(api.ErrErasureNotFound)

	most := make([]string, api.MaxEraseKeys)
	records := make([]api.Record, s.scaled(len(most), 100))
	for i := range most {
		most[i] = fmt.Sprintf("%0*d", s.scaled(300, 40), i)
	}
	for i := range records {
		records[i] = put(most[i], 0, "v")
	}
	f.commit(records...)
	equal(s, "the records of the most keys", must(f.Erase(s.Context(), api.EraseRequest{Keys: most}))(s).Records, int64(len(records)))
	equal(s, "the table", f.table(), nil)
}
