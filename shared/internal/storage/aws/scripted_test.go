package aws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testConfig(endpoint string) aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
}

// script serves the replies in order, and then repeats the last.
func script(t *testing.T, replies ...http.HandlerFunc) (aws.Config, *atomic.Int64) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		replies[min(int(calls.Add(1)), len(replies))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return testConfig(server.URL), &calls
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func lost(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func tableError(code, more string) http.HandlerFunc {
	return reply(http.StatusBadRequest, fmt.Sprintf(`{"__type":"com.amazonaws.dynamodb.v20120810#%s"%s}`, code, more))
}

func canceled(reason string) http.HandlerFunc {
	return tableError("TransactionCanceledException", `,"CancellationReasons":[{"Code":"`+reason+`"}]`)
}

func s3Error(status int, code string) http.HandlerFunc {
	return reply(status, "<Error><Code>"+code+"</Code></Error>")
}

func outcome(err error) string {
	if refusal, ok := errors.AsType[*storage.ConditionError](err); ok {
		return fmt.Sprintf("refused, item %t", refusal.Item != nil)
	}
	for _, known := range []error{nil, storage.ErrConflict, storage.ErrThrottled, storage.ErrNotFound} {
		if errors.Is(err, known) {
			return fmt.Sprint(known)
		}
	}
	return "unknown"
}

func TestAwkwardReplies(t *testing.T) {
	type replies = []http.HandlerFunc
	ctx := t.Context()
	addition := func(conds ...storage.Cond) storage.Write {
		return storage.Write{
			Op: storage.Update, Key: storage.Key{Partition: "p", Sort: "s"}, Add: []storage.Attr{storage.List("l", "x")}, If: conds,
		}
	}
	add := func(conds ...storage.Cond) func(storage.Ports) error {
		return func(p storage.Ports) error { _, err := p.Table.Write(ctx, addition(conds...)); return err }
	}
	transact := func(p storage.Ports) error { return p.Table.Transact(ctx, []storage.Write{addition()}) }
	put := func(p storage.Ports) error { return p.Blobs.Put(ctx, "a", []byte("x")) }
	get := func(p storage.Ports) error { _, err := p.Blobs.Get(ctx, "a", 1, 5); return err }
	remove := func(p storage.Ports) error { return p.Blobs.Delete(ctx, []string{"a"}) }
	ok, throttle := reply(http.StatusOK, "{}"), tableError("ThrottlingException", "")
	done, conflict, throttled := outcome(nil), outcome(storage.ErrConflict), outcome(storage.ErrThrottled)

	for name, c := range map[string]struct {
		call    func(storage.Ports) error
		replies replies
		calls   int64
		want    string
	}{
		"guarded addition, reply lost": {add(storage.Lacks("l", "x")),
			replies{lost, tableError("ConditionalCheckFailedException", `,"Item":{"pk":{"S":"p"},"sk":{"S":"s"}}`)}, 2, "refused, item true"},
		"bare addition, reply lost":      {add(), replies{lost, ok}, 1, "unknown"},
		"unguarded addition, reply lost": {add(storage.Exists()), replies{lost, ok}, 1, "unknown"},
		"addition throttled once":        {add(), replies{throttle, ok}, 2, done},
		"addition always throttled":      {add(), replies{throttle}, maxAttempts, throttled},
		"write meets a transaction":      {add(), replies{tableError("TransactionConflictException", "")}, 1, conflict},
		"missing table":                  {add(), replies{tableError("ResourceNotFoundException", "")}, 1, "unknown"},
		"transaction meets a conflict":   {transact, replies{canceled("TransactionConflict")}, 1, conflict},
		"transaction throttled once":     {transact, replies{canceled("ThrottlingError"), ok}, 2, done},
		"transaction always throttled":   {transact, replies{canceled("ProvisionedThroughputExceeded")}, maxAttempts, throttled},
		"put answered 409":               {put, replies{s3Error(http.StatusConflict, "ConditionalRequestConflict"), ok}, 2, done},
		"put always slowed":              {put, replies{s3Error(http.StatusServiceUnavailable, "SlowDown")}, maxAttempts, throttled},
		"missing bucket":                 {get, replies{s3Error(http.StatusNotFound, "NoSuchBucket")}, 1, "unknown"},
		"range ignored":                  {get, replies{ok}, 1, "unknown"},
		"one key not deleted": {remove,
			replies{reply(http.StatusOK, "<DeleteResult><Error><Key>a</Key><Code>AccessDenied</Code></Error></DeleteResult>")}, 1, "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg, calls := script(t, c.replies...)
			err := c.call(New(cfg, Resources{Bucket: "bucket", Table: "table"}))
			if outcome(err) != c.want || calls.Load() != c.calls {
				t.Errorf("got %v after %d calls, want %s after %d", err, calls.Load(), c.want, c.calls)
			}
		})
	}
}

func TestAStalledDownloadResumesTheSameObject(t *testing.T) {
	cfg, _ := script(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"v1"`)
		w.Header().Set("Content-Length", "6")
		_, _ = io.WriteString(w, "abc")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}, func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("If-Match"); got != `"v1"` {
			t.Errorf("resumed with If-Match %q", got)
		}
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("abcdef"))
	})
	blobs := NewBlobs(cfg, "bucket")
	blobs.stall = 200 * time.Millisecond
	if got, err := blobs.Get(context.Background(), "a", 0, storage.ToEnd); err != nil || string(got) != "abcdef" {
		t.Errorf("got %q, %v", got, err)
	}
}

// The configuration here is built by hand, as the functions' is.
func TestAnUploadCarriesAChecksum(t *testing.T) {
	cfg, _ := script(t, func(_ http.ResponseWriter, r *http.Request) {
		const want = "y/Q5Jg==" // CRC-32's check value, 0xcbf43926
		if got := r.Header.Get("X-Amz-Checksum-Crc32"); got != want {
			t.Errorf("the checksum is %q, want %q", got, want)
		}
	})
	must(t, NewBlobs(cfg, "bucket").Put(t.Context(), "a", []byte("123456789")))
}

func TestAListingMayTakeLongerThanOtherCalls(t *testing.T) {
	t.Parallel()
	cfg, calls := script(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(replyTimeout + 200*time.Millisecond)
		_, _ = io.WriteString(w, "<ListBucketResult><Contents><Key>a/b</Key></Contents></ListBucketResult>")
	})
	if objects, err := NewBlobs(cfg, "bucket").List(t.Context(), "a/", ""); err != nil || len(objects) != 1 || calls.Load() != 1 {
		t.Errorf("got %v, %v after %d calls", objects, err, calls.Load())
	}
}
