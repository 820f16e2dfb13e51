package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
)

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
	joined = g.forming[m.Feed]
	if leads = joined == nil || len(joined.members) == mostMembers; leads {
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

// appendInGroup waits for its group even if ctx ends, since the group reads the batch's records.
func (w *Writer) appendInGroup(ctx context.Context, b Batch) (api.Receipt, error) {
	m := &member{Batch: b}
	joined, leads := w.groups.join(m)
	if leads {
		w.storeGroup(ctx, joined, m)
	}
	<-joined.done
	w.answerAlone(ctx, m)
	return m.Receipt, m.Err
}

func (w *Writer) storeGroup(ctx context.Context, g *group, leader *member) {
	defer close(g.done)
	shared, cancel := context.WithTimeout(context.WithoutCancel(ctx), groupTimeout)
	defer cancel()
	unlock, err := w.groups.turns.Lock(shared, leader.Feed)
	w.groups.close(leader.Feed, g)
	if err != nil {
		return // Each member tries by itself.
	}
	defer unlock()
	if len(g.members) == 1 {
		w.answerAlone(ctx, leader)
	} else {
		w.share(shared, g.members)
	}
}
