package sim

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

var errInjected = errors.New("injected fault")

// fate is what becomes of a call.
type fate string

const (
	fateNone         fate = ""
	fateFailBefore   fate = "fails before taking effect"
	fateFailAfter    fate = "fails after taking effect"
	fateThrottled    fate = "is throttled"
	fateConflict     fate = "conflicts"
	fateTwice        fate = "is applied twice"
	fateLate         fate = "fails and lands late"
	fateEcho         fate = "succeeds and lands again"
	fateSlow         fate = "is slow"
	fateKillBefore   fate = "is killed before"
	fateKillAfter    fate = "is killed after"
	fateFreezeBefore fate = "is frozen before"
	fateFreezeAfter  fate = "is frozen after"
)

var fates = []fate{
	fateFailBefore, fateFailAfter, fateThrottled, fateConflict, fateTwice, fateLate, fateEcho,
	fateSlow, fateKillBefore, fateKillAfter, fateFreezeBefore, fateFreezeAfter,
}

// kind sorts calls by the fates that they can meet.
type kind int

const (
	kindRead kind = iota
	kindWrite
	kindTransaction
	kindPut   // of an object
	kindOther // any other change outside the table
)

func (k kind) meets(f fate) bool {
	switch f {
	case fateConflict:
		return k == kindWrite || k == kindTransaction
	case fateTwice, fateLate:
		return k != kindRead
	case fateEcho: // A transaction's request token stops a copy that comes after the reply.
		return k != kindRead && k != kindTransaction
	default:
		return true
	}
}

// mostCalls is far more than any run makes unless something goes round for ever.
const mostCalls = 200_000

func (p *process) fateOf(d dice, k kind) fate {
	rate := p.plan.faultRate
	if k == kindRead {
		rate /= 4 // There are more of them, and less can go wrong.
	}
	f := pick(d, p.plan.fates...)
	if k == kindPut && d.chance(p.plan.stallRate) {
		f, rate = fateFreezeAfter, 1
	}
	if !p.faulty || !d.chance(rate) || !k.meets(f) {
		return fateNone
	}
	p.count("a call " + string(f))
	return f
}

// call takes one call from a process to the backend and back.
func call[T any](ctx context.Context, p *process, label string, k kind, do func() (T, error)) (none T, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx = unpaced(ctx)
	t := trip{process: p, actor: actorOf(ctx), label: label}
	t.dice = p.dice(t.actor, label)
	p.calls++
	p.require(p.calls < mostCalls, "no end after %d calls; the last is %s", p.calls, label)
	if p.failed() {
		p.kill()
	}
	if err := errors.Join(p.ctx.Err(), ctx.Err()); err != nil {
		t.travel(nil)
		return none, err
	}
	fate := p.fateOf(t.dice, k)
	var answer T
	apply := func() (err error) {
		answer, err = do()
		p.log(t.actor, label, string(fate)+": "+outcome(err))
		return err
	}
	late := func(longest time.Duration) {
		p.spawn(t.upTo(longest), func(*actor) {
			_, err := do()
			p.log(t.actor, label, "lands late: "+outcome(err))
		})
	}
	if err := t.make(ctx, fate, k, apply, late); err != nil {
		return none, err
	}
	return answer, nil
}

// change is call for one that has no answer but its error.
func change(ctx context.Context, p *process, label string, k kind, do func() error) error {
	_, err := call(ctx, p, label, k, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

// trip is one call on its way.
type trip struct {
	*process
	dice
	actor uint64
	label string
}

// travel takes the time of one way, and reports whether the caller waited for it.
func (t *trip) travel(done <-chan struct{}) bool {
	arrived := t.wait(t.actor, t.upTo(pick(t.dice, 3*time.Millisecond, 3*time.Millisecond, 20*time.Millisecond)), done)
	if !arrived {
		t.wait(t.actor, t.upTo(time.Millisecond), nil)
	}
	t.stayFrozen(t.actor, t.label)
	return arrived
}

func (t *trip) make(ctx context.Context, f fate, k kind, apply func() error, late func(time.Duration)) error {
	switch f {
	case fateSlow:
		t.wait(t.actor, t.upTo(time.Second), nil)
	case fateFreezeBefore:
		t.freeze()
	default:
	}
	if !t.travel(ctx.Done()) {
		if k != kindRead && t.chance(0.5) {
			late(50 * time.Millisecond) // Hanging up does not take a request back.
		}
		return ctx.Err()
	}
	err := t.arrive(f, apply, late)
	if !t.travel(ctx.Done()) {
		return ctx.Err()
	}
	return err
}

func (t *trip) arrive(f fate, apply func() error, late func(time.Duration)) error {
	refuse := func(err error) error {
		t.log(t.actor, t.label, string(f))
		return err
	}
	switch f {
	case fateFailBefore:
		return refuse(errInjected)
	case fateThrottled:
		return refuse(storage.ErrThrottled)
	case fateConflict:
		return refuse(storage.ErrConflict)
	case fateKillBefore:
		t.kill()
		return refuse(errKilled)
	case fateLate:
		late(t.plan.stall(t.dice, t.now()))
		return refuse(errInjected)
	default:
	}
	err := apply()
	switch f {
	case fateFailAfter:
		return errInjected
	case fateKillAfter:
		t.kill()
		return errKilled
	case fateTwice:
		t.wait(t.actor, t.upTo(200*time.Millisecond), nil)
		return apply()
	case fateEcho:
		late(time.Second)
	case fateFreezeAfter:
		t.freeze()
	default:
	}
	return err
}

func (t *trip) freeze() { t.thaw = max(t.thaw, t.now()+t.plan.stall(t.dice, t.now())) }
