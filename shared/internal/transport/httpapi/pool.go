package httpapi

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

const (
	// A client is stalled if it takes longer than stallTimeout to send or receive transferStep bytes.
	transferStep = 64 << 10
	stallTimeout = 500 * time.Millisecond
	stallCheck   = 50 * time.Millisecond // how often a waiting request looks for stalled clients

	smallShare = 512 << 10 // a request that needs no more than this is small
)

// pool hands out a fixed amount of memory. Three rules keep a crowd from blocking other requests:
//
//   - A sixteenth of the pool is only for small requests, which pass the queue if they fit.
//   - The queue serves in turn its oldest request, and the newest for the path that the fewest wait for.
//     So none starves, and a request does not wait for a whole burst that is aimed at another feed or came before it.
//   - While a request waits, stalled clients that hold memory are cut off.
type pool struct {
	size    int64
	maxWait time.Duration

	mu           sync.Mutex
	used         int64
	queue        []*waiter
	oldestIsNext bool
	transfers    map[*share]transfer
}

// waiter is a share that waits to grow to a size.
type waiter struct {
	share   *share
	size    int64
	granted chan struct{}
}

// transfer is a step of reading from a client, or of writing to one.
type transfer struct {
	started   time.Time
	interrupt func()
}

func newPool(size int64, maxWait time.Duration) *pool {
	return &pool{size: size, maxWait: maxWait, transfers: map[*share]transfer{}}
}

// largeLimit is how much of the pool may be in use after a large request is granted.
func (p *pool) largeLimit() int64 { return p.size - p.size/16 }

// share is what one request holds of a pool. With no pool it has no bound.
type share struct {
	pool  *pool
	path  string // of the request
	bytes int64
}

func errBusy() error {
	return api.ErrThrottled.Withf("the server is busy with other requests, and did nothing for this one: try again shortly")
}

// grow raises the share to size, for a request that will need at most final. If that means waiting,
// it waits for final, so that no request waits twice.
func (s *share) grow(ctx context.Context, size, final int64) error {
	p := s.pool
	if p == nil || min(size, p.largeLimit()) <= s.bytes {
		return nil
	}
	size, final = min(size, p.largeLimit()), min(final, p.largeLimit())

	p.mu.Lock()
	after := p.used + size - s.bytes
	if (final <= smallShare && after <= p.size) || (len(p.queue) == 0 && after <= p.largeLimit()) {
		p.used, s.bytes = after, size
		p.mu.Unlock()
		return nil
	}
	w := &waiter{share: s, size: final, granted: make(chan struct{})}
	p.queue = append(p.queue, w)
	p.grant()
	p.mu.Unlock()
	return p.wait(ctx, w)
}

func (p *pool) wait(ctx context.Context, w *waiter) error {
	ctx, cancel := context.WithTimeout(ctx, p.maxWait)
	defer cancel()
	ticker := time.NewTicker(stallCheck)
	defer ticker.Stop()
	for ctx.Err() == nil {
		p.cutOffStalled()
		select {
		case <-w.granted:
			return nil
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.queue, w)
	if i < 0 {
		return nil // It was granted at the last moment.
	}
	p.queue = slices.Delete(p.queue, i, i+1)
	p.grant()
	return errBusy()
}

// grant serves the queue for as long as its next request fits. The caller holds p.mu.
func (p *pool) grant() {
	for len(p.queue) > 0 {
		i := p.next()
		w := p.queue[i]
		after := p.used + w.size - w.share.bytes
		if after > p.largeLimit() && !p.deadlocked() {
			return
		}
		p.used, w.share.bytes = after, w.size
		p.queue = slices.Delete(p.queue, i, i+1)
		p.oldestIsNext = !p.oldestIsNext
		close(w.granted)
	}
}

// next returns the index in the queue of the request whose turn it is.
func (p *pool) next() int {
	if p.oldestIsNext {
		return 0
	}
	waiting := map[string]int{}
	for _, w := range p.queue {
		waiting[w.share.path]++
	}
	best := 0
	for i, w := range p.queue {
		if waiting[w.share.path] <= waiting[p.queue[best].share.path] {
			best = i
		}
	}
	return best
}

// deadlocked reports whether all the memory in use belongs to half-read uploads that wait for more.
// One of them may then go over the limit, since no other will free any.
func (p *pool) deadlocked() bool {
	var held int64
	for _, w := range p.queue {
		held += w.share.bytes
	}
	return held == p.used
}

// shrink lowers the share to size, if it is larger.
func (s *share) shrink(size int64) {
	if size >= s.bytes {
		return
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.pool.used -= s.bytes - size
	s.bytes = size
	s.pool.grant()
}

// transfer runs a step that waits for the client, and reports whether it was cut off. That happens if
// the client stalls while the share's memory is needed: interrupt must then make the step return.
func (s *share) transfer(step, interrupt func()) (cutOff bool) {
	if s.bytes == 0 {
		step()
		return false
	}
	p := s.pool
	p.mu.Lock()
	p.transfers[s] = transfer{started: time.Now(), interrupt: interrupt}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		_, running := p.transfers[s]
		delete(p.transfers, s)
		cutOff = !running
	}()
	step()
	return false
}

func (p *pool) cutOffStalled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for s, t := range p.transfers {
		if now.Sub(t.started) >= stallTimeout {
			t.interrupt()
			delete(p.transfers, s)
		}
	}
}
