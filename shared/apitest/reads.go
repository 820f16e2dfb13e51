package apitest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// exampleFeed is the feed of the worked example in docs/api.md.
func (s *session) exampleFeed() feed {
	f := s.newFeed("")
	f.commit(put("a", 1, "x"), put("b", 5, "y"), put("", 0, "x"))
	f.commit(put("a", 2, "z"), put("b", 4, "late"), put("c", 0, "y"))
	f.commit(tombstone("a", 2), put("c", 0, "y"))
	return f
}

// pages follows a query from a position to its end, and returns the offsets of each page.
func (f feed) pages(query string, from api.Position) (pages [][]api.Offset) {
	f.s.Helper()
	for range 100 {
		page := into[api.Page](f.s.get(f.path+"/records?"+query+"&from="+url.QueryEscape(string(from))), http.StatusOK)
		if pages, from = append(pages, offsets(page.Records)), page.End; !page.More {
			return pages
		}
	}
	f.s.Fatalf("%s never ends", query)
	return nil
}

func (f feed) joined(query string, from api.Position) string {
	f.s.Helper()
	return strings.Join(strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprint(f.pages(query, from)))), " ")
}

func workedExample(s *session) {
	f := s.exampleFeed()
	for _, row := range []struct {
		query string
		from  api.Position
		want  string
	}{
		{"mode=RAW", "0", "0 1 2 3 4 5 6 7"},
		{"mode=DEDUP", "0", "0 1 3 4 6"},
		{"mode=dedup", "1", "3 4 5 6"},
		{"mode=DEDUP&since=0", "1", "3 4 6"},
		{"mode=LATEST", "0", "1 2 6 7"},
		{"mode=LATEST&to=2", "0", "1 2 3 5"},
		{"mode=Latest", "1", "4 6 7"},
		{"mode=LATEST&since=0", "1", "6 7"},
		{"mode=CHANGES", "0", "0 1 2 3 5 6"},
		{"mode=CHANGES", "1", "3 5 6"},
	} {
		for _, size := range []string{"", "&limit=1", "&limit=3", "&max_bytes=1"} {
			equal(s, row.query+size+" from "+string(row.from), f.joined(row.query+size, row.from), row.want)
		}
	}
	for most := 300; most < 1000; most += 37 {
		if size := len(s.get(fmt.Sprint(f.path, "/records?max_bytes=", most)).is(http.StatusOK).body); size > most {
			s.Errorf("max_bytes=%d gave %d bytes", most, size)
		}
	}
	equal(s, "pages of 5", fmt.Sprint(f.pages("limit=5", "0")), "[[0 1 2] [3 4 5 6 7]]")
	equal(s, "pages of 2", fmt.Sprint(f.pages("limit=2", "0")), "[[0 1] [2] [3 4] [5] [6 7]]")

	equal(s, "latest b, a, and a at 2", []api.Offset{f.latest("b", ""), f.latest("a", ""), f.latest("a", "2")}, []api.Offset{1, -1, 3})
	equal(s, "diff 1 to 2", f.changes("1", "2"), []string{"~a", "+c"})
	equal(s, "diff 2 to 1", f.changes("2", "1"), []string{"~a", "-c"})
	equal(s, "diff 2 to 3", f.changes("2", "3"), []string{"-a"})
	equal(s, "diff 0 to 3", f.changes("0", "3"), []string{"+b", "+c"})
	equal(s, "a's change from 1 to 2", into[api.Diff](s.get(f.path+"/diff?from=1&to=2"), http.StatusOK).Updated, []api.DiffEntry{{
		Key:    "a",
		Before: &api.KeyState{Version: 1, Offset: 0, Fingerprint: fmt.Sprintf("%x", sha256.Sum256([]byte("x")))},
		After:  &api.KeyState{Version: 2, Offset: 3, Fingerprint: fmt.Sprintf("%x", sha256.Sum256([]byte("z")))},
	}})

	first := into[api.History](s.get(f.path+"/history?key=a&limit=2"), http.StatusOK)
	rest := into[api.History](s.get(f.path+"/history?key=a&limit=2&after="+url.QueryEscape(first.Next)), http.StatusOK)
	equal(s, "a's history", fmt.Sprint(offsets(first.Records), offsets(rest.Records), rest.Next), "[6 3] [0]")
	s.get(f.path+"/history?key=b&after="+url.QueryEscape(first.Next)).refused(api.ErrInvalidCursor, "another key")
	restOfDiff := f.path + "/diff?after=" + url.QueryEscape(into[api.Diff](s.get(f.path+"/diff?from=0&limit=1"), http.StatusOK).Next)
	s.get(restOfDiff + "&from=0&to=3").is(http.StatusOK)
	s.get(restOfDiff+"&from=1").refused(api.ErrInvalidCursor, "from is commit 0")
	s.get(restOfDiff+"&from=0&to=2").refused(api.ErrInvalidCursor, "to is commit 3")

	log := into[api.Log](s.get(f.path+"/log?from=1&limit=1"), http.StatusOK)
	log.Commits = append(log.Commits, into[api.Log](s.get(f.path+"/log?from=1&after="+url.QueryEscape(log.Next)), http.StatusOK).Commits...)
	var commits []string
	for _, c := range log.Commits {
		commits = append(commits, fmt.Sprint(c.Commit, c.FirstOffset, c.Records))
	}
	equal(s, "the log after 1", commits, []string{"2 3 3", "3 6 2"})

	sum := sha256.Sum256([]byte("late"))
	whole, bare := must(f.Record(s.Context(), 4))(s), must(f.Stat(s.Context(), 4))(s)
	want := api.Record{
		Key: "b", Version: 4, HasVersion: true, Value: []byte("late"),
		Stream: 2, Seq: 1, Time: whole.Time, Commit: 2, Offset: 4, Size: 4, SHA256: sum[:],
	}
	equal(s, "record 4", whole, want)
	want.Form, want.Value = api.Omitted, nil
	equal(s, "record 4 without its payload", bare, want)
	equal(s, "the same on a page", f.read(api.PageQuery{NoPayload: true})[4], want)
	s.get(f.path + "/records/8").refused(api.ErrRecordNotFound)
}

func positions(s *session) {
	f, other := s.newFeed(""), s.exampleFeed()
	empty := into[api.Page](s.get(f.path+"/records"), http.StatusOK)
	equal(s, "an empty feed", empty, api.Page{End: must(f.Head(s.Context()))(s).Cursor})
	for range 3 {
		f.commit(put("a", 0, "1"), put("b", 0, "2"))
		time.Sleep(2 * time.Millisecond) // so that no two commits have the same time
	}
	second := collect(s, f.Log(s.Context(), ""))[1].Time
	head := must(f.Head(s.Context()))(s)
	equal(s, "the head", head, api.FeedHead{Commit: 3, Cursor: head.Cursor, NextOffset: 6})
	equal(s, "the last page's end", must(f.Page(s.Context(), api.PageQuery{}))(s).End, head.Cursor)

	split := must(f.Page(s.Context(), api.PageQuery{Limit: 1}))(s)
	equal(s, "a split commit's commit, head and more", fmt.Sprint(split.Commit, split.Head, split.More), "0 3 true")
	zoned := api.Position(second.In(time.FixedZone("", 2*3600)).Format(time.RFC3339Nano))
	for _, row := range []struct {
		position      api.Position
		before, after string
	}{
		{"0", "", "0 1 2 3 4 5"},
		{"2", "0 1 2 3", "4 5"},
		{"earliest", "", "0 1 2 3 4 5"},
		{"head", "0 1 2 3 4 5", ""},
		{"offset:3", "0 1 2", "3 4 5"},
		{"offset:6", "0 1 2 3 4 5", ""},
		{"2001-01-01T00:00:00Z", "", "0 1 2 3 4 5"},
		{"2200-01-01T00:00:00Z", "0 1 2 3 4 5", ""},
		{api.AtTime(second), "0 1", "2 3 4 5"},
		{api.AtTime(second.Add(time.Microsecond)), "0 1 2 3", "4 5"},
		{zoned, "0 1", "2 3 4 5"},
		{empty.End, "", "0 1 2 3 4 5"},
		{split.End, "0", "1 2 3 4 5"},
		{head.Cursor, "0 1 2 3 4 5", ""},
	} {
		equal(s, "from "+string(row.position), f.joined("", row.position), row.after)
		equal(s, "to "+string(row.position), f.joined("to="+url.QueryEscape(string(row.position)), ""), row.before)
	}
	equal(s, "to a time whose + is not escaped", f.joined("to="+string(zoned), ""), "0 1")

	for query, code := range map[string]api.Code{
		"/records?from=4":                     api.ErrPositionAhead,
		"/records?to=4":                       api.ErrPositionAhead,
		"/records?from=offset:7":              api.ErrPositionAhead,
		"/latest?key=a&at=4":                  api.ErrPositionAhead,
		"/diff?from=0&to=4":                   api.ErrPositionAhead,
		"/records?from=2&to=1":                api.ErrInvalidRequest,
		"/records?from=-1":                    api.ErrInvalidRequest,
		"/records?from=offset:x":              api.ErrInvalidRequest,
		"/records?mode=LATEST&from=1&since=2": api.ErrInvalidRequest,
		"/records?from=" + string(must(other.Head(s.Context()))(s).Cursor): api.ErrInvalidCursor,
		"/records?from=" + string(head.Cursor[:len(head.Cursor)-2]):        api.ErrInvalidCursor,
	} {
		s.get(f.path + query).refused(code)
	}
}

func pagesKeepTheirRange(s *session) {
	f := s.newFeed("")
	f.commit(put("a", 0, "1"), put("b", 0, "1"), put("c", 0, "1"))
	first := must(f.Page(s.Context(), api.PageQuery{Mode: api.Latest, Limit: 1}))(s)
	f.commit(put("b", 0, "2"), put("c", 0, "2"))
	equal(s, "the rest of the range, and then a new one", f.joined("mode=LATEST&limit=1", first.End), "1 2 3 4")
	s.get(f.path + "/records?mode=DEDUP&from=" + string(first.End)).refused(api.ErrInvalidCursor)
}

func awkwardKeys(s *session) {
	keys := []string{
		"a/b", "a%2Fb", "a%252Fb", "a+b", "a b", "a?b#c", "a,b", "a&b=c", "a;b", "a", "A", " a", "a\x00b", "a\nb", "\u00e9", "e\u0301", "😀", `"\`,
		"..", strings.Repeat("€", 341),
	}
	f := s.newFeed("")
	var records []api.Record
	for _, key := range keys {
		records = append(records, put(key, 0, "of "+key))
	}
	f.commit(records...)
	for i, key := range keys {
		equal(s, "latest "+key, f.latest(key, ""), api.Offset(i))
		equal(s, "history of "+key, values(collect(s, f.History(s.Context(), key))), []string{"of " + key})
	}
	equal(s, "a space as %20", into[api.Record](s.get(f.path+"/latest?key=a%20b"), http.StatusOK).Key, "a b")
	equal(s, "a bare comma", into[api.Record](s.get(f.path+"/latest?key=a,b"), http.StatusOK).Key, "a,b")
	s.get(f.path + "/latest?key=a%2F").refused(api.ErrKeyNotFound)

	seen := map[string]int{}
	for next, pages := "", 0; pages == 0 || next != "" && pages <= len(keys); pages++ {
		diff := into[api.Diff](s.get(f.path+"/diff?from=0&to=1&limit=3&after="+url.QueryEscape(next)), http.StatusOK)
		for _, entry := range diff.Added {
			seen[entry.Key]++
		}
		next = diff.Next
	}
	for _, key := range keys {
		equal(s, "times that a paged diff shows "+key, seen[key], 1)
	}
}

func streamReads(s *session) {
	f := s.newFeed("")
	stream := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	must(stream.Append(s.Context(), []api.Record{put("a", 1, "x"), put("b", 1, "x"), put("a", 2, "y")}))(s)
	must(stream.Append(s.Context(), []api.Record{put("b", 0, "late"), put("", 0, "y")}))(s)
	check := func(state api.StreamState) {
		for mode, want := range map[api.Mode][]api.Seq{api.Raw: {0, 1, 2, 3, 4}, api.Dedup: {0, 2, 3}, api.Latest: {1, 2, 4}} {
			for _, limit := range []int{1, 2, 0} {
				var seqs []api.Seq
				for _, r := range collect(s, stream.Records(s.Context(), api.PageQuery{Mode: mode, Limit: limit})) {
					seqs = append(seqs, r.Seq)
					equal(s, "a record has a commit", r.Commit != 0, state == api.StreamSealed)
				}
				equal(s, fmt.Sprint(state, " stream in ", mode, " by ", limit), seqs, want)
			}
		}
	}
	check(api.StreamOpen)
	before := must(stream.Page(s.Context(), api.PageQuery{Limit: 2}))(s)
	must(stream.Seal(s.Context(), api.SealRequest{}))(s)
	check(api.StreamSealed)
	after := must(stream.Page(s.Context(), api.PageQuery{From: before.End}))(s)
	equal(s, "the states", []api.StreamState{before.State, after.State}, []api.StreamState{api.StreamOpen, api.StreamSealed})
	equal(s, "pages on both sides of the seal", values(append(before.Records, after.Records...)), []string{"x", "x", "y", "late", "y"})
}
