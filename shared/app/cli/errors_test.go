package cli

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/client"
)

func TestOnlyWhatIsHarmlessToRepeatExitsWith75(t *testing.T) {
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer busy.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	for command, ifBusy := range map[string]int{
		"table f":  exitPassing,
		"load f -": exitPassing,
		"status":   exitPassing,
		"append f --record a=1 --idempotency-key k":     exitPassing,
		"stream append f 1 --record a=1 --expect-seq 0": exitPassing,
		"append f --record a=1":                         exitFailure,
		"stream append f 1 --record a=1":                exitFailure,
		"transact --record f:a=1":                       exitFailure,
		"revert f --to head~1":                          exitFailure,
		"feed delete f":                                 exitFailure,
		"review approve f 1":                            exitFailure,
	} {
		for url, want := range map[string]int{busy.URL: ifBusy, gone.URL: exitPassing} {
			var out bytes.Buffer
			c := &cli{stdout: &out, stderr: &out, options: []client.Option{client.WithRetries(0)}}
			code := c.run(t.Context(), append(strings.Fields(command), "--url", url))
			if code != want || strings.Contains(out.String(), "outcome is unknown") != (want == exitFailure) {
				t.Errorf("%s exited with %d, want %d, and printed:\n%s", command, code, want, &out)
			}
		}
	}
}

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
