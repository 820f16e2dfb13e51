// Package scenarios_test runs the scripts that every client must pass. README.md describes them.
package scenarios_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/app/server"
)

var runnerCommand = flag.String("runner", "", "a shell command that runs another client's steps; by default the Go client runs them")

const rootToken = "a-root-token-for-the-scenarios-0123456789"

// object is a step or a result. Its numbers keep their digits.
type object = map[string]any

// runner does a step with one client, and returns the result. Both are JSON.
type runner func(step []byte) ([]byte, error)

func TestScenarios(t *testing.T) {
	run := new(goRunner).run
	if *runnerCommand != "" {
		run = startRunner(t, *runnerCommand)
	}
	files, err := filepath.Glob("*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(file, ".txt"), func(t *testing.T) { play(t, file, run) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startRunner(t *testing.T, command string) runner {
	cmd := exec.Command("sh", "-c", "exec "+command)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, in.Close())
		must(t, cmd.Wait())
	})
	results := json.NewDecoder(out)
	return func(step []byte) ([]byte, error) {
		if _, err := in.Write(append(step, '\n')); err != nil {
			return nil, err
		}
		var result json.RawMessage
		err := results.Decode(&result)
		return result, err
	}
}

func startServer(t *testing.T) string {
	backend, err := server.OpenDir(t.TempDir())
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string), make(chan error, 1)
	config := server.Config{
		Listen: "127.0.0.1:0", Token: rootToken, AllowPush: []string{"127.0.0.1/32"}, Ready: func(url string) { ready <- url },
	}
	go func() { done <- server.Serve(ctx, backend, config) }()
	select {
	case err := <-done:
		stop()
		t.Fatal(err)
		return ""
	case url := <-ready:
		t.Cleanup(func() {
			stop()
			must(t, <-done)
		})
		return url
	}
}

// script is one file being played.
type script struct {
	run       runner
	proxy     *proxy
	variables map[string]string
}

func play(t *testing.T, file string, run runner) {
	text, err := os.ReadFile(file)
	must(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)
	s := script{run: run, proxy: startProxy(t, startServer(t)), variables: map[string]string{"$receiver": receiver.URL}}
	must(t, s.step("connect {}", "{}"))
	must(t, s.step("create {}", "{}"))
	lines := strings.Split(string(text)+"\n", "\n")
	for i, line := range lines {
		if line == "" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "->") {
			continue
		}
		want, hasWant := strings.CutPrefix(lines[i+1], "->")
		if !hasWant {
			want = "{}"
		}
		if err := s.step(line, want); err != nil {
			t.Fatalf("%s:%d: %.300s\n%.2000s", file, i+1, line, err)
		}
	}
}

func parse(text string, into *object) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (s *script) step(line, wantText string) error {
	for name, value := range s.variables {
		line = strings.ReplaceAll(line, `"`+name+`"`, `"`+value+`"`)
	}
	op, arguments, _ := strings.Cut(line, " ")
	step := object{"op": op, "feed": "f", "subscription": "s"}
	if op == "connect" {
		step["url"], step["token"], step["retries"] = s.proxy.url, rootToken, 10
	}
	var want object
	if err := parse(arguments, &step); err != nil {
		return err
	}
	if err := parse(wantText, &want); err != nil {
		return err
	}
	if _, wantsError := want["error"]; !wantsError {
		want["error"] = nil
	}
	if recipe, ok := step["generate"].([]any); ok {
		step["records"] = generate(recipe)
	}
	sizes, ok := step["page_sizes"].([]any)
	if !ok {
		sizes = []any{1000}
	}
	for _, size := range sizes {
		step["page_size"] = size
		got, err := s.do(step)
		if err != nil {
			return err
		}
		if !s.matches(want, got) {
			return fmt.Errorf("with pages of %v:\n got %s\nwant%s", size, encode(got), wantText)
		}
	}
	return nil
}

func (s *script) do(step object) (object, error) {
	result, handled, err := s.proxy.do(encode(step))
	if !handled {
		result, err = s.run(encode(step))
	}
	if err != nil {
		return nil, err
	}
	var got object
	if err := parse(string(result), &got); err != nil {
		return nil, err
	}
	if _, ok := got["records"].([]any); ok {
		return got, addColumns(got, result)
	}
	return got, nil
}

func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}

func generate(recipe []any) (records []object) {
	count, _ := recipe[0].(json.Number).Int64()
	size, _ := recipe[1].(json.Number).Int64()
	for i := range count {
		value := object{"n": i, "pad": strings.Repeat(recipe[2].(string)[:1], int(size))}
		records = append(records, object{"key": fmt.Sprintf("%s%05d", recipe[2], i), "value": value})
	}
	return records
}

// addColumns replaces a result's records with a list for each of their fields, which is shorter to write in a script.
func addColumns(got object, result []byte) error {
	var page struct{ Records []shownRecord }
	if err := json.Unmarshal(result, &page); err != nil {
		return err
	}
	columns := map[string][]any{"offsets": {}, "keys": {}, "versions": {}, "payloads": {}, "headers": {}}
	for _, r := range page.Records {
		var payload any = string(r.Payload)
		if r.Tombstone {
			payload = nil
		} else if !utf8.Valid(r.Payload) {
			payload = fmt.Sprintf("%#x", r.Payload)
		}
		for name, value := range (object{"offsets": r.Offset, "keys": r.Key, "versions": r.Version, "payloads": payload, "headers": r.Headers}) {
			columns[name] = append(columns[name], value)
		}
	}
	delete(got, "records")
	got["count"] = len(page.Records)
	return parse(string(encode(columns)), &got)
}

// matches reports whether got has all that want has.
func (s *script) matches(want, got any) bool {
	switch want := want.(type) {
	case object:
		members, ok := got.(object)
		for name, member := range want {
			ok = ok && s.matches(member, members[name])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && s.matches(want[i], items[i])
		}
		return ok
	case string:
		if text, ok := got.(string); ok && strings.HasPrefix(want, "$") {
			s.variables[want] = text
			return true
		}
	}
	return bytes.Equal(encode(want), encode(got))
}
