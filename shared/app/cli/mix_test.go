package cli_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/cli"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg/refresh"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

var (
	mixes    = flag.Int("mixes", 8, "how many seeds TestMixes runs")
	firstMix = flag.Int("first-mix", 1, "the first of those seeds")
)

const (
	stepsInAMix = 80
	rootToken   = "root"
)

// step is one thing that a user does to a feed. It runs commands, and changes the model as the manual says they change the feeds.
// It returns false if it did not get to its point, as a merge does not that meets a conflict.
type step struct {
	name   string
	weight int
	run    func(*mix, *feed) bool
}

// To test a new feature beside all the others, write its step and add it here.
var steps = []step{
	{"load", 6, (*mix).load},
	{"load changes", 3, (*mix).loadChanges},
	{"load for a date", 2, (*mix).loadDated},
	{"append", 3, (*mix).append},
	{"delete a key", 1, (*mix).deleteKey},
	{"write a bad cell", 1, (*mix).writeBadCell},
	{"change the schema", 1, (*mix).changeSchema},
	{"delete and make again", 1, (*mix).replace},
	{"replace under a load", 1, (*mix).replaceUnderALoad},

	{"break a check", 2, (*mix).breakACheck},
	{"break a check of the table", 1, (*mix).breakATableCheck},
	{"set a bad row aside", 1, (*mix).loadWithRejects},
	{"hold a load", 3, (*mix).hold},
	{"review a load", 3, (*mix).review},

	{"read the history", 3, (*mix).readHistory},
	{"read it as an Iceberg table", 3, (*mix).readIceberg},
	{"revert", 2, (*mix).revert},
	{"undo one commit", 2, (*mix).undo},
	{"give a bad position", 1, (*mix).giveBadPosition},
	{"fork", 3, (*mix).fork},
	{"merge", 3, (*mix).merge},
	{"set retention", 2, (*mix).setRetention},
	{"compact", 1, (*mix).compact},
	{"trim", 1, (*mix).trim},
	{"wait a month", 2, (*mix).wait},

	{"erase", 3, (*mix).erase},
	{"allow", 1, (*mix).allow},
	{"back up", 4, (*mix).backUp},
	{"damage a backup", 1, (*mix).damageBackup},
	{"prune", 2, (*mix).prune},
	{"restore one feed", 3, (*mix).restoreOne},
	{"lose all and restore", 2, (*mix).restoreAll},

	{"transform", 4, (*mix).transform},
	{"run a broken transform", 2, (*mix).transformBadly},
	{"set a record aside", 1, (*mix).setAside},
	{"redrive", 1, (*mix).redrive},
}

// TestMixes drives the command through random mixes of steps. After each, every table must be that of a plain model.
func TestMixes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its transforms need awk")
	}
	var taken sync.Map
	seeds := *mixes
	if testing.Short() {
		seeds = 2
	}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstMix; seed < *firstMix+seeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				m := newMix(t, seed)
				for range stepsInAMix {
					if name, done := m.takeStep(); done {
						taken.Store(name, true)
					}
				}
			})
		}
	})
	for _, s := range steps {
		if _, ok := taken.Load(s.name); !ok && seeds >= 8 && !t.Failed() {
			t.Errorf("no seed got through the step %q", s.name)
		}
	}
}

// mix is one seed's server, and the model of it. The server has no workers and its clock moves only when it is told to,
// so a seed repeats.
type mix struct {
	*testing.T
	model
	rand     *rand.Rand
	clock    *memstore.Clock
	server   *app.App
	receiver *receiver
	client   *client.Client // for what the command cannot do, and for what is not under test
	url, dir string

	mu         sync.Mutex
	transcript []string
}

func newMix(t *testing.T, seed int) *mix {
	m := &mix{T: t, rand: rand.New(rand.NewPCG(uint64(seed), 0)), clock: memstore.NewClock(), receiver: new(receiver), dir: t.TempDir()}
	ports := memstore.New(m.clock, memstore.NewRand(uint64(seed))).Ports()
	config := app.Config{RootTokenSHA256: app.HashToken(rootToken), Sender: m.receiver}
	config.Tuning.NoTable = seed%2 == 0 // As on a folder. The other half of the seeds store as on AWS.
	var err error
	m.server, err = app.New(ports, config)
	m.ok(err)
	refresh.Install(m.server.Engine, refresh.Options{FileRows: 3})
	handler := m.server.Handler(app.All)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.clock.Advance(time.Millisecond)
		handler.ServeHTTP(w, r)
	}))
	m.url, m.backups = listener.URL, map[int]modelBackup{}
	m.client, err = client.New(m.url, client.WithToken(rootToken), client.WithHTTPClient(listener.Client()))
	m.ok(err)
	t.Cleanup(func() {
		listener.Close()
		if t.Failed() {
			t.Logf("to repeat this, add -run TestMixes -mixes 1 -first-mix %d\n%s", seed, strings.Join(m.transcript, "\n"))
		}
	})
	m.create(names[0])
	m.check()
	return m
}

func (m *mix) takeStep() (name string, done bool) {
	var weighted []step
	for _, s := range steps {
		weighted = append(weighted, slices.Repeat([]step{s}, s.weight)...)
	}
	s, f := pick(m, weighted), pick(m, m.feeds)
	m.now++
	m.clock.Advance(2 * time.Second)
	m.note("# %d: %s, on %s", m.now, s.name, f.name)
	done = s.run(m, f)
	m.check()
	return s.name, done
}

func pick[T any](m *mix, from []T) T { return from[m.rand.IntN(len(from))] }

func (m *mix) oneIn(n int) bool { return m.rand.IntN(n) == 0 }

func (m *mix) ok(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *mix) note(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.transcript = append(m.transcript, fmt.Sprintf(format, args...))
}

// work does the background work that is due.
func (m *mix) work(functions ...app.Function) {
	for _, function := range functions {
		m.ok(m.server.RunSchedule(m.Context(), function))
	}
}

// file writes a file for a command to read.
func (m *mix) file(name, content string) string {
	path := filepath.Join(m.dir, name)
	m.ok(os.WriteFile(path, []byte(content), 0o600))
	m.note("-- %s --\n%s", name, strings.TrimSpace(content))
	return path
}

// outcome is what a command did.
type outcome struct {
	line           string
	code           int
	stdout, stderr string
}

// look runs a command without noting it in the transcript.
func (m *mix) look(stdin io.Reader, args ...string) outcome {
	var stdout, stderr lockedBuffer
	global := []string{"--url", m.url, "--token", rootToken}
	if slices.Contains(args, "--token") {
		global = global[:2]
	}
	code := cli.Run(m.Context(), stdin, &stdout, &stderr, append(global, args...)...)
	return outcome{"sealfeed " + strings.Join(args, " "), code, stdout.String(), stderr.String()}
}

// try runs a command that may fail.
func (m *mix) try(args ...string) outcome {
	o := m.look(strings.NewReader(""), args...)
	m.note("%s", strings.TrimSpace(fmt.Sprintf("$ %s\n%.300s%.400s", o.line, o.stdout, o.stderr)))
	return o
}

// must runs a command that has to succeed.
func (m *mix) must(args ...string) outcome {
	m.Helper()
	return m.expect(m.try(args...), 0, "")
}

// refuses runs a command that has to fail, and to say why.
func (m *mix) refuses(why string, args ...string) {
	m.Helper()
	m.expect(m.try(args...), 1, why)
}

func (m *mix) expect(o outcome, code int, said string) outcome {
	m.Helper()
	if o.code != code || !strings.Contains(o.stderr, said) {
		m.Fatalf("%s exited with %d, want %d and %q; it said %s", o.line, o.code, code, said, o.stderr)
	}
	return o
}

// printed decodes each line of a command's output.
func printed[T any](m *mix, o outcome) (all []T) {
	m.Helper()
	for line := range strings.Lines(o.stdout) {
		var one T
		m.ok(json.Unmarshal([]byte(line), &one))
		all = append(all, one)
	}
	return all
}

// ask returns what a command that only reads prints.
func ask[T any](m *mix, args ...string) []T {
	m.Helper()
	return printed[T](m, m.expect(m.look(nil, args...), 0, ""))
}

// lockedBuffer takes the output of a pipeline's stages, which write at once.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string { return b.buffer.String() }
