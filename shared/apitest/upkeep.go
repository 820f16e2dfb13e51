package apitest

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/sealfeed/sealfeed/shared/api"
)

func trim(s *session) {
	f := s.exampleFeed()
	paused := must(f.Page(s.Context(), api.PageQuery{Mode: api.Latest, Limit: 1}))(s)
	s.do("POST "+f.path+"/trim", `{"through": 4}`).refused(api.ErrPositionAhead)
	s.do("POST "+f.path+"/trim", `{"through": "offset:4"}`).refused(api.ErrInvalidRequest, "commit")
	for range 2 {
		trimmed := into[api.Feed](s.do("POST "+f.path+"/trim", `{"through": 1}`), http.StatusOK)
		equal(s, "head, floor and records", fmt.Sprint(trimmed.Head, trimmed.Floor, trimmed.Records), "3 1 5")
	}
	for _, query := range []string{
		"/records?from=0", "/records?from=offset:2", "/records/1", "/diff?from=0&to=3", "/latest?key=b&at=0",
		"/records?mode=LATEST&from=" + string(paused.End),
	} {
		equal(s, "the floor for "+query, s.get(f.path+query).refused(api.ErrCommitTruncated).Floor, 1)
	}
	equal(s, "the first stream", s.get(f.path+"/streams/1/records").refused(api.ErrStreamTruncated).FirstStream, 2)
	equal(s, "what is left", f.joined("", api.Earliest), "3 4 5 6 7")
	equal(s, "b's winner, now that the higher version has gone", f.latest("b", ""), 4)
	equal(s, "the next commit", f.commit(put("d", 0, "new")), 4)
	f.verify()
}

func compact(s *session) {
	f := s.exampleFeed()
	f.commit(tombstone("gone", 9))
	compacted := must(f.Compact(s.Context(), api.Head))(s)
	equal(s, "head, floor and records", fmt.Sprint(compacted.Head, compacted.Floor, compacted.Records), "4 4 5")
	equal(s, "what is kept", f.joined("limit=2", api.Earliest), "1 2 6 7 8")
	equal(s, "LATEST from 0", f.joined("mode=LATEST&limit=1", "0"), "1 2 6 7 8")
	equal(s, "the diff from 0", f.changes("0", "4"), []string{"+b", "+c"})
	for _, query := range []string{"/records?from=0", "/records?from=2", "/records/0"} {
		equal(s, "the floor for "+query, s.get(f.path+query).refused(api.ErrCommitTruncated).Floor, 4)
	}
	f.commit(put("gone", 5, "late"))
	equal(s, "a deleted key after a late write", f.latest("gone", ""), -1)
	f.verify()
}

func maintain(s *session) {
	f := s.newFeed("")
	const commits = 24
	for i := range commits {
		f.commit(put(fmt.Sprint("k", i%3), 0, fmt.Sprint(i)))
	}
	before, paused := f.read(api.PageQuery{}), must(f.Page(s.Context(), api.PageQuery{Mode: api.Latest, Limit: 1}))(s)
	must(f.Maintain(s.Context()))(s)
	equal(s, "the records after merging packs", f.read(api.PageQuery{}), before)
	equal(s, "a range that was begun before", f.joined("mode=LATEST", paused.End), "22 23")

	s.do("PATCH "+f.path, `{"retention": {"max_commits": 10}}`).is(http.StatusOK)
	equal(s, "the floor by retention", must(f.Maintain(s.Context()))(s).Floor, commits-10)
	s.do("PATCH "+f.path, `{"retention": {}, "compaction": {"keep_commits": 2}}`).is(http.StatusOK)
	equal(s, "the floor by compaction", must(f.Maintain(s.Context()))(s).Floor, commits-2)
	equal(s, "what is kept", f.joined("", api.Earliest), "19 20 21 22 23")
	f.verify()
}

func (f feed) fork(at api.Position) feed {
	f.s.Helper()
	return f.s.feed(must(f.Fork(f.s.Context(), randomName(), at))(f.s).Name)
}

func forks(s *session) {
	parent := s.exampleFeed()
	child := parent.fork("2")
	equal(s, "where the fork is from", child.describe().ForkedFrom, api.ForkPoint{Feed: parent.Name(), Commit: 2})
	equal(s, "where its own fork is from", child.fork("1").describe().ForkedFrom, api.ForkPoint{Feed: child.Name(), Commit: 1})
	equal(s, "the fork's records", child.read(api.PageQuery{}), parent.read(api.PageQuery{To: "2"}))
	s.do("POST "+parent.path+"/fork", `{"name": "`+child.Name()+`"}`).refused(api.ErrFeedExists)
	s.do("POST "+parent.path+"/fork", `{"name": "`+randomName()+`", "at": 4}`).refused(api.ErrPositionAhead)

	equal(s, "the fork's next commit", child.commit(put("a", 3, "forked")), 3)
	equal(s, "the parent", parent.table(), map[string]string{"": "x", "b": "y", "c": "y"})
	equal(s, "trimmed_through", must(parent.Trim(s.Context(), api.Head))(s).TrimmedThrough, 3)
	s.ok(parent.Delete(s.Context()))
	equal(s, "the fork, with its parent gone", child.table(), map[string]string{"": "x", "a": "forked", "b": "y", "c": "y"})
	child.verify()
}

func merge(s *session) {
	left := s.newFeed("")
	left.commit(put("both", 1, "base"), put("dropped", 1, "base"), put("ours", 1, "base"), put("theirs", 7, "base"))
	right := left.fork("")
	left.commit(put("both", 3, "left"), put("ours", 2, "left"))
	right.commit(put("both", 2, "right"), put("theirs", 7, "right"), tombstone("dropped", 1), put("new", 0, "right"))

	preview := func() (changes []string) {
		query := fmt.Sprintf("/v1/merge?left=%s&right=%s&limit=2&after=", left.Name(), right.Name())
		for next, pages := "", 0; pages == 0 || next != "" && pages < 10; pages++ {
			page := into[api.MergePreview](s.get(query+url.QueryEscape(next)), http.StatusOK)
			for _, change := range page.Changes {
				changes = append(changes, fmt.Sprint(change.Key, " ", change.Take, " ", change.Conflict))
			}
			if next = page.Next; next != "" {
				s.get(fmt.Sprintf("/v1/merge?left=%s@1&right=%s&after=%s",
					left.Name(), right.Name(), url.QueryEscape(next))).refused(api.ErrInvalidCursor, "not 1")
			}
		}
		return changes
	}
	apply := func(at, policy string) response {
		return s.do("POST /v1/merge", fmt.Sprintf(`{"left": "%s%s", "right": %q, "on_conflict": %q}`, left.Name(), at, right.Name(), policy))
	}
	equal(s, "the preview", preview(), []string{
		"both left true", "dropped right false", "new right false", "ours left false", "theirs right false",
	})
	apply("", "fail").refused(api.ErrMergeConflict)
	apply("", "toss").refused(api.ErrInvalidRequest, "toss")
	apply("@1", "right").refused(api.ErrHeadMoved)
	equal(s, "the merge", into[api.MergeResult](apply("", "right"), http.StatusOK), api.MergeResult{Commit: new(api.CommitNum(3)), Applied: 4})
	equal(s, "the left feed", left.table(), map[string]string{"both": "right", "new": "right", "ours": "left", "theirs": "right"})

	equal(s, "the same merge again", into[api.MergeResult](apply("", "fail"), http.StatusOK), api.MergeResult{})
	right.commit(put("both", 2, "right again"), put("ours", 1, "right"))
	left.commit(tombstone("ours", 2))
	equal(s, "the preview after more changes", preview(), []string{"both right false", "ours left true"})
	s.get("/v1/merge?left=" + left.Name() + "&right=" + s.exampleFeed().Name()).refused(api.ErrNoCommonBase)
}
