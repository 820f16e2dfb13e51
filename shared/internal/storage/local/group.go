package local

import "sync"

// group shares one slow step, a sync to disk, between callers. A caller who finds it idle goes at
// once. All who arrive during one run make up the next, so each is served by a run that began after
// it arrived.
type group[T any] struct {
	running sync.Mutex

	mu   sync.Mutex
	next *batch[T]
}

type batch[T any] struct {
	members []T
	done    chan struct{}
	err     error
}

// join adds member to the next batch, and returns that batch's result. Its first member's run is used.
func (g *group[T]) join(member T, run func([]T) error) error {
	g.mu.Lock()
	leads := g.next == nil
	if leads {
		g.next = &batch[T]{done: make(chan struct{})}
	}
	b := g.next
	b.members = append(b.members, member)
	g.mu.Unlock()
	if !leads {
		<-b.done
		return b.err
	}

	g.running.Lock()
	defer g.running.Unlock()
	g.mu.Lock()
	g.next = nil
	g.mu.Unlock()
	b.err = run(b.members)
	close(b.done)
	return b.err
}
