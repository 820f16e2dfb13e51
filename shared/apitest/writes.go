package apitest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

func feeds(s *session) {
	prefix := randomName()
	f := s.feed(prefix + ".a")
	created := s.do("PUT "+f.path, "")
	want := api.Feed{Name: f.Name(), ID: created.header.Get(api.IDHeader), Settings: api.Settings{Keyed: true, SealAfterMS: 1000}}
	equal(s, "a new feed", into[api.Feed](created, http.StatusCreated), want)
	s.do("PUT "+f.path, `{"keyed": true}`).is(http.StatusOK)
	s.do("PUT "+f.path, `{"keyed": false}`).refused(api.ErrFeedExists)

	want.RequireVersion, want.Retention.MaxCommits = true, 100
	equal(s, "a changed feed", into[api.Feed](s.do("PATCH "+f.path, `{"require_version": true, "retention": {"max_commits": 100}}`),
		http.StatusOK), want)
	s.do("POST "+f.path+"/records", oneRecord).refused(api.ErrInvalidRecord, "version")
	s.do("POST "+f.path+"/records", `{"records": [{"key": "k", "version": 0, "value": "v"}, {"value": "no key"}]}`).is(http.StatusOK)
	s.do("PATCH "+f.path, `{"keyed": false}`).refused(api.ErrInvalidRequest, "keyed")
	s.do("PATCH "+f.path, `{"seal_after_ms": 900001}`).refused(api.ErrInvalidRequest, "seal_after_ms")
	s.do("PATCH "+f.path, `{"retention": {"max_bytes": -1}}`).refused(api.ErrInvalidRequest)

	plain := s.feed(prefix + ".b")
	s.do("PUT "+plain.path, `{"keyed": false}`).is(http.StatusCreated)
	plain.commit(put("", 0, "x"), put("", 0, "x"))
	equal(s, "DEDUP without keys", plain.joined("mode=DEDUP", ""), "0")
	for _, query := range []string{"/records?mode=LATEST", "/records?mode=CHANGES", "/latest?key=k", "/history?key=k", "/diff?from=0&to=1"} {
		s.get(plain.path + query).refused(api.ErrFeedNotKeyed)
	}
	s.do("POST "+plain.path+"/compact", `{"through": 1}`).refused(api.ErrFeedNotKeyed)
	s.get("/v1/merge?left=" + plain.Name() + "&right=" + plain.Name() + "@0").refused(api.ErrFeedNotKeyed)

	// A token for these two hides the other tests' feeds.
	reader := s.as(s.token([]string{prefix + ".*"}, api.ScopeRead).Token)
	var names []string
	for next, pages := "", 0; pages == 0 || next != "" && pages < 1000; pages++ {
		list := into[api.FeedList](reader.get("/v1/feeds?limit=1&after="+url.QueryEscape(next)), http.StatusOK)
		for _, listed := range list.Feeds {
			names = append(names, listed.Name)
		}
		next = list.Next
	}
	equal(s, "the list", names, []string{f.Name(), plain.Name()})
}

func feedDeletion(s *session) {
	f := s.newFeed(neverSeals)
	f.commit(put("k", 0, "old"))
	s.do("POST "+f.path+"/records", oneRecord, "Idempotency-Key", "once").is(http.StatusOK)
	cursor := must(f.Head(s.Context()))(s).Cursor

	s.do("DELETE "+f.path, "").is(http.StatusNoContent)
	for _, path := range []string{"", "/head", "/log", "/records", "/records/0", "/latest?key=k", "/streams", "/streams/1", "/verify"} {
		s.get(f.path+path).refused(api.ErrFeedNotFound, f.Name())
	}
	s.do("POST "+f.path+"/records", oneRecord).refused(api.ErrFeedNotFound)
	s.do("POST "+f.path+"/records", oneRecord, "Idempotency-Key", "once").refused(api.ErrFeedNotFound)
	s.do("POST "+f.path+"/streams", "").refused(api.ErrFeedNotFound)
	s.do("DELETE "+f.path, "").refused(api.ErrFeedNotFound)

	s.do("PUT "+f.path, "").is(http.StatusCreated)
	receipt := into[api.Receipt](s.do("POST "+f.path+"/records?seal=true", oneRecord, "Idempotency-Key", "once"), http.StatusOK)
	equal(s, "an old key in a new feed of the same name", receipt, api.Receipt{FeedID: f.describe().ID, Stream: 1, Count: 1, Commit: 1})
	equal(s, "its records", values(f.read(api.PageQuery{})), []string{"v"})
	s.get(f.path + "/records?from=" + string(cursor)).refused(api.ErrInvalidCursor)
}

func recordForms(s *session) {
	f := s.newFeed("")
	forms := []struct{ sent, read string }{
		{`{"key": "k", "version": "9223372036854775807", "value": "<a> & \u00e9"}`, `"key":"k","version":9223372036854775807,"value":"<a> & é"}`},
		{
			`{"value": {"z": 120.50, "a": [1e400, 12345678901234567890123, "\u00e9<"], "z": null}}`,
			`"value":{"z":120.50,"a":[1e400,12345678901234567890123,"\u00e9<"],"z":null}}`,
		},
		{`{"key": null, "value": false, "tombstone": null}`, `Z","value":false}`},
		{`{"value": ""}`, `"value":""}`},
		{
			`{"key": "b", "value_base64": "AP8=", "headers": {"from": "crm"}, "fingerprint": "0A"}`,
			`"key":"b","version":0,"value_base64":"AP8=","headers":{"from":"crm"},"fingerprint":"0a"}`,
		},
		{`{"key": "t", "tombstone": true}`, `"key":"t","version":0,"tombstone":true}`},
	}
	var lines []string
	for _, form := range forms {
		lines = append(lines, form.sent)
	}
	s.do("POST "+f.path+"/records?seal=true", strings.Join(lines, "\r\n")+"\n\n", "Content-Type", ndjson).is(http.StatusOK)
	first := s.get(f.path + "/records").body
	again := first[:strings.LastIndex(first, `],"end"`)] + "]}"
	s.do("POST "+f.path+"/records?seal=true", again, "Content-Type", "application/x-www-form-urlencoded").is(http.StatusOK)
	for _, page := range []string{first, s.get(f.path + "/records?from=1").body} {
		for _, form := range forms {
			if !strings.Contains(page, form.read) {
				s.Errorf("%s should read back as %s, in %s", form.sent, form.read, page)
			}
		}
	}
}

func encodings(s *session) {
	f := s.newFeed("")
	value := strings.Repeat("compressible ", 500)
	line := fmt.Sprintf(`{"value": %q}`, value)
	for _, encoding := range []string{"gzip", "zstd"} {
		send := func(body, contentType string) response {
			return s.do("POST "+f.path+"/records?seal=true", body, "Content-Type", contentType, "Content-Encoding", encoding)
		}
		packed := pack(encoding, line)
		send(packed, ndjson).is(http.StatusOK)
		send(packed[:len(packed)-3], ndjson).refused(api.ErrInvalidRequest, encoding)
		send(strings.ToValidUTF8(packed, "\ufffd"), "application/json").refused(api.ErrInvalidRequest, "API Gateway", ndjson)
		s.do("POST "+f.path+"/records", packed, "Content-Type", ndjson).refused(api.ErrInvalidRequest, "Content-Encoding: "+encoding)
	}
	for accept, want := range map[string]string{"gzip": "gzip", "gzip, zstd": "zstd", "zstd;q=0, gzip": "gzip", "br": ""} {
		answer := s.do("GET "+f.path+"/records", "", "Accept-Encoding", accept)
		equal(s, "the encoding for "+accept, answer.header.Get("Content-Encoding"), want)
		equal(s, "the records", values(into[api.Page](answer, http.StatusOK).Records), []string{value, value})
	}
}

func autoStream(s *session) {
	f := s.newFeed(neverSeals)
	for seq := range api.Seq(2) {
		equal(s, "a receipt", into[api.Receipt](s.do("POST "+f.path+"/records", oneRecord), http.StatusOK),
			api.Receipt{FeedID: f.describe().ID, Stream: 1, FirstSeq: seq, Count: 1})
	}
	equal(s, "the stream", must(f.Stream(1).Describe(s.Context()))(s),
		api.Stream{Stream: 1, State: api.StreamOpen, Auto: true, Records: 2, Bytes: 4, Opened: f.describe().OldestUnsealed})
	equal(s, "the feed before the seal", f.read(api.PageQuery{}), nil)
	equal(s, "oldest_unsealed is set", !f.describe().OldestUnsealed.IsZero(), true)
	equal(s, "the stream before the seal", values(collect(s, f.Stream(1).Records(s.Context(), api.PageQuery{}))), []string{"v", "v"})
	equal(s, "a sealing receipt", into[api.Receipt](s.do("POST "+f.path+"/records?seal=true", oneRecord), http.StatusOK),
		api.Receipt{FeedID: f.describe().ID, Stream: 1, FirstSeq: 2, Count: 1, Commit: 1})
	equal(s, "oldest_unsealed is gone", f.describe().OldestUnsealed.IsZero(), true)

	timed := s.newFeed("")
	s.do("POST "+timed.path+"/records", oneRecord).is(http.StatusOK)
	s.eventually("the auto stream seals by itself", func() bool { return timed.describe().Head == 1 })
	equal(s, "its records", values(timed.read(api.PageQuery{})), []string{"v"})
}

func streamExpiry(s *session) {
	f := s.newFeed(neverSeals)
	lasting := into[api.Stream](s.do("POST "+f.path+"/streams", ""), http.StatusCreated)
	equal(s, "a stream with no TTL has an expiry", !lasting.Expires.IsZero(), false)
	timed := into[api.Stream](s.do("POST "+f.path+"/streams", `{"ttl_s": 3600}`), http.StatusCreated)
	equal(s, "the seconds from opened to expires", timed.Expires.Sub(timed.Opened).Seconds(), 3600)
	listed := into[api.StreamList](s.get(f.path+"/streams?state=open"), http.StatusOK)
	equal(s, "the open streams", listed.Streams, []api.Stream{lasting, timed})
}

func explicitStreams(s *session) {
	f := s.newFeed(neverSeals)
	open := func(body string) string {
		return fmt.Sprint(f.path, "/streams/", into[api.Stream](s.do("POST "+f.path+"/streams", body), http.StatusCreated).Stream)
	}
	kept, dropped, stale, empty, brief := open(""), open(""), open(""), open(""), open(`{"ttl_s": 1}`)
	for _, stream := range []string{kept, dropped, stale} {
		s.do("POST "+stream+"/records?expect_seq=0", oneRecord).is(http.StatusOK)
	}
	s.do("POST "+kept+"/records?expect_seq=0", oneRecord).refused(api.ErrSeqMismatch)
	s.do("POST "+kept+"/records?expect_seq=1", oneRecord).is(http.StatusOK)

	for range 2 {
		sealed := into[api.Stream](s.do("POST "+kept+"/seal", `{"message": "first", "if_head": 0}`), http.StatusOK)
		equal(s, "the sealed stream", sealed, api.Stream{Stream: 1, State: api.StreamSealed, Records: 2, Bytes: 4, Commit: new(api.CommitNum(1))})
		s.do("DELETE "+dropped, "").is(http.StatusNoContent)
		s.do("POST "+stale+"/seal", `{"if_head": 0}`).refused(api.ErrHeadMoved)
		equal(s, "an empty stream", into[api.Stream](s.do("POST "+empty+"/seal", ""), http.StatusOK),
			api.Stream{Stream: 4, State: api.StreamSealed})
	}
	s.do("POST "+kept+"/records", oneRecord).refused(api.ErrStreamClosed)
	s.do("DELETE "+kept, "").refused(api.ErrStreamClosed)
	s.do("DELETE "+kept+"?force=true", "").refused(api.ErrStreamClosed)
	s.do("POST "+dropped+"/records", oneRecord).refused(api.ErrStreamAborted)
	s.do("POST "+dropped+"/seal", "").refused(api.ErrStreamAborted)
	s.get(dropped + "/records").refused(api.ErrStreamAborted)
	s.get(f.path + "/streams/99").refused(api.ErrStreamNotFound)
	s.do("POST "+f.path+"/streams/99/records", oneRecord).refused(api.ErrStreamNotFound)
	s.do("POST "+f.path+"/streams/99/seal", "").refused(api.ErrStreamNotFound)

	s.eventually("the stream with a ttl_s is aborted",
		func() bool { return into[api.Stream](s.get(brief), http.StatusOK).State == api.StreamAborted })
	var aborted []api.StreamNum
	for _, stream := range collect(s, f.Streams(s.Context(), api.StreamAborted)) {
		aborted = append(aborted, stream.Stream)
	}
	equal(s, "the aborted streams", aborted, []api.StreamNum{2, 3, 5})
	log := collect(s, f.Log(s.Context(), ""))
	equal(s, "the log", log, []api.Commit{{Commit: 1, Stream: 1, Records: 2, Bytes: 4, Time: log[0].Time, Message: "first", Author: "root"}})
}

func idempotency(s *session) {
	f := s.newFeed(neverSeals)
	send := func(path, key string) api.Receipt {
		s.Helper()
		return into[api.Receipt](s.do("POST "+path, oneRecord, "Idempotency-Key", key), http.StatusOK)
	}
	equal(s, "the first", send(f.path+"/records", "a"), api.Receipt{FeedID: f.describe().ID, Stream: 1, Count: 1})
	equal(s, "a repeat", send(f.path+"/records", "a"), api.Receipt{FeedID: f.describe().ID, Stream: 1, Count: 1, Duplicate: true})
	f.commit(put("k", 0, "between"))
	equal(s, "a repeat after the seal", send(f.path+"/records?seal=true", "a"),
		api.Receipt{FeedID: f.describe().ID, Stream: 1, Count: 1, Duplicate: true, Commit: 1})
	s.do("POST "+f.path+"/records", `{"records": [{"value": "other"}]}`, "Idempotency-Key", "a").refused(api.ErrIdempotencyConflict)
	equal(s, "the same key in another feed", send(s.newFeed("").path+"/records", "a").Duplicate, false)

	opened := into[api.Stream](s.do("POST "+f.path+"/streams", "", "Idempotency-Key", "open"), http.StatusCreated)
	equal(s, "opening again", into[api.Stream](s.do("POST "+f.path+"/streams", "", "Idempotency-Key", "open"), http.StatusCreated), opened)
	stream := fmt.Sprint(f.path, "/streams/", opened.Stream)
	send(stream+"/records?expect_seq=0", "b")
	s.do("POST "+stream+"/seal", "").is(http.StatusOK)
	equal(s, "a repeat to a sealed stream", send(stream+"/records?expect_seq=0", "b").Duplicate, true)
	equal(s, "the feed", values(f.settle()), []string{"v", "between", "v"})

	const unversioned = `{"records": [{"key": "k", "value": 1}]}`
	s.do("POST "+f.path+"/records", unversioned, "Idempotency-Key", "c").is(http.StatusOK)
	s.do("PATCH "+f.path, `{"require_version": true}`).is(http.StatusOK)
	s.do("POST "+f.path+"/records", unversioned, "Idempotency-Key", "d").refused(api.ErrInvalidRecord, "require_version")
	repeat := into[api.Receipt](s.do("POST "+f.path+"/records", unversioned, "Idempotency-Key", "c"), http.StatusOK)
	equal(s, "a repeat of what the feed would now refuse", repeat.Duplicate, true)
}
