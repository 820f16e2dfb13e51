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

// autoStream returns an auto stream, numbered above closed, that is probably open. It opens one if need be.
func (a *appendAttempt) autoStream(ctx context.Context, closed api.StreamNum) (api.StreamNum, error) {
	if n := a.knownAuto(closed); n != 0 {
		return n, nil
	}
	unlock, err := a.opening.Lock(ctx, a.feed.ID)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if n := a.knownAuto(closed); n != 0 {
		return n, nil
	}
	var s *catalog.Stream
	err = a.retry.Do(ctx, func() error {
		s, err = a.findOrOpen(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	now, until := a.clock.Now(), s.Deadline.Time()
	if now.Sub(until) > overdue {
		a.scheduler.Enqueue(ctx, s.Task())
		until = now.Add(overdue)
	}
	a.cache.change(a.Feed, func(k *cachedFeed) {
		if k.feed != nil && k.feed.ID == a.feed.ID {
			k.auto, k.autoUntil = s.Number, until
		}
	})
	return s.Number, nil
}

func (a *appendAttempt) knownAuto(closed api.StreamNum) api.StreamNum {
	if k := a.cache.get(a.Feed); k.auto > closed && k.feed.ID == a.feed.ID && !a.clock.Now().After(k.autoUntil) {
		return k.auto
	}
	return 0
}

func (w *Writer) forgetAuto(feed catalog.Identity, n api.StreamNum) {
	w.cache.change(feed.Name, func(k *cachedFeed) {
		if k.auto == n && k.feed.ID == feed.ID {
			k.auto = 0
		}
	})
}

func (a *appendAttempt) findOrOpen(ctx context.Context) (*catalog.Stream, error) {
	f, err := a.freshFeed(ctx, a.Feed)
	if err != nil {
		return nil, err
	}
	if f.ID != a.feed.ID {
		return nil, ErrStale
	}
	if !f.AutoStreamsSealed() {
		s, err := a.catalog.Stream(ctx, f.Identity, f.Auto)
		if err == nil && s.State == api.StreamOpen && int64(len(s.Batches)) >= a.autoLimits.Appends {
			s, err = a.catalog.CloseAuto(ctx, f.Identity, f.Auto)
		}
		if err == nil && s.State == api.StreamOpen {
			return s, nil
		} else if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	a.callSealer(ctx)
	a.opened, err = a.catalog.OpenStream(ctx, f, a.autoOpening(f, a.clock.Now()), nil)
	s := a.opened
	if errors.Is(err, catalog.ErrConditionFailed) {
		// Unless it was this writer's own first try, whoever won calls the sealer.
		if won, err := a.catalog.Stream(ctx, f.Identity, s.Number); err != nil || won.Nonce != s.Nonce {
			a.opened = nil
		}
	}
	return s, err
}

func (w *Writer) autoOpening(f *catalog.Feed, now time.Time) catalog.Opening {
	return catalog.Opening{
		Auto: true, Light: w.lightStreams && f.Marked, Nonce: catalog.NewID(w.rand), Opened: record.MicrosOf(now),
		Deadline: record.MicrosOf(now.Add(time.Duration(f.Settings.SealAfterMS) * time.Millisecond)),
	}
}
