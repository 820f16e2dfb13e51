package apitest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func (f feed) erase(request api.EraseRequest) api.Erasure {
	f.s.Helper()
	return must(f.Erase(f.s.Context(), request))(f.s)
}

func (f feed) suppressed(keys ...string) []string {
	f.s.Helper()
	return must(f.Suppressed(f.s.Context(), keys))(f.s)
}

func suppression(s *session) {
	f := s.newFeed("")
	f.commit(put("ann", 0, "a"), put("bob", 0, "b"))
	earlier := f.fork("")
	equal(s, "before any erasure", f.suppressed("ann"), nil)

	f.erase(api.EraseRequest{Keys: []string{"ann", "never here"}})
	f.erase(api.EraseRequest{Keys: []string{"bob"}, KeyToo: true})
	f.erase(api.EraseRequest{Keys: []string{"cy"}, DryRun: true})
	f.commit(put("ann", 0, "a plain append"))
	later := f.fork("1")
	all := []string{"ann", "bob", "cy", "never here"}
	for _, member := range []feed{f, earlier, later} {
		equal(s, "the suppressed keys", member.suppressed(all...), []string{"ann", "bob", "never here"})
		equal(s, "the count of erasures", member.describe().Erasures, 2)
	}
	equal(s, "those of another feed", s.newFeed("").suppressed(all...), nil)

	narrow := s.as(s.token([]string{f.Name()}, api.ScopeAdmin).Token)
	narrow.do("POST "+f.path+"/erase", `{"keys": ["ann"], "allow": true}`).refused(api.ErrForbidden, "forks")
	s.do("POST "+f.path+"/erase", `{"keys": ["ann"], "allow": true, "key_too": true}`).refused(api.ErrInvalidRequest, "allow")
	s.do("POST "+f.path+"/suppressed", `{"keys": [`+strings.Repeat(`"k",`, api.MaxEraseKeys)+`"k"]}`).refused(api.ErrTooLarge, "10000")
	allowed := later.erase(api.EraseRequest{Keys: []string{"ann"}, Allow: true})
	equal(s, "the allowance", []any{allowed.State, allowed.Allow, allowed.Records}, []any{api.ErasureDone, true, int64(0)})
	equal(s, "the audit list", collect(s, f.Erasures(s.Context()))[2].ID, allowed.ID)
	equal(s, "after an allowance", f.suppressed(all...), []string{"bob", "never here"})
	equal(s, "the table after it", f.table(), map[string]string{"ann": "a plain append"})

	// This erasure makes no commit, so if_head would not notice it.
	load := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	f.erase(api.EraseRequest{Keys: []string{"ann"}, KeyToo: true})
	equal(s, "after another erasure", f.suppressed("ann"), []string{"ann"})
	must(load.Append(s.Context(), []api.Record{put("ann", 0, "loaded")}))(s)
	for range 2 {
		s.do(fmt.Sprint("POST ", f.path, "/streams/", load.Number(), "/seal"), `{"if_erasures": 2}`).refused(api.ErrHeadMoved, "erasure")
	}
	equal(s, "the table after a load that was overtaken", f.table(), nil)

	load = must(f.Open(s.Context(), api.OpenRequest{}))(s)
	must(load.Append(s.Context(), []api.Record{put("cy", 0, "loaded")}))(s)
	s.do(fmt.Sprint("POST ", f.path, "/streams/", load.Number(), "/seal"), `{"if_erasures": 3}`).is(http.StatusOK)
	f.erase(api.EraseRequest{Keys: []string{"dee"}})
	s.do(fmt.Sprint("POST ", f.path, "/streams/", load.Number(), "/seal"), `{"if_erasures": 3}`).is(http.StatusOK)
}

func erasureAfterATrim(s *session) {
	f := s.newFeed("")
	f.commit(put("ann", 0, "a"))
	f.commit(put("bob", 0, "b"))
	s.do("POST "+f.path+"/trim", `{"through": 1}`).is(http.StatusOK)
	f.erase(api.EraseRequest{Keys: []string{"ann"}})
	equal(s, "what a mirror is told", f.changes("2", api.Head), []string{"-ann"})
}

func anErasureTakesAnySpellingOfAKey(s *session) {
	f := s.newFeed("")
	must(f.SetSchema(s.Context(), stock("integer", false)))(s)
	f.commit(object("12", `{"id":12,"qty":1}`), object("13", `{"id":13,"qty":1}`))
	f.erase(api.EraseRequest{Keys: []string{"12.0"}})
	equal(s, "the table", f.table(), map[string]string{"13": `{"id":13,"qty":1}`})
	equal(s, "the suppressed keys", f.suppressed("12", "13"), []string{"12"})
}
