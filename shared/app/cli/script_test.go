package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"sealfeed": Main,
		// The command as it behaves when its output is a terminal.
		"sealfeed-tty": func() {
			c := &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, stdoutIsTerminal: true, stderrIsTerminal: true}
			os.Exit(c.run(interruptible(), os.Args[1:]))
		},
	})
}

// TestScripts runs testdata/*.txtar. Beside testscript's own commands, a script has:
//
//	serve [FLAG...]        start a server on ./data and a free port, and point SEALFEED_URL at it
//	unserve                interrupt that server, and fail unless it exits with 0
//	exits CODE COMMAND...  exec a command that must exit with that code
//	await REGEXP FILE      wait until a file matches
//	post PATH FILE         send a JSON file to the server, which must take it
func TestScripts(t *testing.T) {
	params := scriptParams()
	params.Dir = "testdata"
	testscript.Run(t, params)
}

func scriptParams() testscript.Params {
	return testscript.Params{
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[serverKey{}] = new(testServer)
			env.Setenv("SEALFEED_URL", "http://127.0.0.1:0") // No script may fall back to the default port.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("SEALFEED_DUCKDB", os.Getenv("SEALFEED_DUCKDB"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": serve, "unserve": unserve, "exits": exits, "await": await, "post": post,
		},
	}
}

type serverKey struct{}

type testServer struct{ process *exec.Cmd }

func serve(ts *testscript.TestScript, _ bool, args []string) {
	process := exec.Command("sealfeed", append([]string{"serve", "--dir", ts.MkAbs("data"), "--listen", "127.0.0.1:0", "--log-level", "warn"},
		args...)...)
	process.Env, process.Stderr = []string{"GORACE=atexit_sleep_ms=0"}, os.Stderr
	stdout, err := process.StdoutPipe()
	ts.Check(err)
	ts.Check(process.Start())
	ts.Value(serverKey{}).(*testServer).process = process
	ts.Defer(func() {
		_ = process.Process.Kill() // It may have been stopped already.
		_ = process.Wait()
	})
	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	ts.Check(err)
	var ready serving
	ts.Check(json.Unmarshal(line, &ready))
	ts.Setenv("SEALFEED_URL", ready.URL)
}

func unserve(ts *testscript.TestScript, _ bool, _ []string) {
	process := ts.Value(serverKey{}).(*testServer).process
	ts.Check(process.Process.Signal(os.Interrupt))
	ts.Check(process.Wait())
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func post(ts *testscript.TestScript, _ bool, args []string) {
	resp, err := http.Post(ts.Getenv("SEALFEED_URL")+args[0], "application/json", strings.NewReader(ts.ReadFile(args[1])))
	ts.Check(err)
	ts.Check(resp.Body.Close())
	if resp.StatusCode != http.StatusOK {
		ts.Fatalf("the server answered %s", resp.Status)
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile(args[0])
	ts.Check(err)
	for range 3000 {
		if data, _ := os.ReadFile(ts.MkAbs(args[1])); pattern.Match(data) {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
	ts.Fatalf("%s never matched %s", args[1], args[0])
}

func TestDemo(t *testing.T) {
	command, err := exec.LookPath("sealfeed")
	if err != nil {
		t.Fatal(err)
	}
	demo := exec.Command("sh", "../../../make/demo.sh", filepath.Dir(command))
	demo.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	out, err := demo.CombinedOutput()
	if err != nil || !strings.Contains(string(out), `{"change":"deleted","key":"plum"`) {
		t.Errorf("the demo gave %v, and printed:\n%s", err, out)
	}
}
