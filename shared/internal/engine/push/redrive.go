package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// One scan of a dead-letter feed stops after so many records or bytes, to keep a request short.
const (
	maxScanRecords = 1_000_000
	maxScanBytes   = 256 << 20
)

// Redrive has the dispatcher send again those of a subscription's dead letters that no redrive has covered yet,
// and returns how many they are, apart from those that are superseded. Ref.Allow is asked about the dead-letter feed too.
func (d *Dispatcher) Redrive(ctx context.Context, ref subscription.Ref) (result api.Redrive, err error) {
	err = d.Retry.Do(ctx, func() error {
		stored, err := d.options.Subscriptions.Summary(ctx, ref)
		if err != nil {
			return err
		}
		feed, err := d.deadLetterFeed(ctx, ref, stored)
		if err != nil {
			return err
		}
		var from, end api.Offset
		if stored.Redrive.Feed == feed {
			from = stored.Redrive.End
		}
		var letters []letterState
		end, err = d.scanDeadLetters(ctx, stored, catalog.Redrive{Feed: feed, Next: from, End: math.MaxInt64}, func(r api.Record) bool {
			letters = append(letters, stateOf(&r))
			return true
		})
		if err != nil {
			return err
		}
		if result, err = d.countRedrive(ctx, stored, letters); err != nil {
			return err
		}
		_, err = d.options.Subscriptions.Edit(ctx, ref, nil, func(e *subscription.Editor) error {
			return extendRedrive(e, stored, catalog.Redrive{Feed: feed, Next: from, End: end}, int64(len(letters)))
		})
		if errors.Is(err, errRedriven) {
			return retry.ErrRetry
		}
		return err
	})
	return result, err
}

// errRedriven means that the dead letters must be counted again, since another redrive came first.
var errRedriven = errors.New("the subscription has changed")

// extendRedrive adds a range with so many dead letters, which was worked out from counted.
func extendRedrive(e *subscription.Editor, counted *catalog.Subscription, added catalog.Redrive, letters int64) error {
	if e.Stored.ID != counted.ID || e.Redrive.Feed != counted.Redrive.Feed || e.Redrive.End != counted.Redrive.End {
		return errRedriven
	}
	if e.Redrive.Feed != added.Feed {
		e.Redrive = added
	}
	e.Redrive.End = added.End
	if e.DeadLetters.Feed == added.Feed.Name {
		e.DeadLetters.Records = max(e.DeadLetters.Records-letters, 0)
	}
	return nil
}

// deadLetterFeed finds a push's dead-letter feed, and makes all that has been appended to it readable.
func (d *Dispatcher) deadLetterFeed(ctx context.Context, ref subscription.Ref, stored *catalog.Subscription) (catalog.Identity, error) {
	if stored.Push == nil {
		return catalog.Identity{}, errNoPush(ref.Name)
	}
	name := stored.Push.Settings.DeadLetter
	if name == "" {
		return catalog.Identity{}, api.ErrInvalidRequest.Withf("the push of subscription %q has no dead_letter feed to redrive", ref.Name)
	}
	if ref.Allow != nil && ref.Allow(name) != nil {
		return catalog.Identity{}, api.ErrForbidden.Withf("the token needs the admin scope on the dead-letter feed %q too", name)
	}
	f, err := d.Catalog.Feed(ctx, name)
	if err != nil {
		return catalog.Identity{}, err
	}
	if stored.Redrive.Pending() && stored.Redrive.Feed.Name != name {
		return catalog.Identity{}, api.ErrInvalidRequest.Withf("an earlier redrive, from another feed, has not finished: try again once it has")
	}
	if f.Auto != 0 {
		if _, err := d.options.Sealer.Finish(ctx, f.Identity, f.Auto); err != nil && !errors.Is(err, storage.ErrNotFound) {
			return catalog.Identity{}, err
		}
	}
	return f.Identity, nil
}

// scanDeadLetters yields a subscription's dead letters in a range until yield refuses one, and returns the offset at which to go on.
func (d *Dispatcher) scanDeadLetters(ctx context.Context, s *catalog.Subscription, span catalog.Redrive, yield func(api.Record) bool) (
	api.Offset, error,
) {
	next, records, size := span.Next, 0, int64(0)
	err := d.Store.ReadByID(ctx, span.Feed, func(v *view.View) error {
		// If maintenance overtakes the scan, it goes on from where it was.
		scan := view.Scan{Lo: max(next, v.Floor.Trimmed.Offset), Hi: min(span.End, v.Head.Offset), Records: api.DefaultPageRecords}
		stopped := false
		err := v.Scan(ctx, scan, func(r *api.Record, _ *record.Commit) bool {
			records, size = records+1, size+record.Bytes(r)
			stopped = records > maxScanRecords || size > maxScanBytes
			if original, ok := restore(*r, s); ok && !stopped {
				stopped = !yield(original)
			}
			if !stopped {
				next = r.Offset + 1
			}
			return !stopped
		})
		if err == nil && !stopped {
			next = max(next, scan.Hi)
		}
		return err
	})
	return next, err
}

// restore returns what a dead letter holds of its record, if it is one of the subscription's.
func restore(letter api.Record, s *catalog.Subscription) (api.Record, bool) {
	offset, err := strconv.ParseUint(letter.Headers[api.HeaderOffset], 10, 62)
	if err != nil || !s.Owns(&letter) {
		return api.Record{}, false
	}
	original := api.Record{
		Offset: api.Offset(offset), Key: letter.Key, Version: letter.Version, HasVersion: letter.HasVersion,
		Form: letter.Form, Value: letter.Value, Fingerprint: letter.Fingerprint, Headers: maps.Clone(letter.Headers),
	}
	for _, added := range []string{
		api.HeaderFeed, api.HeaderFeedID, api.HeaderSubscription, api.HeaderSubscriptionID, api.HeaderOffset, api.HeaderError,
	} {
		delete(original.Headers, added)
	}
	return original, true
}

// readDeadLetters reads a page of a redrive.
func (d *Dispatcher) readDeadLetters(ctx context.Context, e *subscription.Editor, batch catalog.PushBatch) (page, error) {
	span := e.Redrive
	span.End = min(span.End, batch.To)
	next := page{redrive: e.Redrive, identity: fmt.Sprint("redrive ", span.Feed.ID, " ", span.Next)}
	budget := wire.NewPageBudget(batch.Limit, api.MaxPushBytes, 0)
	var err error
	next.redrive.Next, err = d.scanDeadLetters(ctx, e.Stored, span, func(r api.Record) bool {
		fits := budget.Take(wire.JSONSize(&r))
		if fits {
			next.records = append(next.records, r)
		}
		return fits
	})
	if errors.Is(err, api.ErrFeedNotFound) {
		next.redrive.Next = e.Redrive.End // The dead letters have been deleted.
		return page{redrive: next.redrive}, nil
	}
	if err == nil { // A key may have got a newer record since the redrive was asked for.
		next.records, err = withoutSuperseded(ctx, e.View, e.Push.Settings.Mode, next.records)
	}
	for i := 0; i < len(next.records) && err == nil; i++ {
		err = replaceByOriginal(ctx, e.View, &next.records[i])
	}
	return next, err
}

// replaceByOriginal gives a restored record its commit, stream, seq and time, if its feed still has it.
func replaceByOriginal(ctx context.Context, v *view.View, restored *api.Record) error {
	if restored.Offset < v.Floor.Trimmed.Offset || restored.Offset >= v.Head.Offset {
		return nil
	}
	return v.Records(ctx, []api.Offset{restored.Offset}, func(r *api.Record, _ *record.Commit) bool {
		if r.Key == restored.Key && bytes.Equal(r.Value, restored.Value) {
			*restored = *r
		}
		return false
	})
}
