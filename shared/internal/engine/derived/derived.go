// Package derived notes which feeds have been written from which, so that an erasure can remove its dead letters
// and name its outputs.
//
// A note is stored before the records that it tells of. So none is missing, though a write that then fails leaves one over.
package derived

import (
	"context"
	"slices"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

const (
	// mostSources bounds the writes that one batch can cause. A real one has letters of a single feed.
	mostSources = 100
	mostKnown   = 10_000
)

// Tracker stores notes. No note is ever deleted, so a process stores each once. It is safe for concurrent use.
type Tracker struct {
	catalog *catalog.Catalog
	store   *view.Store

	mu    sync.Mutex
	known map[link]bool
}

// link is a note that has been stored. Its source has an id for an output, and only a name for dead letters.
type link struct {
	source catalog.Identity
	target catalog.FeedID
}

// New makes a tracker.
func New(cat *catalog.Catalog, store *view.Store) *Tracker {
	return &Tracker{catalog: cat, store: store, known: map[link]bool{}}
}

// Sources is the names of the feeds that some dead letters came from.
type Sources map[string]bool

// Add notes a record's source, if it is a dead letter.
func (s Sources) Add(r *api.Record) {
	if name := r.Headers[api.HeaderFeed]; name != "" && len(s) < mostSources && api.CheckName("feed", name) == nil {
		s[name] = true
	}
}

// Output notes an append of a transaction that moves a subscription of source, unless that has only its dead letters.
func (t *Tracker) Output(ctx context.Context, source, target catalog.Identity, records []api.Record) error {
	if !slices.ContainsFunc(records, func(r api.Record) bool { return r.Headers[api.HeaderFeed] != source.Name }) {
		return nil
	}
	return t.once(link{source, target.ID}, func() error {
		from, err := t.catalog.FeedByID(ctx, source)
		if err != nil {
			return err
		}
		to, err := t.catalog.FeedByID(ctx, target)
		if err != nil {
			return err
		}
		return t.catalog.AddOutput(ctx, from.Ledger().Heritage, catalog.Derived{Name: to.Name, Ledger: to.Ledger()})
	})
}

// Letters notes that a feed is to have dead letters from some others.
func (t *Tracker) Letters(ctx context.Context, sources Sources, target *catalog.Feed) error {
	for name := range sources {
		err := t.once(link{catalog.Identity{Name: name}, target.ID}, func() error {
			return t.catalog.AddLetterFeed(ctx, name, catalog.Derived{Name: target.Name, Ledger: target.Ledger()})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) once(l link, store func() error) error {
	t.mu.Lock()
	known := t.known[l]
	t.mu.Unlock()
	if known {
		return nil
	}
	if err := store(); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.known) >= mostKnown {
		clear(t.known)
	}
	t.known[l] = true
	return nil
}
