package apitest

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// The variable is for `make test-aws`, whose other packages would refuse the flag.
var fullKillTest = flag.Bool("full-kill-test", os.Getenv("SEALFEED_FULL_KILL_TEST") != "",
	"copy 100,000 records, with 20 bad ones, through 50 kills")

// CopyThroughKills has three `sealfeed subscribe --exec` workers copy a feed while they and the server are killed.
// Binary is the command, and store the flags that tell `serve` where to keep its data.
func CopyThroughKills(t *testing.T, binary string, store ...string) {
	total, bad, kills, pageSize := 1200, 3, 6, "50"
	if *fullKillTest {
		total, bad, kills, pageSize = 100_000, 20, 50, "250"
	}
	server := newRestartable(t, binary, store)
	s := newSession(t, Target{URL: server.url, Token: "root"}, loadSpec(t), &http.Transport{})
	raw, tidy := s.newFeed(""), s.newFeed(`{"seal_after_ms": 0}`)
	name, sub := raw.subscribe()
	dead := s.feed(randomName())

	workers := startWorkers(t, 3, binary, "subscribe", name, "--url", server.url, "--token", "root",
		"--exec", `awk '/"bad"/ { exit 1 } { print }'`, "--output", tidy.Name(), "--dead-letter", dead.Name(),
		"--retries", "1", "--follow", "--group", "--lease-ms", "2000", "--page-size", pageSize)

	// The input arrives in parts, and each kill comes while the output is growing.
	var good []int
	var badOffsets []string
	for kill := range kills {
		var part []api.Record
		for i := kill * total / kills; i < (kill+1)*total/kills; i++ {
			value := strconv.Itoa(i)
			if i%(total/bad) == total/bad/2 {
				value, badOffsets = "bad", append(badOffsets, value)
			} else {
				good = append(good, i)
			}
			part = append(part, put(fmt.Sprint("key-", i%97), 0, value))
		}
		before := tidy.describe().Records
		raw.commit(part...)
		s.eventually("the output grows", func() bool { return tidy.describe().Records > before })
		if kill%3 == 2 {
			server.restart()
		} else {
			workers.kill(rand.N(3))
		}
	}
	// A slow backend may take long over the rest, so only a standstill is a failure.
	for backlog := int64(total); backlog > 0; {
		before := tidy.describe().Records
		s.eventually("the workers catch up or the output grows", func() bool {
			backlog = must(sub.Describe(t.Context()))(s).Backlog
			return backlog == 0 || tidy.describe().Records > before
		})
	}
	workers.stop()

	var copied []int
	last := map[string]int{}
	for _, r := range tidy.settle() {
		i := must(strconv.Atoi(string(r.Value)))(s)
		if previous, seen := last[r.Key]; seen && previous >= i {
			t.Fatalf("record %d of %s comes after record %d", i, r.Key, previous)
		}
		last[r.Key], copied = i, append(copied, i)
	}
	slices.Sort(copied)
	equal(s, "the output", copied, good)

	var setAside []string
	for _, r := range dead.settle() {
		setAside = append(setAside, r.Headers[api.HeaderOffset])
	}
	slices.Sort(setAside)
	slices.Sort(badOffsets)
	equal(s, "the dead letters", setAside, badOffsets)
	t.Logf("%d records copied and %d set aside, through %d kills", len(copied), len(setAside), kills)
}

// startServe runs the real command, and returns a session with it and a way to kill it.
func startServe(t *testing.T, binary string, store ...string) (_ *session, kill func()) {
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--token", "root"}, store...)...)
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr = input, input
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = input.Close()
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = output.Close()
	})
	t.Cleanup(kill)

	var said string
	for lines := bufio.NewScanner(output); lines.Scan(); said += lines.Text() {
		if url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return newSession(t, Target{URL: url, Token: "root"}, loadSpec(t), &http.Transport{}), kill
		}
	}
	t.Fatalf("serve ended with: %s", said)
	return nil, nil
}

// restartable is a server whose URL stays the same, though each of its processes takes a free port.
type restartable struct {
	url     string
	restart func()
}

func newRestartable(t *testing.T, binary string, store []string) restartable {
	var proxy atomic.Pointer[httputil.ReverseProxy] // nil while there is no process, since another may take its port
	hangUp := func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current := proxy.Load()
		if current == nil {
			panic(http.ErrAbortHandler)
		}
		current.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	kill := func() {}
	restart := func() {
		proxy.Store(nil)
		kill()
		var s *session
		s, kill = startServe(t, binary, store...)
		next := httputil.NewSingleHostReverseProxy(must(url.Parse(s.target.URL))(s))
		next.ErrorHandler, next.ErrorLog = hangUp, slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
		proxy.Store(next)
	}
	restart()
	return restartable{url: front.URL, restart: restart}
}

// workerPool keeps some copies of a command running.
type workerPool struct {
	mu    sync.Mutex
	kills []context.CancelFunc // each sends SIGKILL to a worker's process
	stop  func()
}

func startWorkers(t *testing.T, count int, binary string, args ...string) *workerPool {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	pool := &workerPool{kills: slices.Repeat([]context.CancelFunc{func() {}}, count), stop: func() {
		cancel()
		running.Wait()
	}}
	t.Cleanup(pool.stop)
	for i := range count {
		running.Go(func() {
			const mostLives = 100
			for life := 0; life < mostLives && ctx.Err() == nil; life++ {
				alive, kill := context.WithCancel(ctx)
				pool.mu.Lock()
				pool.kills[i] = kill
				pool.mu.Unlock()
				cmd := exec.CommandContext(alive, binary, args...)
				cmd.WaitDelay = time.Second
				if said, err := cmd.CombinedOutput(); alive.Err() == nil {
					t.Logf("a worker ended by itself with %v: %s", err, said)
				}
				kill()
			}
		})
	}
	return pool
}

func (p *workerPool) kill(i int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kills[i]()
}
