package sim

import (
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/format"
)

// plan is the character of a run. Each seed leaves out some faults and some kinds of client, so that
// the rest meet far more often than they would in an even mix.
type plan struct {
	options engine.Options
	inTable float64         // the share of processes that keep small appends and commits in the table
	silent  bool            // no commit is announced, so streams can be light
	level   format.Level    // at which feeds and streams are made, as if by an earlier release
	bursts  []time.Duration // when each burst of requests starts
	span    time.Duration   // within which a burst's clients start
	history int             // commits that are made before the first
	outage  bool            // two bursts are further apart than keys and finished streams are remembered
	clients int             // in each burst
	roles   []func(*actor)  // of which each client takes one
	feeds   []string        // of which each request takes one

	fates       []fate
	faultRate   float64 // of a write
	stallRate   float64 // of a writer, between storing an object and naming it
	tearRate    float64 // of a query
	messageRate float64
	skew        time.Duration // the most that a process's clock is wrong
}

func newPlan(seed uint64) plan {
	d := newDice(seed, 0)
	p := plan{
		options: engine.Options{
			PackRecords: pick[int64](d, 0, 2, 5),
			Ingest:      ingest.Options{AutoAppends: pick[int64](d, 0, 1, 3), InlineBytes: pick[int64](d, 0, 0, 0, 60)},
			Compact:     compact.Options{PackBytes: pick[int64](d, 0, 500, 1500, 4000), Runs: 1, Grace: pick(d, 0, time.Millisecond)},
		},
		span:        pick(d, 200*time.Millisecond, time.Second, 3*time.Second),
		history:     pick(d, 0, 2, 10),
		outage:      d.chance(0.1),
		clients:     8 + d.IntN(8),
		roles:       []func(*actor){(*actor).produce, (*actor).produce},
		feeds:       pick(d, []string{"a"}, []string{"a", "a", "b"}, []string{"a", "a", "b", "c"}),
		fates:       []fate{pick(d, fates...)},
		faultRate:   pick(d, 0.01, 0.05, 0.1, 0.2),
		stallRate:   pick(d, 0, 0, 0.15),
		tearRate:    pick(d, 0, 0.3, 0.8),
		messageRate: pick(d, 0, 0.2, 1),
		skew:        pick(d, 0, 0, time.Second, time.Second, 90*time.Minute),
	}
	p.inTable, p.silent = pick(d, 0, 0.5, 1, 1), d.chance(0.6)
	at := d.upTo(time.Hour)
	for i := range 3 {
		if i == 2 && p.outage {
			at += 27 * time.Hour
		}
		p.bursts = append(p.bursts, at)
		at += 5*time.Second + d.upTo(pick(d, time.Second, 2*time.Minute, 5*time.Hour, 5*time.Hour))
	}
	for _, f := range fates {
		if d.chance(0.5) {
			p.fates = append(p.fates, f)
		}
	}
	for _, role := range []func(*actor){
		(*actor).produce, (*actor).produceTogether, (*actor).fillStream,
		(*actor).read, (*actor).read, (*actor).readStream, (*actor).lookUp, (*actor).poll,
		(*actor).consume, (*actor).seek, (*actor).raiseFloor, (*actor).maintain, (*actor).configure,
		(*actor).fork, (*actor).merge, (*actor).revert, (*actor).mirror, (*actor).recreate, (*actor).runSchedule,
		(*actor).appendTogether, (*actor).transform, (*actor).push, (*actor).backUp, (*actor).usePersonalFeeds,
	} {
		for range pick(d, 0, 1, 1, 2) {
			p.roles = append(p.roles, role)
		}
	}
	p.level = pick(d, format.LevelOriginal, format.LevelSmallAppends, format.CurrentLevel, format.CurrentLevel)
	return p
}

// stall returns how long something is held up: a moment, or until a later burst, which may be hours away.
func (p *plan) stall(d dice, now time.Duration) time.Duration {
	return max(pick(d, p.bursts...)-now, 0) + d.upTo(p.span)
}
