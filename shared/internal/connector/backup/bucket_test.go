package backup

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

func TestCreateInABucketThatRepliesAwkwardly(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	ok, taken := reply(http.StatusOK, ""), reply(http.StatusPreconditionFailed, "<Error><Code>PreconditionFailed</Code></Error>")
	crossed := reply(http.StatusConflict, "<Error><Code>ConditionalRequestConflict</Code></Error>")
	lost := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

	var replies atomic.Pointer[chan http.HandlerFunc]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if next, isLeft := <-*replies.Load(); isLeft {
			next(w, r)
		}
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}

	for name, test := range map[string]struct {
		silence time.Duration
		replies []http.HandlerFunc
		want    error
	}{
		"a silent connection":   {time.Second, []http.HandlerFunc{silent, ok}, nil},
		"two writes cross":      {time.Minute, []http.HandlerFunc{crossed, ok}, nil},
		"the reply is lost":     {time.Minute, []http.HandlerFunc{lost, taken, reply(http.StatusOK, "mine")}, nil},
		"another has that name": {time.Minute, []http.HandlerFunc{taken, reply(http.StatusOK, "theirs")}, fs.ErrExist},
	} {
		left := make(chan http.HandlerFunc, len(test.replies))
		for _, next := range test.replies {
			left <- next
		}
		close(left)
		replies.Store(&left)
		place, err := openBucket(t.Context(), "bucket/backups", test.silence)
		if err == nil {
			err = place.Create(t.Context(), "manifest", []byte("mine"))
		}
		if !errors.Is(err, test.want) || len(left) > 0 {
			t.Errorf("%s: got %v with %d replies left, want %v", name, err, len(left), test.want)
		}
	}
}
