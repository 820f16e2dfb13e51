package apitest

import (
	"math"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func row(key string, version int64, object string) api.Record {
	return api.Record{Key: key, Version: version, HasVersion: true, Form: api.JSON, Value: []byte(object)}
}

// rows returns the table as "key=value", in the order in which it comes.
func (f feed) rows(q api.TableQuery) string {
	var all []string
	for _, r := range collect(f.s, f.Table(f.s.Context(), q)) {
		all = append(all, r.Key+"="+string(r.Value))
	}
	return strings.Join(all, " ")
}

func table(s *session) {
	f := s.newFeed("")
	f.commit(put("b/2", 5, "1"), put("a", 1, "1"), api.Record{Value: []byte("no key")}, put("b/1", 1, "1"), put("c", 1, "1"))
	f.commit(tombstone("a", 1), put("b/2", 4, "late"), put("b/1", 2, "2"), put("b", 0, "2"))
	for _, limit := range []int{1, 2, 0} {
		equal(s, "the table", f.rows(api.TableQuery{Limit: limit}), "b=2 b/1=2 b/2=1 c=1")
		equal(s, "the table before", f.rows(api.TableQuery{At: "head~1", Limit: limit}), "a=1 b/1=1 b/2=1 c=1")
		equal(s, "a prefix", f.rows(api.TableQuery{Prefix: "b/", Limit: limit}), "b/1=2 b/2=1")
	}
	equal(s, "the table at the start", f.rows(api.TableQuery{At: "0"}), "")
	equal(s, "a prefix that no key has", f.rows(api.TableQuery{Prefix: "bb"}), "")
	equal(s, "no payloads", f.rows(api.TableQuery{Prefix: "c", NoPayload: true}), "c=")
	s.get(f.path + "/table?at=head~3").refused(api.ErrInvalidRequest)
	s.get(f.path + "/table?at=head~x").refused(api.ErrInvalidRequest)
	s.get(s.newFeed(`{"keyed": false}`).path + "/table").refused(api.ErrFeedNotKeyed)

	first := into[api.Table](s.get(f.path+"/table?limit=3"), http.StatusOK)
	f.commit(put("c", 2, "3"), put("d", 0, "3"))
	rest := into[api.Table](s.get(f.path+"/table?after="+first.Next), http.StatusOK)
	equal(s, "the first page fixes the commit", values(rest.Records), []string{"1"})
	equal(s, "its commit", rest.Commit, 2)
	s.get(f.path + "/table?at=3&after=" + first.Next).refused(api.ErrInvalidCursor)
	must(f.Trim(s.Context(), "head~2"))(s)
	equal(s, "the floor after a trim through head~2", f.describe().Floor, 1)
	s.get(f.path + "/table?after=" + first.Next).refused(api.ErrCommitTruncated)
}

func diffValues(s *session) {
	f := s.newFeed("")
	const awkward = `{"n":1.00,"same":"<\u00e9>","same":[1],"new":null}`
	f.commit(row("apple", 0, `{"n":1.0,"same":[1],"old":"x"}`), put("gone", 0, "text"), row("order", 0, `{"a":1,"b":2}`))
	f.commit(row("apple", 0, awkward), tombstone("gone", 0), row("order", 0, `{"b":2,"a":1}`),
		api.Record{Key: "blob", Form: api.Binary, Value: []byte{0xff}})

	changes := collect(s, f.Changes(s.Context(), api.DiffQuery{From: "1"}))
	if len(changes) != 4 {
		s.Fatalf("got %+v, want four changes", changes)
	}
	apple, blob, gone, order := changes[0], changes[1], changes[2], changes[3]
	equal(s, "the fields", apple.Fields, []string{"n", "new", "old"})
	equal(s, "the payload, as it was sent", string(apple.After.Value), awkward)
	equal(s, "an added key", blob.Before == nil && blob.After.Form == api.Binary && blob.After.Value[0] == 0xff && blob.Fields == nil, true)
	equal(s, "a deleted key", gone.After == nil && gone.Before.Form == api.Text && string(gone.Before.Value) == "text", true)
	equal(s, "members in another order", order.Fields != nil && len(order.Fields) == 0, true)

	page := into[api.ValueDiff](s.get(f.path+"/diff?from=2&to=1&values=true&limit=1"), http.StatusOK)
	equal(s, "backwards", string(page.Updated[0].Before.Value), awkward)
	page = into[api.ValueDiff](s.get(f.path+"/diff?values=true&limit=1&after="+page.Next), http.StatusOK)
	equal(s, "the next page", page.Deleted[0].Key, "blob")
	narrow := into[api.Diff](s.get(f.path+"/diff?from=1&prefix=g"), http.StatusOK)
	equal(s, "a prefix", len(narrow.Entries()) == 1 && narrow.Deleted[0].Key == "gone", true)
}

func largestDiffValues(s *session) {
	f := s.newFeed("")
	largest := func(key, last string) api.Record { // Escaped, it is nearly 2 MiB.
		return put(key, 0, strings.Repeat("\n", api.MaxPayloadBytes-200)+last)
	}
	for _, last := range []string{"1", "2"} {
		f.commit(largest("a", last))
		f.commit(put("b", 0, last))
	}
	answer := s.get(f.path + "/diff?from=2&values=true")
	page := into[api.ValueDiff](answer, http.StatusOK)
	equal(s, "the payloads are left out", page.Updated[0].Omitted && len(answer.body) < 2000 && !page.Updated[1].Omitted, true)
	changes := collect(s, f.Changes(s.Context(), api.DiffQuery{From: "2"}))
	equal(s, "the client fetches them", string(changes[0].After.Value) == string(largest("a", "2").Value) && !changes[0].Omitted, true)
}

func revert(s *session) {
	for _, requireVersion := range []string{"false", "true"} {
		f := s.newFeed(`{"require_version": ` + requireVersion + `}`)
		f.commit(put("a", 1, "1"), put("b", 1, "1"), put("c", 1, "1"))
		f.commit(put("a", 5, "2"), tombstone("b", 5), put("new", 5, "2"))
		f.commit(put("c", 6, "3"))

		dry := must(f.Revert(s.Context(), api.RevertRequest{Commit: "2", DryRun: true}))(s)
		equal(s, "a dry run", dry, api.MergeResult{Applied: 3})
		undone := must(f.Revert(s.Context(), api.RevertRequest{Commit: "head~1", Message: "oops"}))(s)
		equal(s, "the revert of one commit", undone, api.MergeResult{Commit: new(api.CommitNum(4)), Applied: 3})
		equal(s, "the table after it", f.rows(api.TableQuery{}), "a=1 b=1 c=3")
		equal(s, "its message", collect(s, f.Log(s.Context(), "3"))[0].Message, "oops")
		equal(s, "the history is kept", f.rows(api.TableQuery{At: "3"}), "a=2 c=3 new=2")

		if requireVersion == "true" {
			f.commit(put("a", 5, "2"), put("new", 5, "2"))
			equal(s, "the source sends the undone versions again", f.rows(api.TableQuery{}), "a=1 b=1 c=3")
		}
		f.commit(put("c", 7, "later"))
		s.do("POST "+f.path+"/revert", `{"commit": 3}`).refused(api.ErrMergeConflict, `"c"`)
		s.do("POST "+f.path+"/revert", `{"to": 1, "if_head": 1}`).refused(api.ErrHeadMoved)
		for _, body := range []string{`{}`, `{"to": 1, "commit": 1}`, `{"commit": 0}`} {
			s.do("POST "+f.path+"/revert", body).refused(api.ErrInvalidRequest)
		}
		must(f.Revert(s.Context(), api.RevertRequest{To: "2"}))(s)
		equal(s, "the table as it was", f.rows(api.TableQuery{}), "a=2 c=1 new=2")
		equal(s, "nothing to revert", must(f.Revert(s.Context(), api.RevertRequest{To: "2"}))(s), api.MergeResult{})
	}
	f := s.newFeed(`{"require_version": true}`)
	f.commit(put("a", math.MaxInt64, "1"))
	s.do("POST "+f.path+"/revert", `{"to": 0}`).refused(api.ErrInvalidRequest, "largest version")
}

func revertAfterATrim(s *session) {
	f := s.newFeed("")
	f.commit(put("lost", 0, "1"), put("unsure", 0, "1"))
	f.commit(put("kept", 0, "2"))
	f.commit(tombstone("lost", 0))
	f.commit(put("unsure", 0, "4"))
	f.commit(put("kept", 0, "5"))
	must(f.Trim(s.Context(), "1"))(s)

	s.do("POST "+f.path+"/revert", `{"commit": 1, "force": true}`).refused(api.ErrCommitTruncated)
	s.do("POST "+f.path+"/revert", `{"to": 2, "force": true}`).refused(api.ErrCommitTruncated, `"lost"`)
	s.do("POST "+f.path+"/revert", `{"to": 3}`).refused(api.ErrCommitTruncated, `"unsure"`, "force")
	equal(s, "a revert that needs nothing trimmed", must(f.Revert(s.Context(), api.RevertRequest{Commit: "5"}))(s).Applied, 1)
	must(f.Revert(s.Context(), api.RevertRequest{To: "3", Force: true}))(s)
	equal(s, "the table after force", f.rows(api.TableQuery{}), "kept=2")
}
