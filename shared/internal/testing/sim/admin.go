package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

func (a *actor) someSettings() api.SettingsPatch {
	return api.SettingsPatch{
		SealAfterMS:          new(pick[int64](a.dice, 0, 50, 1000)),
		HoldForSubscriptions: new(a.chance(0.6)),
		Retention: new(pick(a.dice, api.Retention{}, api.Retention{}, api.Retention{}, api.Retention{},
			api.Retention{MaxCommits: 6}, api.Retention{MaxAgeS: 3600})),
		Compaction: new(pick(a.dice, api.Compaction{}, api.Compaction{}, api.Compaction{}, api.Compaction{KeepCommits: 4})),
	}
}

func (a *actor) create(feed string) {
	settings := a.someSettings()
	_, _ = insist(a, "create "+feed, func(ctx context.Context, e *engine.Engine) (bool, error) { return e.Feeds.Create(ctx, feed, settings) })
}

func (a *actor) delete(feed string) {
	doomed := a.model.current(feed)
	err := tell(a, "delete "+feed, func(ctx context.Context, e *engine.Engine) error { return e.Feeds.Delete(ctx, feed) })
	a.require(err != nil || doomed == nil || doomed.freed != never, "feed %s was deleted, and still has its name", feed)
}

func (a *actor) recreate() {
	feed := a.someFeed()
	if a.chance(0.5) {
		a.delete(feed)
	}
	a.create(feed)
}

func (a *actor) configure() {
	feed, settings := a.someFeed(), a.someSettings()
	err := tell(a, "configure "+feed, func(ctx context.Context, e *engine.Engine) error { return e.Feeds.Update(ctx, feed, settings) })
	a.checkRefusal(feed, "configure", err)
}

func (a *actor) raiseFloor() {
	feed := a.someFeed()
	a.raiseFloorTo(feed, a.someCommit(feed))
}

func (a *actor) raiseFloorTo(feed string, through api.CommitNum) {
	compact := a.chance(0.6)
	done, err := ask(a, fmt.Sprint("raise the floor of ", feed, " to ", through, ", compact ", compact),
		func(ctx context.Context, e *engine.Engine) (bool, error) {
			if compact {
				return e.Compactor.Compact(ctx, feed, api.AtCommit(through))
			}
			return true, e.Compactor.Trim(ctx, feed, api.AtCommit(through))
		})
	if err == nil && done && !a.model.subscribed {
		raised := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool { return m.floor.Log.Commit >= through })
		a.require(raised, "the floor of feed %s has not risen to %d", feed, through)
	}
}

func (a *actor) maintain() {
	feed := a.someFeed()
	_, _ = ask(a, "maintain "+feed, func(ctx context.Context, e *engine.Engine) (bool, error) { return e.Compactor.Maintain(ctx, feed) })
}

// fork forks a feed, in place of another if that has the name, and changes the fork.
func (a *actor) fork() {
	feed := a.someFeed()
	request := api.ForkRequest{Name: pick(a.dice, "b", "c"), At: pick(a.dice, api.Head, api.AtCommit(a.someCommit(feed)))}
	if request.Name != feed && a.model.current(request.Name) != nil && a.chance(0.5) {
		a.delete(request.Name)
	}
	if tell(a, fmt.Sprint("fork ", feed, request),
		func(ctx context.Context, e *engine.Engine) error { return e.Feeds.Fork(ctx, feed, request) }) == nil {
		_, _ = a.send(a.newBatch(request.Name, 0), ingest.Batch{Seal: true})
	}
}

func (a *actor) merge() {
	left, right := a.someFeed(), pick(a.dice, "b", "c")
	if a.model.current(right) == nil {
		a.fork()
	}
	request := api.MergeRequest{Left: left, Right: right, OnConflict: pick(a.dice, api.ConflictRight, api.ConflictVersion), Force: true}
	if a.chance(0.5) {
		a.spawn(0, func(rival *actor) { rival.meddle(left) })
	}
	_, _ = ask(a, fmt.Sprint("merge ", request), func(ctx context.Context, e *engine.Engine) (api.MergeResult, error) {
		return e.Merger.Apply(ctx, request)
	})
}

func (a *actor) revert() {
	feed := a.someFeed()
	at := api.AtCommit(a.someCommit(feed))
	request := pick(a.dice, api.RevertRequest{To: at}, api.RevertRequest{Commit: at}, api.RevertRequest{To: at, Force: true})
	request.Force = request.Force || a.isMirrored(feed)
	_, _ = ask(a, fmt.Sprint("revert ", feed, request), func(ctx context.Context, e *engine.Engine) (api.MergeResult, error) {
		return e.Merger.Revert(ctx, feed, request)
	})
}

// meddle waits a little for a merge to open its stream in a feed, and then tries to append to that or to seal it.
func (a *actor) meddle(feed string) {
	for range 30 {
		a.sleep(10 * time.Millisecond)
		f := a.model.current(feed)
		if f == nil {
			return
		}
		stream, err := a.model.eye.Catalog.Stream(always, f.Identity, f.Streams)
		if err != nil || stream.Merge == nil || stream.State != api.StreamOpen {
			continue
		}
		a.count("a client meddles in a merge")
		if a.chance(0.5) {
			a.seal(streamName{feed, stream.Number}, api.SealRequest{})
			return
		}
		_, err = a.send(a.newBatch(feed, stream.Number), ingest.Batch{FeedID: f.ID})
		a.require(err != nil, "the stream of a merge into feed %s took a client's append", feed)
		return
	}
}

// runSchedule is one run of the sealer's, the janitor's and the dispatcher's schedules.
func (a *actor) runSchedule() {
	for _, queue := range []storage.Address{storage.SealJobs, storage.UpkeepJobs, storage.PushJobs} {
		a.spawn(a.upTo(50*time.Millisecond), func(a *actor) {
			_ = tell(a, "sweep "+string(queue), func(ctx context.Context, e *engine.Engine) error { return e.Tasks.RunDue(paced{ctx}, queue) })
		})
	}
}
