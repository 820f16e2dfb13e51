// Package keylock lets one goroutine at a time work on a thing, so that a process does not race
// itself. It only saves work: other processes do not see it, and safety never depends on it.
package keylock

import (
	"context"
	"sync"
)

// Map has one lock for each key, which goroutines get in the order in which they asked for it.
// The zero value is ready to use.
type Map[K comparable] struct {
	mu    sync.Mutex
	locks map[K]*lock
}

type lock struct {
	held  chan struct{} // full while the lock is held; a channel serves its waiting senders in order
	users int           // that hold it or wait for it
}

// Lock waits for a key's lock, unless ctx ends first. The caller calls unlock once.
func (t *Map[K]) Lock(ctx context.Context, key K) (unlock func(), err error) {
	if unlock, ok := t.TryLock(key); ok {
		return unlock, nil
	}
	l := t.use(key)
	select {
	case l.held <- struct{}{}:
		return func() { t.unlock(key, l) }, nil
	case <-ctx.Done():
		t.leave(key, l)
		return nil, ctx.Err()
	}
}

// TryLock takes a key's lock if it is free.
func (t *Map[K]) TryLock(key K) (unlock func(), ok bool) {
	l := t.use(key)
	select {
	case l.held <- struct{}{}:
		return func() { t.unlock(key, l) }, true
	default:
		t.leave(key, l)
		return nil, false
	}
}

func (t *Map[K]) use(key K) *lock {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.locks == nil {
		t.locks = make(map[K]*lock)
	}
	l := t.locks[key]
	if l == nil {
		l = &lock{held: make(chan struct{}, 1)}
		t.locks[key] = l
	}
	l.users++
	return l
}

func (t *Map[K]) unlock(key K, l *lock) {
	<-l.held
	t.leave(key, l)
}

func (t *Map[K]) leave(key K, l *lock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.users--; l.users == 0 {
		delete(t.locks, key)
	}
}
