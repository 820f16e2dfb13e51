package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// start serves a folder, and returns the URL and a function that shuts the server down.
func start(t testing.TB, dir string) (url string, stop func()) {
	backend, err := OpenDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- Serve(ctx, backend, Config{Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url }})
		close(ready)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return <-ready, stop
}

func expect(t testing.TB, method, url, body string, want ...string) {
	t.Helper()
	req, _ := http.NewRequest(method, url, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	for _, part := range want {
		if !strings.Contains(resp.Status+string(text), part) {
			t.Errorf("%s %s gave %s %.2000s, want %q in it", method, url, resp.Status, text, part)
		}
	}
}

func TestAServerCountsItsWorkAndFreesItsFolder(t *testing.T) {
	dir := t.TempDir()
	url, stop := start(t, dir)
	expect(t, "PUT", url+"/v1/feeds/f", "", "201")
	expect(t, "POST", url+"/v1/feeds/f/records?seal=true", `{"records": [{"key": "k", "value": "kept"}]}`, "200")
	expect(t, "GET", url+"/metrics", "", "\nsealfeed_appends_total 1\n", "\nsealfeed_append_bytes_total 5\n",
		"\nsealfeed_seals_total 1\n", "\nsealfeed_errors_total 0\n")
	if _, err := OpenDir(dir); err == nil || !strings.Contains(err.Error(), "another sealfeed") {
		t.Errorf("a second server on the folder gave %v", err)
	}
	stop()
	url, _ = start(t, dir)
	expect(t, "GET", url+"/v1/feeds/f/latest?key=k", "", "kept")
}

func TestBadSettingsAreRefusedBeforeListening(t *testing.T) {
	for want, config := range map[string]Config{
		"needs a token":     {Listen: "0.0.0.0:0"},
		"--token":           {Listen: ":0"},
		"a host and a port": {Listen: "7480"},
		"printable":         {Listen: "127.0.0.1:0", Token: "root\n"},
		"not an origin":     {Listen: "127.0.0.1:0", AllowOrigins: []string{"app.example"}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		closed := false
		memory := memstore.New(storage.SystemClock{}, storage.SystemRand{})
		backend := app.Backend{Blobs: memory.Blobs, Table: memory.Table, Close: func() error {
			closed = true
			return nil
		}}
		if err := Serve(ctx, backend, config); err == nil || !strings.Contains(err.Error(), want) || !closed {
			t.Errorf("%+v gave %v, with the backend closed %v; want %q", config, err, closed, want)
		}
	}
}

func TestAClientThatSendsAllBeforeItReadsStillGetsTheRefusal(t *testing.T) {
	url, _ := start(t, t.TempDir())
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const size = 16 << 20
	if _, err := fmt.Fprintf(conn, "POST /v1/feeds/f/records HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s",
		size, make([]byte, size)); err != nil {
		t.Fatal(err)
	}
	if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, "413") {
		t.Errorf("the answer is %q, %v", status, err)
	}
}

// pipes is a listener in memory, so that a test can run on a virtual clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func TestSlowClientsAreCutOff(t *testing.T) {
	for name, test := range map[string]struct {
		sends string
		pause time.Duration // before it reads
		want  string
	}{
		"headers": {"GET /healthz HTTP/1.1\r\n", 0, ""},
		"body":    {"PUT /v1/feeds/f HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n{", 0, "took too long"},
		"answer":  {"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", 31 * time.Second, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, err := app.New(memstore.New(storage.SystemClock{}, storage.SystemRand{}).Ports(), app.Config{Open: true})
				if err != nil {
					t.Fatal(err)
				}
				server, listener := newHTTPServer(a.Handler(app.All), slog.New(slog.DiscardHandler)), make(pipes)
				go func() { _ = server.Serve(listener) }()
				defer server.Close()
				conn, served := net.Pipe()
				defer conn.Close()
				listener <- served

				_ = conn.SetDeadline(time.Now().Add(40 * time.Second))
				_, _ = io.WriteString(conn, test.sends)
				time.Sleep(test.pause)
				if got, err := io.ReadAll(conn); err != nil || !strings.Contains(string(got), test.want) || strings.Contains(string(got), "200 OK") {
					t.Errorf("the client got %q, %v; want %q and a closed connection", got, err, test.want)
				}
			})
		})
	}
}
