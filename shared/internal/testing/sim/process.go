package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

var errKilled = errors.New("the process was killed")

// process is a function's environment, or a server: an engine with caches and a clock of its own.
type process struct {
	*world
	engine *engine.Engine
	number uint64
	ctx    context.Context // ends when it is killed
	kill   context.CancelFunc
	skew   time.Duration
	thaw   time.Duration // it is frozen until then
	busy   int
}

// mostRequests is how many requests a process serves at once. Of two that waited for a third's turn,
// it would be the Go scheduler that picked the next.
const mostRequests = 2

func (w *world) newProcess() *process {
	w.processes++
	d := newDice(w.Seed, w.processes<<32)
	p := &process{world: w, number: w.processes}
	p.ctx, p.kill = context.WithCancel(context.Background())
	if w.faulty {
		p.skew = d.upTo(2*w.plan.skew) - w.plan.skew
	}
	options := w.plan.options
	options.CacheBytes = pick[int64](d, 1, 1<<30, 1<<30) // all or nothing, since eviction is random
	options.Announce, options.Sender = p.announce, receiver{p}
	if w.plan.silent {
		options.Announce = nil
	}
	options.InTable, options.Ingest.CheapTransactions = d.chance(w.plan.inTable), d.chance(0.5)
	p.engine = engine.New(storage.Ports{
		Blobs: blobs{p}, Table: table{p}, Queue: queue{p}, Clock: clock{p}, Rand: memstore.NewRand(d.Uint64()),
	}, options)
	return p
}

// route picks a process that can take a request, and starts one if need be.
func (a *actor) route() *process {
	slot := &a.pool[a.IntN(len(a.pool))]
	if p := *slot; p == nil || p.ctx.Err() != nil || p.thaw > a.now() || p.busy == mostRequests {
		*slot = a.newProcess()
	}
	return *slot
}

type actorKey struct{}

func actorOf(ctx context.Context) uint64 {
	id, _ := ctx.Value(actorKey{}).(uint64)
	return id
}

// ask makes one request of some process.
func ask[T any](a *actor, what string, request func(context.Context, *engine.Engine) (T, error)) (answer T, err error) {
	a.sleep(a.upTo(5 * time.Millisecond))
	p := a.route()
	ctx := context.WithValue(p.ctx, actorKey{}, a.id)
	if a.faulty && a.chance(a.plan.faultRate) {
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, a.upTo(200*time.Millisecond))
		defer hangUp()
	}
	a.began = a.now()
	calm := !a.faulty
	a.log(a.id, "asks", fmt.Sprintf("process %d: %s", p.number, what))
	p.busy++
	func() {
		a.mu.Unlock()
		defer a.mu.Lock()
		answer, err = request(ctx, p.engine)
	}()
	p.busy--
	if p.ctx.Err() != nil {
		err = errKilled
	}
	a.log(a.id, "gets", outcome(err))
	a.require(!errors.Is(err, api.ErrCorrupt) && !errors.Is(err, storage.ErrLimit) && !errors.Is(err, workgroup.ErrPanic), "%s: %v", what, err)
	a.require(!calm || !unknown(err), "%s failed with no fault: %v", what, err)
	return answer, err
}

// tell is ask for a request that has no answer but its error.
func tell(a *actor, what string, request func(context.Context, *engine.Engine) error) error {
	_, err := ask(a, what, func(ctx context.Context, e *engine.Engine) (struct{}, error) { return struct{}{}, request(ctx, e) })
	return err
}

// insist repeats a request a few times while its outcome is unknown, as a client does.
func insist[T any](a *actor, what string, request func(context.Context, *engine.Engine) (T, error)) (answer T, err error) {
	for range 4 {
		if answer, err = ask(a, what, request); !unknown(err) {
			break
		}
	}
	return answer, err
}

// unknown reports whether a request has neither been done nor been refused.
func unknown(err error) bool {
	problem, refused := errors.AsType[*api.Error](err)
	return err != nil && (!refused || problem.Code == api.ErrUnavailable)
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	return err.Error()
}

func (p *process) announce(ctx context.Context, event api.CommitEvent) error {
	return change(ctx, p, fmt.Sprint("announce ", event.Feed, "@", event.Commit), kindOther, func() error {
		p.model.announced[event.Cursor] = true
		return nil
	})
}

type clock struct{ *process }

func (c clock) Now() time.Time { return time.Now().Add(c.skew) }

func (c clock) Sleep(ctx context.Context, d time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	actor := actorOf(ctx)
	if !c.wait(actor, d, ctx.Done()) {
		c.wait(actor, c.dice(actor, "roused").upTo(time.Millisecond), nil)
	}
	c.stayFrozen(actor, "sleep")
	return unpaced(ctx).Err()
}

func (p *process) stayFrozen(actor uint64, label string) {
	for p.now() < p.thaw {
		p.wait(actor, p.thaw-p.now()+p.dice(actor, label).upTo(20*time.Millisecond), nil)
	}
}

// paced is a context that takes a moment to say whether it has ended. A sweep asks before each job
// that it starts, so no two start in the same instant.
type paced struct{ context.Context }

func (p paced) Err() error {
	time.Sleep(lanes)
	return p.Context.Err()
}

// unpaced is for code that holds the world's lock, under which no time can pass.
func unpaced(ctx context.Context) context.Context {
	if p, ok := ctx.(paced); ok {
		return p.Context
	}
	return ctx
}
