// Package sim runs the real engine, as many processes, over a faulty backend and a virtual clock,
// and checks every answer and every stored change against a model.
//
// A run lives in a [synctest] bubble, where time moves only once every goroutine is blocked. Each
// call to a port takes a time, and meets a fate, that is a hash of the seed, the caller and the
// moment. So events have an order that the Go scheduler has no say in, and a seed always replays.
package sim

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// Config chooses a run.
type Config struct {
	Seed    uint64
	Without Safeguard         // to take away, if any
	Trace   func(line string) // is given every event, if set
}

// Result is the outcome of a run.
type Result struct {
	Violation string         // the first that was found, or empty
	Digest    uint64         // of every event and its time
	Counts    map[string]int // how often each kind of thing happened
}

// Run runs one seed. Runs share nothing, so any number may go on at once.
func Run(t *testing.T, config Config) (result Result) {
	makeCodecs()
	synctest.Test(t, func(*testing.T) {
		w := newWorld(config)
		w.mu.Lock()
		w.spawn(0, (*actor).direct)
		w.mu.Unlock()
		w.goroutines.Wait()
		result = w.result
	})
	return result
}

// The compressors are made on first use and have channels, which must not belong to a bubble.
var makeCodecs = sync.OnceFunc(func() {
	for _, effort := range []frame.Effort{frame.Fast, frame.Small} {
		_, _ = frame.Open(frame.Append(nil, make([]byte, 1000), effort))
	}
})

// world is one run.
type world struct {
	Config
	plan       plan
	start      time.Time
	backend    *memstore.Backend
	goroutines sync.WaitGroup

	// mu guards the rest. All of the simulator's code holds it, except while it waits or is in an engine.
	mu        sync.Mutex
	model     *model
	faulty    bool
	pool      [4]*process
	processes uint64
	actors    uint64
	running   int // actors
	calls     int
	queues    map[string]bool // the wake-up queues that exist
	result    Result
}

func newWorld(config Config) *world {
	w := &world{
		Config: config, plan: newPlan(config.Seed), start: time.Now(),
		backend: memstore.New(storage.SystemClock{}, memstore.NewRand(config.Seed)),
		queues:  map[string]bool{}, result: Result{Counts: map[string]int{}},
	}
	w.model = newModel(w, w.observer())
	return w
}

// observer makes an engine that sees the backend at once and without faults.
func (w *world) observer() *engine.Engine { return engine.New(w.backend.Ports(), engine.Options{}) }

func (w *world) now() time.Duration { return time.Since(w.start) }

func (w *world) failed() bool { return w.result.Violation != "" }

// require records a violation unless ok, which it returns. After one, the run winds down.
func (w *world) require(ok bool, format string, args ...any) bool {
	if !ok && !w.failed() {
		w.result.Violation = fmt.Sprintf("at %v: ", w.now()) + fmt.Sprintf(format, args...)
		w.log(0, "VIOLATION", w.result.Violation)
	}
	return ok
}

func (w *world) count(what string) { w.result.Counts[what]++ }

// log records an event. The digest is a sum, since the events of one instant have no order.
func (w *world) log(actor uint64, what, detail string) {
	w.result.Digest += w.hash(actor, what) * (w.hash(actor, detail) | 1)
	if w.Trace != nil {
		w.Trace(fmt.Sprintf("%18v #%-3d %s %s", w.now(), actor, what, detail))
	}
}

func (w *world) hash(actor uint64, label string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(label))
	return rand.NewPCG(h.Sum64()^w.Seed<<32, uint64(w.now())^actor<<52).Uint64()
}

// dice returns randomness that depends only on the seed, the moment and its arguments.
func (w *world) dice(actor uint64, label string) dice {
	return newDice(w.hash(actor, label), actor)
}

// lanes is how many actors can never wake in the same nanosecond, since each keeps to its own.
const lanes = 128

// wait lets about d pass, and reports whether all of it did before done was closed.
func (w *world) wait(actor uint64, d time.Duration, done <-chan struct{}) bool {
	now := w.now()
	timer := time.NewTimer((now+d)/lanes*lanes + lanes + time.Duration(actor%lanes) - now)
	defer timer.Stop()
	w.mu.Unlock()
	defer w.mu.Lock()
	select {
	case <-timer.C:
		return true
	case <-done:
		return false
	}
}

// actor is one line of activity: a client, a job's invocation, or a write that is on its way.
type actor struct {
	*world
	dice
	id    uint64
	began time.Duration // its last request
}

// spawn starts an actor after a delay.
func (w *world) spawn(delay time.Duration, act func(*actor)) {
	w.actors++
	w.running++
	a := &actor{world: w, id: w.actors, dice: newDice(w.Seed, w.actors)}
	w.goroutines.Go(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		defer func() {
			w.running--
			if cause := recover(); cause != nil {
				w.require(false, "panic: %v\n%s", cause, debug.Stack())
			}
		}()
		if a.sleep(delay); !w.failed() {
			act(a)
		}
	})
}

func (a *actor) sleep(d time.Duration) { a.wait(a.id, d, nil) }

// dice makes random choices.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice {
	return dice{rand.New(rand.NewPCG(seed*0x9e3779b97f4a7c15, stream*0xbf58476d1ce4e5b9))}
}

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) upTo(longest time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(longest) + 1))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
