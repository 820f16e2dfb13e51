package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// A shared batch has at most so many appends. One transaction holds their keys, its WAL object and its stream.
const mostMembers = storage.MaxTransactionItems - 2

// mayShare reports whether an append is a small and plain one, and is still to be stored.
func (m *member) mayShare() bool {
	return m.unstored() && m.Stream == 0 && !m.Seal && recordBytes(m.Records) <= smallBytes
}

// appendShared stores as one batch those appends to a feed that can be, and leaves the others unstored.
func (w *Writer) appendShared(ctx context.Context, candidates []*member) {
	var members []*member
	keys, records := make(map[string]bool, len(candidates)), 0
	for _, m := range candidates {
		if m.mayShare() && !keys[m.Key] && records+len(m.Records) <= api.MaxAppendRecords {
			members = append(members, m)
			keys[m.Key] = m.Key != ""
			records += len(m.Records)
		}
	}
	if len(members) < 2 {
		return
	}
	w.checkAndWrite(ctx, slices.Clone(members))
	for _, m := range members {
		if errors.Is(m.outcome.Err, api.ErrFeedNotFound) { // The feed was looked up for one request, and may exist for another.
			m.outcome.Err = errUnstored
		}
	}
}

// groupTimeout bounds a group's calls, which no one member's client may end by hanging up.
const groupTimeout = 20 * time.Second

// groups is a server's group commit. A small append that finds its feed idle is stored at once. All that
// arrive meanwhile make up the next group, which is stored as one shared batch.
type groups struct {
	turns keylock.Map[string] // held while a group is being stored in the feed of that name

	mu      sync.Mutex
	forming map[string]*group
}

type group struct {
	members []*member
	done    chan struct{}
}

// join adds a member to its feed's next group, and reports whether it is the first, which must store the group.
func (g *groups) join(m *member) (joined *group, leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.forming == nil {
		g.forming = map[string]*group{}
	}
	joined = g.forming[m.Feed]
	leads = joined == nil || len(joined.members) == mostMembers
	if leads {
		joined = &group{done: make(chan struct{})}
		g.forming[m.Feed] = joined
	}
	joined.members = append(joined.members, m)
	return joined, leads
}

// close lets nobody else join a group.
func (g *groups) close(feed string, closing *group) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.forming[feed] == closing {
		delete(g.forming, feed)
	}
}

// appendInGroup waits for the member's group even if ctx ends, since the group reads its records.
func (w *Writer) appendInGroup(ctx context.Context, m *member) {
	g, leads := w.groups.join(m)
	if !leads {
		<-g.done
		return
	}
	defer close(g.done)
	shared, cancel := context.WithTimeout(context.WithoutCancel(ctx), groupTimeout)
	defer cancel()
	unlock, err := w.groups.turns.Lock(shared, m.Feed)
	w.groups.close(m.Feed, g)
	if err != nil {
		return // Each member tries by itself.
	}
	defer unlock()
	if len(g.members) == 1 {
		w.appendAlone(ctx, m)
	} else {
		w.appendShared(shared, g.members)
	}
}
