package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
)

// TestWhatAReleaseLeftOpensWhole runs testdata/released/*.txtar, whose scripts also have:
//
//	fixture NAME        copy in what a release stored, with its store as ./data
//	answers FILE        fail unless the server gives all that the release gave for each path in the file
//	post PATH KEY BODY  post JSON under an idempotency key, and print the answer
func TestWhatAReleaseLeftOpensWhole(t *testing.T) {
	params := scriptParams()
	params.Dir = "testdata/released"
	params.Cmds["answers"] = answers
	params.Cmds["fixture"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS("../../internal/engine/testdata/"+args[0])))
		ts.Check(os.Rename(ts.MkAbs("store"), ts.MkAbs("data")))
	}
	params.Cmds["post"] = func(ts *testscript.TestScript, _ bool, args []string) {
		header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {args[1]}}
		_, err := ts.Stdout().Write(askServer(ts, http.MethodPost, args[0], header, args[2]))
		ts.Check(err)
	}
	testscript.Run(t, params)
}

func askServer(ts *testscript.TestScript, method, path string, header http.Header, body string) []byte {
	request, err := http.NewRequest(method, ts.Getenv("SEALFEED_URL")+path, strings.NewReader(body))
	ts.Check(err)
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	ts.Check(err)
	return answer
}

func answers(ts *testscript.TestScript, _ bool, args []string) {
	var given map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &given))
	if len(given) == 0 {
		ts.Fatalf("%s has no answers", args[0])
	}
	for path, then := range given {
		var now any
		ts.Check(json.Unmarshal(askServer(ts, http.MethodGet, path, http.Header{}, ""), &now))
		if diff := cmp.Diff(then, withoutNewMembers(now, then)); diff != "" {
			ts.Fatalf("%s (-then +now):\n%s", path, diff)
		}
	}
}

// withoutNewMembers drops from a JSON value the members of objects that an earlier one does not have.
func withoutNewMembers(now, then any) any {
	switch now := now.(type) {
	case map[string]any:
		known, _ := then.(map[string]any)
		for name := range now {
			if was, ok := known[name]; ok {
				now[name] = withoutNewMembers(now[name], was)
			} else {
				delete(now, name)
			}
		}
	case []any:
		known, _ := then.([]any)
		for i := range min(len(now), len(known)) {
			now[i] = withoutNewMembers(now[i], known[i])
		}
	}
	return now
}
