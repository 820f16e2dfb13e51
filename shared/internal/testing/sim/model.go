package sim

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const never = time.Duration(math.MaxInt64)

// model is what has been decided so far. It looks at the backend in the instant of each write, checks
// that the change is a lawful one, and keeps every state, against which answers are checked.
type model struct {
	*world
	eye           *engine.Engine
	feeds         []*feed // that there have ever been
	batches       map[string]*batch
	outputs       map[string]*output
	webhooks      webhooks
	subscriptions map[string]*subscriber
	subscribed    bool // there has been a subscription, which may have held a floor
	abortable     map[streamName]bool
	announced     map[api.Position]bool
	points        map[int64]api.Date // that a source's acknowledged reports had, by revision

	backups  map[string]copied // the last of each feed
	restores map[string]copied // by the name of the new feed
	personal []*personalRecord
	erasures map[string]*erasure // by id
}

type streamName struct {
	feed   string
	number api.StreamNum
}

// feed is one feed, from its creation until its name is free.
type feed struct {
	*catalog.Feed               // as it was last seen
	deleted       time.Duration // when it was marked
	freed         time.Duration
	records       []api.Record // all that it has had, by offset
	ends          []api.Offset // of each commit, from 0
	states        []state
	placed        map[*batch]api.Record // the first record of each batch in a commit of its own
	lastAuto      api.StreamNum
	events        []api.Position // by which its own commits are announced
}

// state is a feed between two changes.
type state struct {
	since time.Duration
	head  api.CommitNum
	floor catalog.Floor
	held  []api.Record
}

func newModel(w *world, eye *engine.Engine) *model {
	return &model{
		world: w, eye: eye, batches: map[string]*batch{}, subscriptions: map[string]*subscriber{},
		outputs: map[string]*output{}, webhooks: newWebhooks(),
		abortable: map[streamName]bool{}, announced: map[api.Position]bool{}, points: map[int64]api.Date{},
		backups: map[string]copied{}, restores: map[string]copied{}, erasures: map[string]*erasure{},
	}
}

func (f *feed) state() state { return f.states[len(f.states)-1] }

// live returns the feeds that have not been deleted.
func (m *model) live() []*feed {
	return slices.DeleteFunc(slices.Clone(m.feeds), func(f *feed) bool { return f.deleted != never })
}

// holders returns the feeds that have had a name at some time since then.
func (m *model) holders(name string, since time.Duration) []*feed {
	return slices.DeleteFunc(slices.Clone(m.feeds), func(f *feed) bool { return f.Name != name || f.freed < since })
}

// current returns the live feed of that name, or nil.
func (m *model) current(name string) *feed {
	for _, f := range m.feeds {
		if f.Name == name && f.deleted == never {
			return f
		}
	}
	return nil
}

func (m *model) byID(id catalog.FeedID) *feed {
	if i := slices.IndexFunc(m.feeds, func(f *feed) bool { return f.ID == id }); i >= 0 {
		return m.feeds[i]
	}
	return nil
}

// moment is a feed in one of its states.
type moment struct {
	*feed
	state
}

// moments returns every state in which a request that began then may have found the feed of that name.
func (m *model) moments(name string, since time.Duration) (all []moment) {
	for _, f := range m.holders(name, since) {
		for i, s := range f.states {
			if f.deleted >= since && (i+1 == len(f.states) || f.states[i+1].since >= since) {
				all = append(all, moment{f, s})
			}
		}
	}
	return all
}

func appends(w storage.Write) bool { return strings.HasPrefix(w.Key.Partition, "stream/") }

func (m *model) afterWrite(writes ...storage.Write) {
	for _, w := range writes {
		switch kind, name, _ := strings.Cut(w.Key.Partition, "/"); {
		case w.Op == storage.Check || m.failed():
		case kind == "erasures" && strings.HasPrefix(w.Key.Sort, "erasure/"):
			m.observeErasure(catalog.FeedID(name), strings.TrimPrefix(w.Key.Sort, "erasure/"))
		case kind == "feed" && strings.HasPrefix(name, sidePrefix):
			m.observeRestore(name)
		case kind == "feed":
			m.observeFeed(name)
		case kind == "subscription":
			if w.Key.Sort == "state" && slices.ContainsFunc(writes, appends) {
				m.observeTransaction(name)
			}
			m.observeSubscription(name)
		}
	}
}

func (m *model) observeFeed(name string) {
	stored, err := m.eye.Catalog.AnyFeed(always, name)
	if errors.Is(err, api.ErrFeedNotFound) {
		for _, f := range m.holders(name, never) {
			m.require(f.deleted != never, "feed %s is gone without having been deleted", name)
			f.freed = m.now()
		}
		return
	} else if !m.require(err == nil, "read feed %s: %v", name, err) {
		return
	}
	f := m.byID(stored.ID)
	if f == nil {
		m.feeds = append(m.feeds, m.newFeed(stored))
		return
	}
	was := f.Feed
	f.Feed = stored
	m.observeSource(f, was)
	m.observeWatch(stored)
	switch {
	case !m.require(f.deleted == never, "feed %s changed after it was deleted", name):
	case stored.Deleting:
		f.deleted = m.now()
		m.count("a feed is deleted")
	case stored.Head != was.Head:
		m.observeCommit(f, was)
	case stored.Floor.Gen != was.Floor.Gen:
		m.observeFloor(f, was.Floor)
	}
}

func (m *model) newFeed(stored *catalog.Feed) *feed {
	f := &feed{Feed: stored, deleted: never, freed: never, ends: []api.Offset{0}, placed: map[*batch]api.Record{}}
	first := state{since: m.now(), head: stored.Head.Commit, floor: stored.Floor}
	if len(stored.Lineage) > 0 {
		m.count("a feed is forked")
		parent := m.byID(stored.Lineage[0].ID)
		f.records, f.ends = slices.Clone(parent.records[:stored.Head.Offset]), slices.Clone(parent.ends[:first.head+1])
		for _, s := range parent.states {
			if s.floor.Gen == stored.Floor.Gen {
				first.held = between(s.held, 0, stored.Head.Offset)
			}
		}
	}
	f.states = []state{first}
	return f
}

// observeFloor checks a trim or a compaction, and works out what it leaves.
func (m *model) observeFloor(f *feed, was catalog.Floor) {
	floor, held := f.Floor, f.state().held
	m.require(floor.Gen == was.Gen+1 && floor.Log.Commit >= was.Log.Commit && floor.Trimmed.Offset >= was.Trimmed.Offset &&
		floor.Log.Commit <= f.Head.Commit && floor.Log.Offset == f.ends[floor.Log.Commit],
		"the floor of feed %s went from %+v to %+v", f.Name, was, floor)
	if floor.Trimmed.Offset > was.Trimmed.Offset {
		m.count("a feed is trimmed")
		held = between(held, floor.Trimmed.Offset, f.Head.Offset)
	} else {
		m.count("a feed is compacted")
		held = slices.Concat(keep(api.Latest, between(held, 0, floor.Log.Offset), false), between(held, floor.Log.Offset, f.Head.Offset))
	}
	f.states = append(f.states, state{m.now(), f.Head.Commit, floor, held})
	for _, name := range f.subscriptionNames() {
		m.observeSubscription(name)
	}
}

// beforeDelete checks that no live feed names a pack that is about to go.
func (m *model) beforeDelete(objects []string) {
	if !slices.ContainsFunc(objects, func(name string) bool { return strings.Contains(name, "/pack/") }) {
		return
	}
	m.count("packs are collected")
	for _, f := range m.live() {
		for _, name := range m.manifest(f).Parts().Objects() {
			m.require(!slices.Contains(objects, name), "%s is deleted while feed %s names it", name, f.Name)
		}
	}
}

func (m *model) manifest(f *feed) catalog.Manifest {
	layout, err := m.eye.Catalog.Manifest(always, f.ID)
	m.require(err == nil, "read the layout of feed %s: %v", f.Name, err)
	return layout
}
