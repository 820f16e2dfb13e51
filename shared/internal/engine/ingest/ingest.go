// Package ingest takes appends, and opens, seals and aborts explicit streams.
//
// An append goes through these steps. The first two run side by side.
//
//  1. The batch is stored as one WAL object, under a fresh name. Nothing references it yet, so a crash
//     from here until step 3 leaves only an orphan, which package gc deletes.
//  2. The writer chooses a stream: the one that the request names, or else the feed's open auto stream,
//     which it usually remembers and otherwise finds or opens. With an idempotency key it also stores
//     an idempotency record, which ties the key to that stream and to an id for the batch. If the key
//     already has one, the writer uses that record's stream and id instead.
//  3. One conditional update attaches the batch to the stream's item. This is the commit point: the
//     append is now durable, and is acknowledged. The conditions are that the stream is open, has room,
//     lacks a batch with this id, and accepts the object's epoch and the settings that the records were
//     checked against. The table orders such updates itself, so producers never make each other retry.
//  4. Whether or not the update succeeded, the writer looks for its batch in the item that comes back,
//     since an earlier try may have attached it. If an auto stream has closed without the batch, the
//     writer moves the idempotency record to the next stream and goes back to step 3.
//
// An idempotency record moves for no other reason, and a closed stream never changes. So all repeats of
// a request meet in the one stream that can hold the batch, and that stream takes it once.
//
// A small batch's WAL object may be an item of the table, which changes none of this. If it is to be sealed at
// once and no auto stream is unfinished, it has no object at all: one transaction makes it a commit.
//
// Several small appends can go through the steps as one shared batch. Every one of their idempotency records then
// names that batch, which is attached only to a stream that they all name. A repeat that finds such a record and
// not the batch closes the stream, and so may move the record. A writer that loses a record gives the batch up,
// and stores each append by itself.
//
// What a writer remembers of a feed may be out of date. Then a condition fails, and it reads the feed
// again. Package seal later turns the stream into a commit.
package ingest

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Sealer takes a closed stream as far as it can go. It returns the stream if that is known, even beside an error.
type Sealer interface {
	Finish(ctx context.Context, feed catalog.Identity, n api.StreamNum) (*catalog.Stream, error)
	// CommitAtOnce returns no stream and no error if it has not made the commit, and never will.
	CommitAtOnce(ctx context.Context, f *catalog.Feed, commit catalog.AtOnce, records []api.Record) (*catalog.Stream, error)
}

// Options tunes a Writer. A zero field takes its default.
type Options struct {
	// AutoAppends is how many appends fill an auto stream. Each is billed by the size of the stream's item.
	AutoAppends int64
	// InlineBytes is the largest explicit stream that a request seals itself, rather than wait for the sealer.
	InlineBytes int64
	// PlainWAL leaves WAL objects uncompressed, for a store that takes bytes faster than they can be compressed.
	PlainWAL bool
	// InTable keeps small WAL objects in the table, and marks a feed at its first small append.
	InTable bool
	// LightStreams makes a marked feed's auto streams light ones: see [catalog.LightStreams].
	LightStreams bool
	// GroupCommit stores concurrent small appends as one, in a process that serves many requests at once.
	GroupCommit bool
	// KeysTogether stores a shared batch's idempotency records in one transaction, where that costs no more.
	KeysTogether bool
	// Appended, if set, is told the bytes of each batch that is stored. A duplicate is not stored.
	Appended func(bytes int64)
}

const (
	autoAppends = 64
	autoBytes   = 64 << 20
	inlineBytes = 32 << 20
	maxKeyBytes = 1024 // of an idempotency key
)

var explicitLimits = catalog.StreamLimits{Appends: api.MaxStreamAppends, Records: api.MaxStreamRecords, Bytes: api.MaxStreamBytes}

// Writer takes appends. It is safe for concurrent use.
type Writer struct {
	catalog      *catalog.Catalog
	scheduler    *tasks.Scheduler
	rand         storage.Rand
	retry        retry.Loop
	views        *view.Store
	blobs        storage.Blobs
	clock        storage.Clock
	sealer       Sealer
	autoLimits   catalog.StreamLimits
	inlineBytes  int64
	plainWAL     bool
	inTable      bool
	lightStreams bool
	keysTogether bool
	groups       *groups // nil without group commit
	appended     func(bytes int64)
	cache        feedCache
	opening      keylock.Map[catalog.FeedID]
}

// New makes a writer.
func New(cat *catalog.Catalog, store *view.Store, ports storage.Ports, sealer Sealer, options Options) *Writer {
	w := &Writer{
		catalog: cat, views: store, blobs: ports.Blobs, clock: ports.Clock, sealer: sealer,
		scheduler: tasks.NewScheduler(cat, ports), rand: ports.Rand, retry: retry.New(ports),
		autoLimits:   catalog.StreamLimits{Appends: cmp.Or(options.AutoAppends, autoAppends), Records: api.MaxStreamRecords, Bytes: autoBytes},
		inlineBytes:  cmp.Or(options.InlineBytes, inlineBytes),
		plainWAL:     options.PlainWAL,
		inTable:      options.InTable,
		lightStreams: options.LightStreams,
		keysTogether: options.KeysTogether,
		appended:     options.Appended,
	}
	if options.GroupCommit {
		w.groups = &groups{forming: map[string]*group{}}
	}
	return w
}

// CheckIdempotencyKey refuses a key that is too long.
func CheckIdempotencyKey(key string) error {
	if len(key) > maxKeyBytes {
		return api.ErrInvalidRequest.Withf("the Idempotency-Key has %d bytes; the limit is %d", len(key), maxKeyBytes)
	}
	return nil
}

func errKeyReused() error {
	return api.ErrIdempotencyConflict.Withf(
		"this Idempotency-Key was used in the last 24 hours for other records or another stream of the feed: use a new key for a new request")
}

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
