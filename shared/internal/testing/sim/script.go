package sim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
)

// direct is the course of a run.
func (a *actor) direct() {
	for _, act := range []func(){a.storm, a.recover, a.checkPushes, a.checkProgress, a.checkStored, a.checkErasures, a.checkNothingLeft} {
		if !a.failed() {
			act()
		}
	}
	a.result.Counts["calls"] = a.calls
}

// storm runs the bursts of clients, under faults.
func (a *actor) storm() {
	a.create("a")
	for range a.plan.history {
		_, _ = a.send(a.newBatch("a", 0), ingest.Batch{Seal: true})
	}
	a.quiesce()
	a.faulty = true
	for _, at := range a.plan.bursts {
		// The schedule runs only a few times between bursts: enough to maintain, then sweep, then collect.
		for _, part := range []time.Duration{50, 2, 2} {
			if gap := at - a.now(); gap > time.Minute && at != a.plan.bursts[0] {
				a.sleep(max(gap/part, time.Minute))
				a.runSchedule()
			}
		}
		a.sleep(max(at-a.now(), 0))
		a.backend.Table.Expire(time.Now())
		for range a.plan.clients {
			a.spawn(a.upTo(a.plan.span), pick(a.dice, a.plan.roles...))
		}
	}
	a.quiesce()
	a.faulty = false
	clear(a.pool[:]) // Clocks are right from here on.
}

// quiesce waits until no other actor is left.
func (a *actor) quiesce() {
	for pause := 100 * time.Millisecond; a.running > 1; pause += pause / 2 {
		a.sleep(pause)
	}
}

// schedule runs the schedule after each of some pauses.
func (a *actor) schedule(pauses ...time.Duration) {
	for _, pause := range pauses {
		a.sleep(pause)
		a.runSchedule()
		a.quiesce()
	}
}

// recover checks that the schedule alone finishes every stream that was closed or due, and that then
// no acknowledged batch is missing.
func (a *actor) recover() {
	a.schedule(a.plan.skew+tasks.LongestBackoff+2*time.Minute, time.Minute)
	for _, f := range a.model.live() {
		var open []streamName
		err := a.model.eye.Catalog.EachUnfinished(always, f.Identity, func(s *catalog.Stream) error {
			a.require(s.State == api.StreamOpen && s.Deadline == 0, "the schedule has left stream %d of feed %s %s", s.Number, f.Name, s.State)
			open = append(open, streamName{f.Name, s.Number})
			return nil
		})
		a.require(err == nil, "list the streams of feed %s: %v", f.Name, err)
		for _, name := range open {
			a.seal(name, api.SealRequest{})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.model.batches)) {
		a.model.checkAcks(a.model.batches[name])
	}
	a.model.checkOutputs()
}

// promptly is how soon a parked poll must answer when nothing fails: long before its re-check.
const promptly = 2 * time.Second

// checkProgress checks that each feed takes an append, wakes a poll with it, and delivers all that it has.
func (a *actor) checkProgress() {
	for _, f := range a.model.live() {
		head := f.Head.Commit
		a.spawn(a.upTo(120*time.Millisecond), func(a *actor) {
			records := a.pollFrom(f.Name, head, 20*time.Second)
			a.require(records > 0 && a.now()-a.began < promptly, "a poll of feed %s got %d records after %v", f.Name, records, a.now()-a.began)
		})
		b := a.newBatch(f.Name, 0)
		receipt, err := a.send(b, ingest.Batch{Seal: true})
		a.require(err == nil && receipt.Commit == head+1, "an append to feed %s with no fault gave %+v, %v", f.Name, receipt, err)
		a.model.checkAcks(b)
		a.quiesce()
		for _, name := range subscriptionNames(f.Name) {
			a.drain(f, subscription.Ref{Name: name})
		}
	}
}

func (a *actor) drain(f *feed, ref subscription.Ref) {
	if a.model.observeSubscription(ref.Name); a.model.subscriptions[ref.Name] == nil {
		return
	}
	if a.model.subscriptions[ref.Name].truncated {
		a.seekTo(ref, api.Earliest)
	}
	a.consumePage(f.Name, ref, api.SubscriptionQuery{}, 0)
	shown, err := a.model.eye.Subscriptions.Describe(always, ref)
	a.require(err == nil && shown.Backlog == 0 &&
		shown.NextOffset == f.Head.Offset, "subscription %s has not caught up: %+v, %v", ref.Name, shown, err)
}

// checkStored lets maintenance finish, and checks with cold caches that each feed has all that it should and nothing else.
func (a *actor) checkStored() {
	// Maintain, sweep, look again for what stalled writers put behind the sweep, and collect.
	a.schedule(time.Minute, 3*time.Hour+a.plan.skew, 24*time.Hour, 20*time.Minute)
	clear(a.pool[:])
	eye, named := a.observer(), map[string]bool{}
	for _, f := range a.model.live() {
		a.verify(f.Name)
		for _, mode := range modes {
			r := reading{mode: mode, from: earliest}
			want, _ := r.answer(moment{f, f.state()})
			page, err := eye.Reader.Page(always, f.Name, r.query())
			a.require(err == nil && slices.EqualFunc(page.Records, want, sameRecord), "feed %s reads in %s as %v, not %v: %v",
				f.Name, mode, offsets(page.Records), offsets(want), err)
		}
		shown, err := eye.Reader.Feed(always, f.Name)
		a.require(err == nil && shown.Records == int64(len(f.state().held)), "feed %s holds %d records, and shows %+v: %v",
			f.Name, len(f.state().held), shown, err)
		for i, event := range f.events {
			commit := f.Head.Commit - api.CommitNum(len(f.events)-1-i)
			forgotten := a.plan.outage && commit <= f.Floor.Log.Commit // by its stream's item and by the log
			a.require(a.plan.silent || a.model.announced[event] || forgotten, "commit %d of feed %s was never announced", commit, f.Name)
		}
		layout := a.model.manifest(f)
		for _, name := range layout.Parts().Objects() {
			named[name] = true
		}
		if len(layout.Runs) > 0 {
			a.count("a feed ends with merged runs")
		}
	}
	for _, f := range a.model.live() {
		wal, err := eye.Blobs.List(always, f.ID.WALPrefix(), "")
		a.require(err == nil && len(wal) == 0, "the WAL objects %v of feed %s have not been swept: %v", wal, f.Name, err)
		for _, object := range a.backend.Blobs.Objects() {
			orphan := strings.HasPrefix(object.Name, f.ID.PackPrefix()) && !named[object.Name]
			a.require(!orphan || a.retiring(object.Name), "%s of feed %s has not been swept", object.Name, f.Name)
		}
	}
}

// retiring reports whether a task is going to collect an object.
func (a *actor) retiring(object string) bool {
	tasks, err := a.model.eye.Catalog.DueTasks(always, catalog.TaskCollect.Queue(), time.Now().Add(time.Hour), func(error) {})
	return err == nil && slices.ContainsFunc(tasks, func(task catalog.Task) bool { return slices.Contains(task.Objects, object) })
}

// checkNothingLeft deletes every feed, lets every window pass, and wants an empty backend.
func (a *actor) checkNothingLeft() {
	if a.plan.outage {
		return // What a writer puts after a deleted feed's last purge, a day on, stays.
	}
	for _, f := range a.model.live() {
		a.delete(f.Name)
	}
	for _, name := range a.model.sideFeeds() {
		a.delete(name)
	}
	a.schedule(time.Minute, catalog.IdempotencyWindow+2*time.Hour, time.Hour)
	_ = tell(a, "expire filters", func(ctx context.Context, e *engine.Engine) error { return e.Collector.ExpireFilters(ctx) })
	a.backend.Table.Expire(time.Now())
	objects, items := a.backend.Blobs.Objects(), slices.DeleteFunc(a.backend.Table.Items(), outlivesItsFeed)
	a.require(len(objects)+len(items)+len(a.queues) == 0, "garbage is left: objects %v, items %v, queues %v", objects, items, a.queues)
}
