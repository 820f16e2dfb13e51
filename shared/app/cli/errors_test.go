package cli

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestACommitWhoseAnswerIsLostSaysToLookBeforeRepeating(t *testing.T) {
	for _, args := range [][]string{{"revert", "f", "--to", "head~1"}, {"merge", "f@head", "g", "--apply"}} {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			requests.Add(1)
			panic(http.ErrAbortHandler)
		}))
		var out bytes.Buffer
		c := &cli{stdout: &out, stderr: &out}
		code := c.run(t.Context(), append(args, "--url", server.URL))
		server.Close()
		if code != exitFailure || requests.Load() != 1 || !strings.Contains(out.String(), "look at `sealfeed log f`") {
			t.Errorf("%s exited with %d after %d requests, and printed:\n%s", args, code, requests.Load(), &out)
		}
	}
}
