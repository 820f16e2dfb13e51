package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// overdue is how long past its time an open auto stream may be before its message counts as lost.
const overdue = 2 * time.Second

// autoStream returns an auto stream that is probably open, and that has not closed without the batch. It opens one if need be.
func (b *walBatch) autoStream(ctx context.Context) (api.StreamNum, error) {
	w := b.writer
	if n := b.knownAuto(); n != 0 {
		return n, nil
	}
	unlock, err := w.opening.Lock(ctx, b.feed.ID)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if n := b.knownAuto(); n != 0 {
		return n, nil
	}
	var s *catalog.Stream
	err = w.retry.Do(ctx, func() error {
		s, err = b.findOrOpen(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	now, until := w.clock.Now(), s.Deadline.Time()
	if now.Sub(until) > overdue {
		w.scheduler.Enqueue(ctx, s.Task())
		until = now.Add(overdue)
	}
	w.cache.change(b.feed.Name, func(k *cachedFeed) {
		if k.feed != nil && k.feed.ID == b.feed.ID {
			k.auto, k.autoUntil = s.Number, until
		}
	})
	return s.Number, nil
}

func (b *walBatch) knownAuto() api.StreamNum {
	k := b.writer.cache.get(b.feed.Name)
	if k.auto > b.closed && k.feed.ID == b.feed.ID && !b.writer.clock.Now().After(k.autoUntil) {
		return k.auto
	}
	return 0
}

func (w *Writer) forgetAuto(feed catalog.Identity, n api.StreamNum) {
	w.cache.change(feed.Name, func(k *cachedFeed) {
		if k.auto == n && k.feed != nil && k.feed.ID == feed.ID {
			k.auto = 0
		}
	})
}

// filled reports whether an auto stream has just as many appends as it may.
func (w *Writer) filled(s *catalog.Stream) bool {
	return int64(len(s.Batches)) == w.options.AutoAppends
}

func (b *walBatch) findOrOpen(ctx context.Context) (*catalog.Stream, error) {
	w := b.writer
	f, err := w.freshFeed(ctx, b.feed.Name)
	if err != nil {
		return nil, err
	}
	if f.ID != b.feed.ID {
		return nil, ErrStale
	}
	if !f.AutoStreamsSealed() {
		s, err := w.catalog.Stream(ctx, f.Identity, f.Auto)
		if err == nil && s.State == api.StreamOpen && int64(len(s.Batches)) >= w.options.AutoAppends {
			s, err = w.catalog.CloseAuto(ctx, f.Identity, f.Auto)
		}
		if err == nil && s.State == api.StreamOpen {
			return s, nil
		} else if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	b.callSealer(ctx)
	s, err := w.catalog.OpenStream(ctx, f, w.autoOpening(f), nil)
	b.opened = s
	if errors.Is(err, catalog.ErrConditionFailed) {
		// Unless it was this writer's own first try, whoever won calls the sealer.
		if won, err := w.catalog.Stream(ctx, f.Identity, s.Number); err != nil || won.Nonce != s.Nonce {
			b.opened = nil
		}
	}
	return s, err
}

func (w *Writer) autoOpening(f *catalog.Feed) catalog.Opening {
	now := w.clock.Now()
	return catalog.Opening{
		Auto: true, Light: w.options.LightStreams, Nonce: catalog.NewID(w.rand), Opened: record.MicrosOf(now),
		Deadline: record.MicrosOf(now.Add(time.Duration(f.Settings.SealAfterMS) * time.Millisecond)),
	}
}

// callSealer has the auto stream that was opened for the batch, if any, sealed in its time.
func (b *walBatch) callSealer(ctx context.Context) {
	if b.opened != nil {
		b.writer.scheduler.Enqueue(ctx, b.opened.Task())
	}
}
