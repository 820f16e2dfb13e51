package apitest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/testing/scantest"
)

// scan reads a scan in so many parts. It returns the columns, and then each row, as text.
func (f feed) scan(q api.ScanQuery, parts int) []string {
	plan := must(f.PlanScan(f.s.Context(), q, parts))(f.s)
	lines := []string{scantest.Header(plan)}
	for _, part := range plan.Parts {
		for _, page := range collect(f.s, f.ScanPart(f.s.Context(), q, part)) {
			equal(f.s, "a page's commit", page.Commit, plan.Commit)
			lines = append(lines, must(scantest.Rows(plan, page))(f.s)...)
		}
	}
	return lines
}

func scan(s *session) {
	f := s.newFeed("")
	f.commit(object("b", `{"zip":"007","n":"1","z":null}`), object("a", `{"n":"2","zip":"12"}`), object("gone", `{"old":1}`))
	f.commit(tombstone("gone", 0), put("c/1", 0, "plain"), api.Record{Value: []byte("no key")}, object("c/2", `{"n":""}`))
	for _, parts := range []int{1, 3, 100} {
		equal(s, "the table", f.scan(api.ScanQuery{Limit: 1}, parts),
			[]string{"key:text n:integer zip:text z:text value:text", "b 1 007 - -", "a 2 12 - -", "c/1 - - - plain", "c/2 - - - -"})
	}
	equal(s, "an earlier one", f.scan(api.ScanQuery{At: "head~1", Columns: []string{"old", "key"}}, 1),
		[]string{"old:integer key:text", "- b", "- a", "1 gone"})
	equal(s, "a prefix", f.scan(api.ScanQuery{Prefix: "a", Fields: []api.ScanField{api.FieldOffset, api.FieldKey}}, 2),
		[]string{"key:text n:integer zip:integer _offset:integer _key:text", "a 2 12 1 a"})
	equal(s, "stored cells", f.scan(api.ScanQuery{Prefix: "b", Stored: true}, 1)[1], `"b" "007" "1" null`)
	equal(s, "a lasting layout", f.scan(api.ScanQuery{Prefix: "a", Lasting: true}, 1), []string{"n:text zip:text", "2 12"})
	equal(s, "another type", f.scan(api.ScanQuery{Prefix: "b", Types: map[string]api.ColumnType{"zip": "decimal"}}, 1),
		[]string{"key:text zip:decimal(18,0) n:integer z:text", "b 7 1 -"})
	equal(s, "no rows", f.scan(api.ScanQuery{At: "0"}, 4), []string{"key:text"})

	s.get(f.path+`/scan?types={"key":"date"}`).refused(api.ErrInvalidRecord, `column "key"`, `key "b"`)
	for _, query := range []string{
		"columns=cost", "columns=n,n", "columns=[1]", "columns=[]", `types={"n":"money"}`, "types=n",
		"fields=time", "from=1", "mode=RAW&prefix=a",
	} {
		s.get(f.path + "/scan?" + query).refused(api.ErrInvalidRequest)
	}
	s.get(s.newFeed(`{"keyed": false}`).path + "/scan").refused(api.ErrFeedNotKeyed)

	next := s.get(f.path + "/scan?limit=3").is(http.StatusOK).header.Get(api.NextHeader)
	f.commit(object("d", `{"n":"later"}`))
	must(f.Compact(s.Context(), "2"))(s)
	last := collect(s, f.ScanPart(s.Context(), api.ScanQuery{}, next))
	equal(s, "the first page fixes the commit", len(last) == 1 && last[0].Commit == 2, true)
	s.get(f.path + "/scan?prefix=c&after=" + next).refused(api.ErrInvalidCursor)
	s.get(f.path + "/scan?at=3&after=" + next).refused(api.ErrInvalidCursor)
	must(f.Trim(s.Context(), "2"))(s)
	s.get(f.path + "/scan?after=" + next).refused(api.ErrCommitTruncated)
}

func scanWithASchema(s *session) {
	f := s.newFeed("")
	must(f.SetSchema(s.Context(), stock("decimal(9,2)", true)))(s)
	equal(s, "no rows yet", f.scan(api.ScanQuery{}, 1), []string{"id:integer qty:decimal(9,2)"})
	f.commit(object("1", `{"id":"1","qty":"-0.1"}`), object("2", `{"qty":2e1,"id":2}`), object("3", `{"id":3}`))
	equal(s, "the table", f.scan(api.ScanQuery{}, 2), []string{"id:integer qty:decimal(9,2)", "1 -0.10", "2 20.00", "3 -"})

	wide := s.newFeed("")
	for i := range 7 {
		wide.commit(put(fmt.Sprint(i), 0, strings.Repeat("x", api.MaxPayloadBytes)))
	}
	pages := collect(s, wide.Scan(s.Context(), api.ScanQuery{}))
	size := 0
	for _, page := range pages {
		size += len(page.Arrow)
		equal(s, "a page fits a function's answer", len(page.Arrow) <= api.MaxPageBytes, true)
	}
	equal(s, "the payloads on all pages", size/api.MaxPayloadBytes, 7)
}

func scanOfRecords(s *session) {
	f := s.newFeed("")
	f.commit(object("1", `{"id":1,"qty":"n/a","was":true}`), object("2", `{"id":2,"qty":"5"}`))
	f.commit(tombstone("1", 0))
	must(f.SetSchema(s.Context(), stock("integer", true)))(s)
	f.commit(object("2", `{"id":2,"qty":6}`))

	fields := []api.ScanField{api.FieldKey, api.FieldCommit, api.FieldTombstone}
	equal(s, "records from before the schema", f.scan(api.ScanQuery{Mode: api.Raw, Fields: fields}, 3), []string{
		"id:integer qty:json was:boolean _key:text _commit:integer _tombstone:boolean",
		`1 "n/a" true 1 1 false`, `2 "5" - 2 1 false`, "- - - 1 2 true", "2 6 - 2 4 false",
	})
	equal(s, "the changes since a commit", f.scan(api.ScanQuery{Mode: api.Latest, From: "1", Since: "0", Fields: fields[:1], Limit: 1}, 1),
		[]string{"id:integer qty:integer _key:text", "- - 1", "2 6 2"})
}
