package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// reply is one scripted answer, given in memory.
type reply func(*http.Request) (*http.Response, error)

func (r reply) RoundTrip(req *http.Request) (*http.Response, error) { return r(req) }

func answer(status int, body string, header ...string) reply {
	return func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		w.Body.WriteString(body)
		return w.Result(), nil
	}
}

func problem(code api.Code, header ...string) reply {
	return answer(code.Status(), fmt.Sprintf(`{"code":%q,"detail":"scripted","floor":7}`, string(code)),
		append(header, "Content-Type", "application/problem+json")...)
}

func hangUp(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }

func refuse(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
}

func hang(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

// sent is a request that a script has received.
type sent struct {
	line   string
	header http.Header
	body   string
	at     time.Time
}

// script returns its replies in order, and remembers the requests.
type script struct {
	mu   sync.Mutex
	sent []sent
}

func (s *script) requests() []sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

func (s *script) lines() (lines []string) {
	for _, r := range s.requests() {
		lines = append(lines, r.line)
	}
	return lines
}

func scripted(t *testing.T, replies ...reply) (*client.Client, *script) {
	return scriptedAt(t, "http://127.0.0.1", replies...)
}

// scriptedAt makes a client that believes that it talks to url. It opens no connection.
func scriptedAt(t *testing.T, url string, replies ...reply) (*client.Client, *script) {
	s := new(script)
	c, err := client.New(url, client.WithRetries(4),
		client.WithHTTPClient(&http.Client{Transport: reply(func(r *http.Request) (*http.Response, error) {
			body, _ := io.ReadAll(r.Body)
			s.mu.Lock()
			s.sent = append(s.sent, sent{r.Method + " " + r.URL.RequestURI(), r.Header, string(body), time.Now()})
			n := len(s.sent)
			s.mu.Unlock()
			if n > len(replies) {
				t.Errorf("request %d is one too many: %s %s", n, r.Method, r.URL)
				return problem(api.ErrInvalidRequest)(r)
			}
			return replies[n-1](r)
		})}))
	must(t, err)
	return c, s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func text(key, value string) api.Record { return api.Record{Key: key, Value: []byte(value)} }

func receipt(firstSeq, count int) reply {
	return answer(200, fmt.Sprintf(`{"stream":1,"first_seq":%d,"count":%d}`, firstSeq, count))
}

func TestAnAppendIsRepeatedUnderOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, hangUp, answer(502, "<html>Bad Gateway</html>"),
			problem(api.ErrThrottled, "Retry-After", "7"), hang, receipt(0, 1), receipt(1, 1))
		for range 2 {
			must(t, errorOf(c.Feed("f").Append(t.Context(), []api.Record{text("k", "v")})))
		}
		key := s.sent[0].header.Get("Idempotency-Key")
		for i, r := range s.sent {
			if got := r.header.Get("Idempotency-Key"); got == "" || (got == key) != (i < 5) {
				t.Errorf("request %d has key %q, and the first %q", i, got, key)
			}
			equal(t, "body", r.body, "\x00\x01k\x01v")
		}
		equal(t, "the pause after Retry-After", s.sent[3].at.Sub(s.sent[2].at), 7*time.Second)
	})
}

func TestCallsThatAreNotSafeToRepeat(t *testing.T) {
	calls := map[string]func(context.Context, *client.Client) error{
		"delete feed": func(ctx context.Context, c *client.Client) error { return c.Feed("f").Delete(ctx) },
		"fork":        func(ctx context.Context, c *client.Client) error { return errorOf(c.Feed("f").Fork(ctx, "g", "")) },
		"merge":       func(ctx context.Context, c *client.Client) error { return errorOf(c.Merge(ctx, api.MergeRequest{})) },
		"token": func(ctx context.Context, c *client.Client) error {
			return errorOf(c.CreateToken(ctx, api.TokenRequest{}))
		},
		"advance with expect": func(ctx context.Context, c *client.Client) error {
			return errorOf(c.Subscription("s").Advance(ctx, api.AdvanceRequest{End: "2", Expect: "1"}))
		},
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// A refused connection carried nothing, so only that is tried again.
				c, _ := scripted(t, refuse, problem(api.ErrUnavailable))
				wantError(t, call(t.Context(), c), api.ErrUnavailable)
			})
		})
	}
}

func TestARepeatedDeleteTakesAbsenceForItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t, hangUp, problem(api.ErrSubscriptionNotFound), refuse, problem(api.ErrSubscriptionNotFound),
			hangUp, problem(api.ErrTokenNotFound))
		must(t, c.Subscription("s").Delete(t.Context()))
		wantError(t, c.Subscription("s").Delete(t.Context()), api.ErrSubscriptionNotFound)
		must(t, c.DeleteToken(t.Context(), "t"))
	})
}

func TestErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := func() reply { return answer(504, `{"message":"Endpoint request timed out"}`) }
		c, _ := scripted(t, problem(api.ErrCommitTruncated, "Request-Id", "r1"), problem(api.ErrCorrupt), down(), down(), down(), down(), down(),
			answer(200, "<html>Welcome</html>"), answer(200, "{}"), answer(200, "{}"), problem(api.ErrThrottled, "Retry-After", "30"))
		feed, ctx := c.Feed("f"), t.Context()

		e, ok := errors.AsType[*api.Error](errorOf(feed.Head(ctx)))
		if !ok || e.Code != api.ErrCommitTruncated || e.Floor != 7 || e.RequestID != "r1" {
			t.Errorf("a truncation is %+v", e)
		}
		wantError(t, errorOf(feed.Head(ctx)), api.ErrCorrupt)
		wantError(t, errorOf(feed.Head(ctx)), api.ErrUnavailable)
		for _, err := range []error{
			errorOf(feed.Head(ctx)),
			errorOf(feed.Page(ctx, api.PageQuery{})),
			errorOf(feed.Append(ctx, []api.Record{text("k", "v")})),
		} {
			if err == nil || !strings.Contains(err.Error(), "not Sealfeed's") {
				t.Errorf("a stranger's 200 gives %v", err)
			}
		}
		short, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := feed.Head(short)
		wantError(t, err, context.DeadlineExceeded)
		wantError(t, err, api.ErrThrottled)
	})
}

func TestBadInputMakesNoRequest(t *testing.T) {
	c, _ := scripted(t)
	ctx, feed, one := t.Context(), c.Feed("f"), []api.Record{text("k", "v")}
	wantError(t, c.Feed("..").Delete(ctx), api.ErrInvalidRequest)
	wantError(t, errorOf(c.Feed("").Subscription("s", "").Describe(ctx)), api.ErrInvalidRequest)
	wantError(t, c.Subscription("s").Leave(ctx, "a/b"), api.ErrInvalidRequest)
	wantError(t, errorOf(feed.Append(ctx, nil)), api.ErrInvalidRequest)
	wantError(t, errorOf(feed.Append(ctx, one, client.IdempotencyKey("a\nb"))), api.ErrInvalidRequest)
	wantError(t, errorOf(feed.Append(ctx, make([]api.Record, api.MaxAppendRecords+1))), api.ErrTooLarge)
	wantError(t, errorOf(feed.Stream(1).Seal(ctx, api.SealRequest{Message: "\xff"})), api.ErrInvalidRequest)
	for _, url := range []string{"", "127.0.0.1:7480", "ftp://127.0.0.1", "http://", "http://127.0.0.1/?a=b"} {
		if _, err := client.New(url); err == nil {
			t.Errorf("New(%q) gives no error", url)
		}
	}
}

func TestAppendKeepsPayloadsAndTheCallersRecords(t *testing.T) {
	c, s := scripted(t, receipt(0, 1))
	const spaced = `{"b": "<\u00e9>", "a": 1.50}`
	records := []api.Record{{Key: "k", Form: api.JSON, Value: []byte(spaced), Commit: 3, Stream: 3}}
	must(t, errorOf(c.Feed("f").Append(t.Context(), records)))
	equal(t, "body", s.sent[0].body, "\x01\x01k\x1c"+spaced)
	equal(t, "content type", s.sent[0].header.Get("Content-Type"), "application/vnd.sealfeed.records.v1")
	equal(t, "the caller's record", records[0], api.Record{Key: "k", Form: api.JSON, Value: []byte(spaced), Commit: 3, Stream: 3})
}

func TestCompression(t *testing.T) {
	const local, remote = "http://127.0.0.1", "https://feeds.invalid"
	for _, tc := range []struct {
		url           string
		records, size int
		want          string
	}{
		{remote, 1, 100, ""},
		{remote, 10, 1000, "zstd"},
		{local, 10, 1000, ""},
		{local, 5, api.MaxPayloadBytes, "zstd"},
	} {
		c, s := scriptedAt(t, tc.url, receipt(0, tc.records))
		var records []api.Record
		for range tc.records {
			records = append(records, text("k", strings.Repeat("x", tc.size)))
		}
		must(t, errorOf(c.Feed("f").Append(t.Context(), records)))
		equal(t, fmt.Sprint("encoding of ", tc), s.sent[0].header.Get("Content-Encoding"), tc.want)
		if tc.want == "zstd" {
			body, err := zstd.DecodeTo(nil, []byte(s.sent[0].body))
			must(t, err)
			equal(t, "keys", bytes.Count(body, []byte("\x01k")), tc.records)
		}
	}

	c, _ := scriptedAt(t, remote, answer(200, string(zstd.EncodeTo(nil, []byte(`{"commit":4}`))), "Content-Encoding", "zstd"))
	head, err := c.Feed("f").Head(t.Context())
	must(t, err)
	equal(t, "a compressed answer", head.Commit, 4)

	noise, random := make([]api.Record, 5), rand.NewChaCha8([32]byte{})
	for i := range noise {
		noise[i] = api.Record{Form: api.Binary, Value: make([]byte, api.MaxPayloadBytes)}
		_, _ = random.Read(noise[i].Value)
	}
	wantError(t, errorOf(c.Feed("f").Append(t.Context(), noise)), api.ErrTooLarge)
}

func TestAcceptedWorkIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sealing, sealed := answer(202, `{"stream":1,"state":"sealing"}`), answer(200, `{"stream":1,"state":"sealed","commit":9}`)
		c, s := scripted(t,
			answer(202, `{"stream":1,"count":1}`), sealing, sealed,
			sealing, answer(200, `{"stream":1,"state":"aborted"}`), problem(api.ErrHeadMoved),
			answer(202, `{"stream":1,"applied":5,"trimmed":true}`), sealed,
			page("at-6", 6, false), answer(202, `{}`), answer(200, `{"floor":6}`))
		feed, ctx := c.Feed("f"), t.Context()

		receipt, err := feed.Append(ctx, []api.Record{text("k", "v")}, client.Sealed())
		must(t, err)
		equal(t, "the append's commit", receipt.Commit, 9)
		wantError(t, errorOf(feed.Stream(1).Seal(ctx, api.SealRequest{})), api.ErrHeadMoved)
		merged, err := c.Merge(ctx, api.MergeRequest{Left: "f@3", Right: "g"})
		must(t, err)
		equal(t, "the merge", merged, api.MergeResult{Commit: new(api.CommitNum(9)), Applied: 5, Trimmed: true})
		compacted, err := feed.Compact(ctx, api.Head)
		must(t, err)
		equal(t, "the floor", compacted.Floor, 6)
		equal(t, "the repeated compaction", s.sent[len(s.sent)-1].body, `{"through":"at-6"}`)
	})
}

func page(end string, head int, more bool, offsets ...int) reply {
	var records []string
	for _, offset := range offsets {
		records = append(records, fmt.Sprintf(`{"offset":%d,"commit":1,"value":"v"}`, offset))
	}
	return answer(200, fmt.Sprintf(`{"records":[%s],"end":%q,"head":%d,"more":%t}`, strings.Join(records, ","), end, head, more))
}

func TestRecordsFixTheirEndAndFetchAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, page("a", 5, true, 0), page("b", 6, true, 1), hang)
		for record, err := range c.Feed("f").Records(t.Context(), api.PageQuery{Mode: api.Latest}) {
			must(t, err)
			synctest.Wait()
			equal(t, "requests so far", len(s.requests()), int(record.Offset)+2)
			if record.Offset == 1 {
				break // The bubble fails if the hanging request outlives the loop.
			}
		}
		equal(t, "requests", s.lines(), []string{
			"GET /v1/feeds/f/records?mode=LATEST",
			"GET /v1/feeds/f/records?from=a&mode=LATEST&to=5",
			"GET /v1/feeds/f/records?from=b&mode=LATEST&to=5",
		})
	})
}

func TestFollowPollsOnlyAtTheHead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, page("a", 1, false), hang, page("a", 1, false), page("b", 3, true, 0), problem(api.ErrFeedNotFound))
		var got []string
		for page, err := range c.Feed("f").Follow(t.Context(), api.PageQuery{}) {
			got = append(got, fmt.Sprintf("%s %v", page.End, err))
		}
		equal(t, "yields", got, []string{"b <nil>", " feed_not_found: scripted"})
		const poll = "GET /v1/feeds/f/poll?from=a&wait=20000"
		equal(t, "requests", s.lines(), []string{"GET /v1/feeds/f/records", poll, poll, poll, "GET /v1/feeds/f/records?from=b"})
		if waited := s.sent[2].at.Sub(s.sent[1].at); waited.Truncate(time.Second) != 25*time.Second {
			t.Errorf("a silent poll was given up after %v of virtual time, want 25s", waited)
		}
	})
}

func TestASubscriptionBindsOnce(t *testing.T) {
	c, s := scripted(t, answer(201, "{}"), page("a", 1, false), problem(api.ErrSubscriptionNotFound))
	sub := c.Feed("f").Subscription("s", api.Head)
	must(t, errorOf(sub.Page(t.Context(), api.SubscriptionQuery{Segments: "0-63"})))
	wantError(t, errorOf(sub.Describe(t.Context())), api.ErrSubscriptionNotFound)
	equal(t, "requests", s.lines(), []string{
		"PUT /v1/subscriptions/s?feed=f&from=head", "GET /v1/subscriptions/s/records?segments=0-63", "GET /v1/subscriptions/s",
	})
}
