// Package erase removes every record of some keys from a feed, and from all that are related to it by forks.
//
// An erased record leaves a placeholder that no read returns, so every other record keeps its offset.
//
// One transaction stores the erasure with its keys, its task and its entry in the [ledger], and closes the family to
// new members. That is the commit point: from there the janitor finishes the work, whatever becomes of the request.
// It goes in phases, each of which is done in every feed before the next starts:
//
//  1. Pause maintenance and merges, which could copy the records, release any snapshots, and count the records.
//  2. Seal the plain appends, and rewrite the batches of the streams that stay open. Then fix the head as the cut:
//     every record that was acknowledged before the request is now either erased or before it.
//  3. Unless the keys go too, commit a tombstone for each key that the feed has, or may have had.
//  4. Drop the merged runs and rewrite the packs that hold such records, and let maintenance go on.
//
// Then it opens the family again, and has the dead letters of those records taken out of other families, by an
// erasure in each. So two families that have each other's letters never wait for one another. Last, it has each feed's
// Iceberg table written again without the records.
//
// The erasure's item counts the steps. A step can be repeated, and all its writes are conditional on that item, so a
// worker that has stalled cannot touch a record that was written later. The transaction that marks the erasure as done
// deletes its keys, and stores a task that, after the grace period, deletes every copy which nothing references.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/gc"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/engine/seal"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/keylock"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Options connects an Eraser to the other parts of an engine.
type Options struct {
	Sealer        *seal.Sealer
	Writer        *ingest.Writer
	Compactor     *compact.Compactor
	Collector     *gc.Collector
	Subscriptions *subscription.Manager
	Iceberg       *iceberg.Tables

	Grace time.Duration // how long a replaced object is kept for readers
	// WipeTable, if set, overwrites the space in which the table still has the bytes of deleted items.
	WipeTable func(context.Context) error
}

// Eraser runs erasures. It is safe for concurrent use.
type Eraser struct {
	core.Services
	Options
	locks keylock.Map[catalog.FeedID] // by family
}

// New makes an eraser.
func New(services core.Services, options Options) *Eraser {
	return &Eraser{Services: services, Options: options}
}

// Request is a request to erase, and who made it.
type Request struct {
	api.EraseRequest
	Feed  string
	Token string            // its name
	Allow func(string) bool // reports whether the token has admin on a feed
}

// Erase begins an erasure, and works on it for as long as a request may take.
func (x *Eraser) Erase(ctx context.Context, request Request) (api.Erasure, error) {
	keys, err := checkedKeys(request.EraseRequest)
	if err != nil {
		return api.Erasure{}, err
	}
	f, err := x.Catalog.Feed(ctx, request.Feed)
	if err != nil {
		return api.Erasure{}, err
	}
	if err := x.Store.View(f).RequireKeyed("an erasure"); err != nil {
		return api.Erasure{}, err
	}
	if keys, err = withStoredSpellings(ctx, x.Store.View(f), keys); err != nil {
		return api.Erasure{}, err
	}
	now := record.MicrosOf(x.Clock.Now())
	e := &catalog.Erasure{
		Family: f.Family, Heritage: f.Ledger().Heritage, Keys: len(keys), KeyToo: request.KeyToo, Allow: request.EraseRequest.Allow,
		Token: request.Token, Requested: now,
	}
	if request.DryRun {
		return x.dryRun(ctx, e, f.Identity, keys, request.Allow)
	}
	inline, cancel := storage.InlineTimeout(ctx)
	defer cancel()
	e.ID = fmt.Sprintf("%013x%.8s", now, catalog.NewID(x.Rand))
	if err := x.Retry.Do(ctx, func() error { return x.begin(ctx, inline, e, f.Identity, keys, request.Allow) }); err != nil {
		return api.Erasure{}, err
	}
	if err := x.finish(inline, e.Family, e.ID); err != nil {
		telemetry.Ignore(ctx, telemetry.InlineErasure, err)
		x.Scheduler.Enqueue(ctx, e.Task())
	}
	if latest, err := x.Catalog.Erasure(ctx, e.Family, e.ID); err == nil {
		e = latest
	}
	return describe(e, request.Allow), nil
}

// checkedKeys returns the keys in order, each once.
func checkedKeys(request api.EraseRequest) ([]string, error) {
	switch {
	case len(request.Keys) == 0:
		return nil, api.ErrInvalidRequest.Withf(`say which keys to erase, as in {"keys": ["customer-17"]}`)
	case request.Allow && (request.KeyToo || request.DryRun):
		return nil, api.ErrInvalidRequest.Withf("allow erases nothing, so it takes neither key_too nor dry_run")
	}
	if err := ledger.CheckKeys(request.Keys); err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(request.Keys))), nil
}

// withStoredSpellings adds each key as the feed's schema spells it. The given spelling stays, since older records may have that.
func withStoredSpellings(ctx context.Context, v *view.View, keys []string) ([]string, error) {
	schema, err := v.Schema(ctx)
	if schema == nil {
		return keys, err
	}
	checker := schema.NewFixedChecker()
	for _, key := range slices.Clone(keys) {
		tombstone := api.Record{Key: key, Form: api.Tombstone}
		if checker.Record(&tombstone) == nil {
			keys = append(keys, tombstone.Key)
		}
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	return keys, ledger.CheckKeys(keys)
}

// begin tries to store the erasure. A family has one at a time, so it first helps an earlier one to finish.
func (x *Eraser) begin(
	ctx, inline context.Context, e *catalog.Erasure, feed catalog.Identity, keys []string, allow func(string) bool,
) error {
	if _, err := x.Catalog.Erasure(ctx, e.Family, e.ID); !errors.Is(err, api.ErrErasureNotFound) {
		return err // If there is none, the first try won.
	}
	family, err := x.readFamily(ctx, feed, allow)
	if err != nil {
		return err
	}
	if family.Erasure != "" {
		if err := x.finish(inline, e.Family, family.Erasure); err != nil {
			return catalog.ErrErasing()
		}
		return retry.ErrRetry
	}
	// A fork that is being made could appear with the records, under a name that the token has not been checked for.
	for _, id := range family.forking {
		if err := x.Catalog.CancelFork(ctx, id); err != nil {
			return err
		}
	}
	if len(family.forking) > 0 {
		return retry.ErrRetry
	}
	e.Feeds = family.feeds
	e.Others = slices.DeleteFunc(slices.Clone(family.Members), e.Covers)
	return x.commit(ctx, e, family, keys)
}

func (x *Eraser) dryRun(
	ctx context.Context, e *catalog.Erasure, feed catalog.Identity, keys []string, allow func(string) bool,
) (api.Erasure, error) {
	family, err := x.readFamily(ctx, feed, allow)
	if err != nil {
		return api.Erasure{}, err
	}
	e.Feeds = family.feeds
	for _, member := range e.Feeds {
		n, err := x.count(ctx, e, member, keySet(keys))
		if err != nil {
			return api.Erasure{}, err
		}
		e.Records += n
	}
	sources, families, err := x.letterFamilies(ctx, e)
	if err != nil {
		return api.Erasure{}, err
	}
	for _, family := range families {
		n, err := x.countLetters(ctx, x.forLetters(e, sources, family), family.member, keys)
		if err != nil {
			return api.Erasure{}, err
		}
		e.DeadLetters += n
	}
	if e.Outputs, err = x.findOutputs(ctx, e); err != nil {
		return api.Erasure{}, err
	}
	out := describe(e, allow)
	out.State = api.ErasureDryRun
	return out, nil
}
