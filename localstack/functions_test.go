//go:build aws

package localstack_test

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// TestPackaging builds the functions with `sam build`, as `make deploy` does, and then their zips.
func TestPackaging(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, "..", "cp", "-R", "Makefile", "template.yaml", "go.mod", "go.sum", "make", "functions", "shared", dir)
	sam(t, dir, "build", "--build-in-source")
	functions := defaultStack(t).Functions
	check(t, os.MkdirAll(filepath.Join(dir, "dist", "functions"), 0o755))
	for _, f := range functions {
		built := filepath.Join(dir, ".aws-sam", "build", f.ID)
		must(os.Stat(filepath.Join(built, "bootstrap")))(t)
		check(t, os.Rename(built, filepath.Join(dir, "dist", "functions", f.Name))) // so `make functions` need not link again
	}
	run(t, dir, "make", "functions")
	for _, f := range functions {
		packed := must(os.ReadFile(filepath.Join(dir, "dist", "functions", f.Name+".zip")))(t)
		t.Logf("%s.zip: %.2f MB", f.Name, float64(len(packed))/1e6)
		maxZipBytes := 15_000_000
		if slices.Contains([]string{"ingest", "read", "waiter"}, f.Name) { // A request waits for their cold starts.
			maxZipBytes = 7_000_000
		}
		if len(packed) > maxZipBytes {
			t.Errorf("%s.zip has %d bytes, over %d", f.Name, len(packed), maxZipBytes)
		}
		archive := must(zip.NewReader(bytes.NewReader(packed), int64(len(packed))))(t)
		binary := must(elf.NewFile(bytes.NewReader(must(fs.ReadFile(archive, "bootstrap"))(t))))(t)
		if binary.Machine != elf.EM_AARCH64 || binary.Section(".interp") != nil || archive.File[0].Mode()&0o111 != 0o111 {
			t.Errorf("%s.zip must hold a static, executable arm64 binary", f.Name)
		}
	}
}

// testStartUp points a function's AWS endpoint and proxies at a server that counts connections. Up to
// its first request for an event, there must be none, and no socket but the one for that request.
func (s *site) testStartUp(t *testing.T) {
	for _, f := range s.Stack.Functions {
		t.Run(f.Name, func(t *testing.T) {
			var connections atomic.Int64
			outside := httptest.NewUnstartedServer(http.NotFoundHandler())
			outside.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
			outside.Start()
			defer outside.Close()
			asked := make(chan string, 1)
			runtimeAPI := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				asked <- r.URL.Path
				<-r.Context().Done()
			}))
			defer runtimeAPI.Close()

			cmd := exec.Command(s.Binary(f.Name))
			cmd.Env = append(rig.Env(f, outside.URL), "HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL,
				"AWS_LAMBDA_RUNTIME_API="+runtimeAPI.Listener.Addr().String())
			cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
			rig.EndWithParent(cmd)
			check(t, cmd.Start())
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
			select {
			case path := <-asked:
				if path != "/2018-06-01/runtime/invocation/next" || connections.Load() != 0 {
					t.Errorf("it asked Lambda for %s, and called others %d times", path, connections.Load())
				}
			case <-time.After(time.Minute):
				t.Fatal("it never asked for an event")
			}
			if runtime.GOOS == "linux" {
				if n := sockets(t, cmd.Process.Pid); n != 1 {
					t.Errorf("it has %d sockets", n)
				}
			}
		})
	}
}

func sockets(t *testing.T, pid int) (n int) {
	for _, fd := range must(filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*"))(t) {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, "socket:") {
			n++
		}
	}
	return n
}

// logLine is a line of a function's log, or of its metrics.
type logLine struct {
	Level     string
	RequestID string `json:"request_id"`
	Stack     string
	AWS       struct {
		CloudWatchMetrics []struct {
			Namespace  string
			Dimensions [][]string
			Metrics    []struct{ Name string }
		}
	} `json:"_aws"`
}

func (s *site) testLogs(t *testing.T) {
	response, _ := s.request(t, http.MethodGet, "/v1/feeds", nil, nil)
	logs := must(s.Logs())(t)
	for _, secret := range []string{payload, template.LocalToken, "whsec_"} {
		if strings.Contains(logs, secret) {
			t.Errorf("%q is in the logs", secret)
		}
	}
	var logged bool
	metrics := map[string]bool{}
	for text := range strings.Lines(logs) {
		var line logLine
		if json.Unmarshal([]byte(text), &line) != nil {
			continue // the emulator's own
		}
		logged = logged || line.RequestID != "" && line.RequestID == response.Header.Get("Request-Id")
		for _, group := range line.AWS.CloudWatchMetrics {
			for _, metric := range group.Metrics {
				metrics[group.Namespace+" "+metric.Name+" "+strings.Join(slices.Concat(group.Dimensions...), ",")+"="+line.Stack] = true
			}
		}
	}
	if !logged {
		t.Error("the Request-Id of an answer is in no line of the log")
	}
	for _, alarm := range s.Stack.Alarms {
		watched := alarm.Namespace + " " + alarm.Metric + " " + alarm.Dimensions[0].Name + "=" + alarm.Dimensions[0].Value
		if !strings.HasPrefix(watched, "AWS/") && !metrics[watched] {
			t.Errorf("an alarm watches %s, but the functions report only %v", watched, metrics)
		}
	}
}

// showErrors prints the first errors that the functions logged, as their answers leave out the causes.
func (s *site) showErrors(t *testing.T) {
	left := 30
	for line := range strings.Lines(must(s.Logs())(t)) {
		if left > 0 && (strings.Contains(line, `"level":"ERROR"`) || strings.Contains(line, "panic")) {
			_, _ = io.WriteString(t.Output(), line)
			left--
		}
	}
}
