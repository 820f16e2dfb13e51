package ingest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

const maxKeyBytes = 1024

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

// requestDigest is what tells a repeat from another use of its idempotency key.
func requestDigest(stream api.StreamNum, encoded wal.Batch) string {
	digest := encoded.Digest()
	return fmt.Sprintf("%d %s", stream, base64.RawURLEncoding.EncodeToString(digest[:18]))
}

// tie is the change that ties a member's idempotency key to the batch in a stream, in place of the record that it knows.
func (b *walBatch) tie(m *member, stream api.StreamNum) catalog.IdempotencyChange {
	if m.request == "" {
		encoded := b.encoded
		if b.shared() {
			encoded = wal.NewBatch(0, m.Records)
		}
		m.request = requestDigest(m.Stream, encoded)
	}
	next := catalog.NewIdempotencyRecord(stream, b.ref.ID, m.request, b.writer.clock.Now())
	if b.shared() {
		next.Shared, next.Skip = true, m.skip
	}
	return catalog.IdempotencyChange{Key: m.Key, Old: m.remembered, New: next}
}

func (b *walBatch) keyed() []*member {
	return slices.DeleteFunc(slices.Clone(b.members), func(m *member) bool { return m.Key == "" })
}

// ties returns the change that ties each keyed member to the target.
func (b *walBatch) ties() (changes []catalog.IdempotencyChange) {
	for _, m := range b.keyed() {
		changes = append(changes, b.tie(m, b.target))
	}
	return changes
}

// tieOne ties the key of a batch's only member to the target. If a repeat has tied it first, the batch
// takes that one's stream and id instead.
func (b *walBatch) tieOne(ctx context.Context, m *member) error {
	w := b.writer
	if m.remembered.Shared {
		b.ref.ID = b.ownID // The shared batch's other members must not take this batch for theirs.
	}
	err := w.retry.Do(ctx, func() (err error) {
		change := b.tie(m, b.target)
		m.remembered, err = w.catalog.SetIdempotencyRecord(ctx, b.feed.ID, change)
		if err == nil && m.remembered != change.New && m.remembered.Expired(w.clock.Now()) {
			return retry.ErrRetry
		}
		return err
	})
	if err != nil {
		return err
	}
	if m.remembered.Request != m.request {
		return errKeyReused()
	}
	b.target, b.ref.ID, m.skip = m.remembered.Stream, m.remembered.Batch, m.remembered.Skip
	return nil
}

// tieAll ties every key of a shared batch to the target. Unless it gets them all it gives the batch up, which is safe
// whatever has become of the writes. Each member is then stored by itself.
func (b *walBatch) tieAll(ctx context.Context) error {
	w := b.writer
	keyed, changes := b.keyed(), b.ties()
	if w.options.CheapTransactions {
		if w.catalog.SetIdempotencyRecords(ctx, b.feed.ID, changes) != nil {
			return errUnstored
		}
		for i, m := range keyed {
			m.remembered = changes[i].New
		}
		return nil
	}
	group := workgroup.New()
	for i, m := range keyed {
		group.Go(func() error {
			stored, err := w.catalog.SetIdempotencyRecord(ctx, b.feed.ID, changes[i])
			if err != nil || stored != changes[i].New {
				return errUnstored
			}
			m.remembered = stored
			return nil
		})
	}
	return group.Wait()
}

// repeatsShared reports whether the batch repeats one member of a shared batch, and has that batch's id. With only
// some of the records it must not be attached. It closes the stream instead, which decides whether that batch is there.
func (b *walBatch) repeatsShared() bool { return !b.shared() && b.members[0].remembered.Shared }

// releaseKeys lets the members of a shared batch move their keys at once, if the error says that it will never be
// attached. Nobody else can attach a batch with its id, so they need not wait for the stream to close.
func (b *walBatch) releaseKeys(err error) {
	if b.shared() && (errors.Is(err, errUnstored) || errors.Is(err, ErrStale)) {
		for _, m := range b.members {
			m.abandoned = m.remembered
		}
	}
}
