package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// cachedFeed is what a process remembers of a feed, so that a warm append reads nothing. It may be
// stale: the conditions on attaching find that out.
type cachedFeed struct {
	feed      *catalog.Feed
	read      time.Time
	auto      api.StreamNum // open, as far as is known, until autoUntil
	autoUntil time.Time
}

// cacheLife is far shorter than a deleted feed's last purge, which therefore finds whatever a stale writer put.
const (
	cacheLife  = 10 * time.Minute
	cacheFeeds = 10_000
)

type feedCache struct {
	mu    sync.Mutex
	feeds map[string]cachedFeed
}

func (m *feedCache) get(name string) cachedFeed {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.feeds[name]
}

func (m *feedCache) change(name string, change func(*cachedFeed)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.feeds == nil || len(m.feeds) > cacheFeeds {
		m.feeds = map[string]cachedFeed{}
	}
	k := m.feeds[name]
	change(&k)
	m.feeds[name] = k
}

// feed returns a feed, from memory if it can.
func (w *Writer) feed(ctx context.Context, name string) (*catalog.Feed, error) {
	if k := w.cache.get(name); k.feed != nil && w.clock.Now().Sub(k.read) < cacheLife {
		return k.feed, nil
	}
	return w.freshFeed(ctx, name)
}

func (w *Writer) freshFeed(ctx context.Context, name string) (*catalog.Feed, error) {
	now := w.clock.Now()
	f, err := w.catalog.Feed(ctx, name)
	w.cache.change(name, func(k *cachedFeed) {
		if f == nil || k.feed == nil || k.feed.ID != f.ID {
			*k = cachedFeed{}
		}
		k.feed, k.read = f, now
	})
	return f, err
}
