package apitest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func badRequests(s *session) {
	f := s.newFeed("")
	f.commit(put("k", 0, "v"))
	for _, row := range []struct{ request, body, word string }{
		{"GET /records?form=1", "", `"form"`},
		{"GET /head?x=1", "", `"x"`},
		{"GET /records?limit=1&limit=2", "", "limit"},
		{"GET /records?from=%zz", "", "%zz"},
		{"GET /records?limit=-1", "", "limit"},
		{"GET /records?limit=0", "", "limit"},
		{"GET /records?limit=1e3", "", "limit"},
		{"GET /records?max_bytes=lots", "", "max_bytes"},
		{"GET /records?payload=maybe", "", "payload"},
		{"GET /records?mode=NEWEST", "", "NEWEST"},
		{"GET /records/-1", "", "offset"},
		{"GET /records/9223372036854775808", "", "offset"},
		{"GET /latest", "", "key"},
		{"GET /history?key=", "", "key"},
		{"GET /streams?state=closed", "", "closed"},
		{"GET /streams/first", "", "stream"},
		{"POST /streams/0/records", oneRecord, "stream"},
		{"POST /streams/1/records?expect_seq=", oneRecord, "expect_seq"},
		{"POST /records?seal=yes", oneRecord, "seal"},
		{"POST /records", "", "records"},
		{"POST /records", `{"records": []}`, "empty"},
		{"POST /records", `[{"value": 1}]`, "records"},
		{"POST /records", oneRecord + "{}", "more"},
		{"POST /records", oneRecord[:20], "not valid"},
		{"POST /streams", `{"ttl": 5}`, `"ttl"`},
		{"POST /streams", `{"TTL_S": 5}`, `"TTL_S"`},
		{"POST /streams", `{"ttl_s": "5"}`, "ttl_s"},
		{"POST /streams", `{"ttl_s": 1.5}`, "ttl_s"},
		{"POST /streams", `{"ttl_s": -5}`, "ttl_s"},
		{"POST /streams", `{"ttl_s": 5, "ttl_s": 6}`, "ttl_s"},
		{"POST /streams", `{} {}`, "JSON"},
		{"POST /streams", `null`, "object"},
		{"PATCH ", `{"retention": {"max_age": 5}}`, "retention.max_age"},
		{"POST /trim", `{}`, "through"},
		{"POST /trim", `{"through": true}`, "position"},
		{"POST /compact", ``, "through"},
		{"POST /maintain", `{"through": 1}`, "no body"},
		{"POST /fork", `{"name": "a/b"}`, "name"},
	} {
		method, path, _ := strings.Cut(row.request, " ")
		s.do(method+" "+f.path+path, row.body).refused(api.ErrInvalidRequest, row.word)
	}
	for _, name := range []string{"-a", ".hidden", "a%20b", "caf%C3%A9", strings.Repeat("a", 129)} {
		s.do("PUT /v1/feeds/"+name, "").refused(api.ErrInvalidRequest, "name")
	}
	s.do("POST "+f.path+"/records", oneRecord, "Content-Encoding", "br").refused(api.ErrInvalidRequest, "br")
	s.do("POST "+f.path+"/records", "k,v", "Content-Type", "text/csv").refused(api.ErrInvalidRequest, "text/csv")
	s.get("/v1/nothing").refused(api.ErrRouteNotFound)
	s.do("PUT "+f.path+"/head", "").refused(api.ErrMethodNotAllowed, "GET")
	s.get(f.path + "/records?limit=99999999999999999999&max_bytes=99999999&from=&mode=").is(http.StatusOK)
	equal(s, "streams after all that", len(collect(s, f.Streams(s.Context(), ""))), 1)
}

// refusedSecond sends a record behind a good one, in both formats, and expects the blame to fall on it.
func (f feed) refusedSecond(record string, code api.Code, word string) {
	f.s.Helper()
	const good = `{"value": "good"}`
	for contentType, body := range map[string]string{
		ndjson: good + "\n" + record, "application/json": `{"records": [` + good + "," + record + "]}",
	} {
		problem := f.s.do("POST "+f.path+"/records", body, "Content-Type", contentType).refused(code, word)
		equal(f.s, fmt.Sprintf("the index of %.80s", record), problem.Index, new(1))
	}
}

func badRecords(s *session) {
	f := s.newFeed("")
	for record, word := range map[string]string{
		`{"key": "k"}`:                         "tombstone",
		`{"key": "k", "value": null}`:          "tombstone",
		`{"value": 1, "value_base64": "AA=="}`: "value",
		`{"value": 1, "colour": "red"}`:        "colour",
		`{"key": "", "value": 1}`:              "key",
		`{"key": 7, "value": 1}`:               "key",
		`{"key": "\ud800", "value": 1}`:        "surrogate",
		`{"value": "\udc00"}`:                  "surrogate",
		`{"tombstone": true}`:                  "key",
		`{"value_base64": "!"}`:                "base64",
		`{"value": 1, "version": -1}`:          "version",
		`{"value": 1, "version": 1.5}`:         "version",
		`{"value": 1, "fingerprint": "xyz"}`:   "fingerprint",
		`{"value": 1, "headers": {"a": 1}}`:    "header",
		`"just text"`:                          "object",

		`{"value": 1, "version": 9223372036854775808}`: "version",
	} {
		f.refusedSecond(record, api.ErrInvalidRecord, word)
	}
	s.do("POST "+f.path+"/records", "{\"value\": \"\xff\"}", "Content-Type", ndjson).refused(api.ErrInvalidRecord)
	_, err := f.Append(s.Context(), []api.Record{put("k", 0, "v"), {Form: api.JSON, Value: []byte("{")}})
	if e, ok := errors.AsType[*api.Error](err); !ok || e.Code != api.ErrInvalidRecord || e.Index == nil || *e.Index != 1 {
		s.Errorf("a bad second record from the Go client gives %v", err)
	}
	equal(s, "what was stored", f.settle(), nil)
}

func limits(s *session) {
	f := s.newFeed("")
	headers := func(n, size int) string {
		var pairs []string
		for i := range n {
			pairs = append(pairs, fmt.Sprintf(`"%02d": "%s"`, i, strings.Repeat("h", size-2)))
		}
		return `{"value": 1, "headers": {` + strings.Join(pairs, ",") + "}}"
	}
	for _, limit := range []struct {
		most   int
		record func(n int) string
	}{
		{api.MaxKeyBytes, func(n int) string { return `{"value": 1, "key": "` + strings.Repeat("k", n) + `"}` }},
		{api.MaxPayloadBytes, func(n int) string { return `{"value": "` + strings.Repeat("v", n) + `"}` }},
		{api.MaxNesting, func(n int) string { return `{"value": ` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}" }},
		{api.MaxHeaders, func(n int) string { return headers(n, 2) }},
		{api.MaxHeaderBytes, func(n int) string { return headers(1, n) }},
	} {
		s.do("POST "+f.path+"/records", limit.record(limit.most), "Content-Type", ndjson).is(http.StatusOK)
		f.refusedSecond(limit.record(limit.most+1), api.ErrTooLarge, fmt.Sprint(limit.most))
	}

	const line = `{"value": 1}` + "\n"
	padded := func(n int) string { return line + strings.Repeat(" ", n-len(line)) }
	for _, limit := range []struct {
		most     int
		encoding string
		body     func(n int) string
	}{
		{api.MaxAppendRecords, "identity", func(n int) string { return strings.Repeat(line, n) }},
		{api.MaxAppendWireBytes, "identity", padded},
		{api.MaxAppendUnpackedBytes, "gzip", func(n int) string { return pack("gzip", padded(n)) }},
		{api.MaxAppendUnpackedBytes, "zstd", func(n int) string { return pack("zstd", padded(n)) }},
	} {
		headers := []string{"Content-Type", ndjson, "Content-Encoding", limit.encoding}
		s.do("POST "+f.path+"/records", limit.body(limit.most), headers...).is(http.StatusOK)
		s.do("POST "+f.path+"/records", limit.body(limit.most+1), headers...).refused(api.ErrTooLarge, fmt.Sprint(limit.most))
	}

	stream := fmt.Sprint(f.path, "/streams/", must(f.Open(s.Context(), api.OpenRequest{}))(s).Number())
	s.do("POST "+stream+"/seal", `{"message": "`+strings.Repeat("m", api.MaxMessageBytes+1)+`"}`).refused(api.ErrTooLarge, "message")

	f.commit(put("", 0, "last"))
	equal(s, "records stored", f.describe().Records, 5+api.MaxAppendRecords+3+1)
	equal(s, "a page by default", len(must(f.Page(s.Context(), api.PageQuery{From: "offset:5"}))(s).Records), api.DefaultPageRecords)
	largest := into[api.Page](s.get(f.path+"/records?from=offset:5&limit=50000"), http.StatusOK)
	equal(s, "the largest page", len(largest.Records), api.MaxPageRecords)
}

func fullStream(s *session) {
	if s.target.Slow {
		s.Skip("a thousand appends take too long on this backend")
	}
	f := s.newFeed("")
	stream := must(f.Open(s.Context(), api.OpenRequest{}))(s)
	const writers = 10
	s.together(writers, func(int) (err error) {
		for i := 0; i < api.MaxStreamAppends/writers && err == nil; i++ {
			_, err = stream.Append(s.Context(), []api.Record{put("k", 0, "v")})
		}
		return err
	})
	s.do("POST "+f.path+"/streams/1/records", oneRecord).refused(api.ErrStreamFull, "1000")
	equal(s, "its records", must(stream.Seal(s.Context(), api.SealRequest{}))(s).Records, api.MaxStreamAppends)
}
