package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/erase"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/residue"
)

// The personal feed and its fork are the only ones that have erasures. Each of their records has a value of its own.
var (
	personalFeeds = []string{sidePrefix + "people", sidePrefix + "people.fork"}
	people        = []string{"p0", "p1", "p2"}
)

// personalRecord is one record that was sent to a personal feed.
type personalRecord struct {
	feed, key, value string
	sent, acked      time.Duration
}

// erasure is one that has been stored.
type erasure struct {
	task        catalog.Task
	keys        []string
	began, done time.Duration
}

// dooms reports whether the erasure must remove a record.
func (e *erasure) dooms(r *personalRecord) bool {
	return r.acked < e.began && slices.Contains(e.keys, r.key)
}

// mayTake reports whether the erasure is allowed to.
func (e *erasure) mayTake(r *personalRecord) bool {
	return r.sent < e.done && slices.Contains(e.keys, r.key)
}

// usePersonalFeeds writes to the personal feeds, copies records among them, and erases keys.
func (a *actor) usePersonalFeeds() {
	_, _ = insist(a, "create the personal feed", func(ctx context.Context, e *engine.Engine) (bool, error) {
		return e.Feeds.Create(ctx, personalFeeds[0], api.SettingsPatch{})
	})
	for range 2 + a.IntN(3) {
		pick(a.dice, a.writePersonal, a.writePersonal, a.writePersonal, a.copyPersonal, a.erase)(pick(a.dice, personalFeeds...))
	}
}

func (a *actor) writePersonal(feed string) {
	batch := ingest.Batch{Feed: feed, Seal: a.chance(0.5)}
	if a.chance(0.4) {
		stream, err := insist(a, "open a stream of "+feed, func(ctx context.Context, e *engine.Engine) (api.Stream, error) {
			return e.Writer.Open(ctx, feed, api.OpenRequest{}, "")
		})
		if batch.Stream, batch.Seal = stream.Stream, false; err != nil {
			return
		}
		a.spawn(pick(a.dice, 200*time.Millisecond, a.plan.stall(a.dice, a.now())), func(a *actor) {
			_, _ = insist(a, fmt.Sprint("seal ", feed, stream.Stream), func(ctx context.Context, e *engine.Engine) (api.Stream, error) {
				return e.Writer.Seal(ctx, feed, stream.Stream, api.SealRequest{})
			})
		})
	}
	first := len(a.model.personal)
	for range 1 + a.IntN(3) {
		r := &personalRecord{feed, pick(a.dice, people...), fmt.Sprintf("<personal %d>", len(a.model.personal)), a.now(), never}
		a.model.personal, batch.Records = append(a.model.personal, r), append(batch.Records, api.Record{Key: r.key, Value: []byte(r.value)})
	}
	sent := a.model.personal[first:]
	_, err := ask(a, fmt.Sprint("append personal ", first), func(ctx context.Context, e *engine.Engine) (api.Receipt, error) {
		return e.Writer.Append(ctx, batch)
	})
	for _, r := range sent {
		if err == nil {
			r.acked = a.now()
		}
	}
}

// copyPersonal does one of the things that put a record in another place.
func (a *actor) copyPersonal(feed string) {
	choice, other := a.IntN(5), pick(a.dice, personalFeeds...)
	_ = tell(a, fmt.Sprint("copy within ", feed, ", choice ", choice), func(ctx context.Context, e *engine.Engine) (err error) {
		switch choice {
		case 0:
			_, err = e.Compactor.Maintain(ctx, feed)
		case 1:
			_, err = e.Merger.Apply(ctx, api.MergeRequest{Left: feed, Right: other, OnConflict: api.ConflictRight})
		case 2:
			_, err = e.Backups.Snapshot(ctx, feed, api.SnapshotRequest{}, nil)
		default:
			err = e.Feeds.Fork(ctx, personalFeeds[0], api.ForkRequest{Name: personalFeeds[1]})
		}
		return err
	})
}

func (a *actor) erase(feed string) {
	request := erase.Request{Feed: feed, Allow: func(string) bool { return true }}
	request.Keys, request.KeyToo = []string{pick(a.dice, people...)}, a.chance(0.3)
	a.spawn(a.upTo(200*time.Millisecond), (*actor).helpErasures)
	_, _ = ask(a, fmt.Sprint("erase ", request.Keys, " from ", feed), func(ctx context.Context, e *engine.Engine) (api.Erasure, error) {
		return e.Eraser.Erase(ctx, request)
	})
}

// helpErasures works on the erasures that are running, as the janitor may while their requests still do.
func (a *actor) helpErasures() {
	for _, id := range slices.Sorted(maps.Keys(a.model.erasures)) {
		if running := a.model.erasures[id]; running.done == never {
			_ = tell(a, "help erasure "+id, func(ctx context.Context, e *engine.Engine) error { return e.Eraser.Handle(ctx, running.task) })
		}
	}
}

// stallEraser may freeze a worker that has just read an erasure's keys, so that another overtakes it.
func (p *process) stallEraser(actor uint64, read storage.Key) {
	if !p.faulty || !strings.HasPrefix(read.Partition, "erasures/") || !strings.HasPrefix(read.Sort, "keys/") {
		return
	}
	if d := p.dice(actor, "stall at "+read.Sort); d.chance(0.3) {
		p.thaw = max(p.thaw, p.now()+p.plan.stall(d, p.now()))
	}
}

// outlivesItsFeed reports whether an item is one that erasures need even after a feed is deleted, since it may be restored.
// So is a source's report, which belongs to no one feed: its connector goes on from it when a feed is made again.
func outlivesItsFeed(item storage.Item) bool {
	kind, _, _ := strings.Cut(item.Partition, "/")
	return kind == "ledger" || kind == "outputs" || kind == "letters" || kind == "source"
}

// observeErasure notes an erasure in the instant in which it is stored, and checks it in the one in which it is done.
func (m *model) observeErasure(family catalog.FeedID, id string) {
	stored, err := m.eye.Catalog.Erasure(always, family, id)
	if err != nil {
		return // Its family has been purged.
	}
	if m.erasures[id] == nil {
		keys, err := m.eye.Catalog.ErasureKeys(always, stored)
		m.require(err == nil, "read the keys of erasure %s: %v", id, err)
		m.erasures[id] = &erasure{task: stored.Task(), keys: keys, began: m.now(), done: never}
	}
	if e := m.erasures[id]; stored.Finished != 0 && e.done == never {
		m.count("an erasure is done")
		e.done = m.now()
		readable := m.readablePersonal()
		for _, r := range m.personal {
			m.require(!e.dooms(r) || len(readable[r.value]) == 0, "erasure %s is done, and %v still have %s", id, readable[r.value], r.value)
		}
	}
}

// readablePersonal returns the feeds that have each value, in a commit or in a stream.
func (m *model) readablePersonal() map[string][]string {
	readable, eye := map[string][]string{}, m.observer()
	for _, name := range personalFeeds {
		f, err := eye.Catalog.Feed(always, name)
		if errors.Is(err, api.ErrFeedNotFound) {
			continue
		}
		page, err := eye.Reader.Page(always, name, api.PageQuery{})
		records := page.Records
		err = errors.Join(err, eye.Catalog.EachUnfinished(always, f.Identity, func(s *catalog.Stream) error {
			page, err := eye.Reader.StreamPage(always, name, s.Number, api.PageQuery{})
			records = append(records, page.Records...)
			return err
		}))
		m.require(err == nil, "read feed %s: %v", name, err)
		for _, r := range records {
			readable[string(r.Value)] = append(readable[string(r.Value)], name)
		}
	}
	return readable
}

// checkErasures checks, once all background work is over, that every erasure has taken what it must and no more.
func (a *actor) checkErasures() {
	m := a.model
	stored, readable := residue.InBackend(a.backend), m.readablePersonal()
	for _, r := range m.personal {
		mayBeGone := r.acked == never
		for _, id := range slices.Sorted(maps.Keys(m.erasures)) {
			e := m.erasures[id]
			a.require(e.done != never, "erasure %s was never finished", id)
			if e.dooms(r) {
				a.count("a record is erased")
				a.require(!bytes.Contains(stored, []byte(r.value)), "%s is still stored after erasure %s", r.value, id)
			}
			mayBeGone = mayBeGone || e.mayTake(r)
		}
		a.require(mayBeGone || slices.Contains(readable[r.value], r.feed), "%s of feed %s is lost", r.value, r.feed)
	}
	for _, name := range m.sideFeeds() {
		a.verify(name)
		m.observeRestore(name)
		f, err := m.eye.Catalog.Feed(always, name)
		a.require(err == nil && !f.Floor.Erased.Running, "the maintenance of feed %s is paused for good: %v", name, err)
	}
}
