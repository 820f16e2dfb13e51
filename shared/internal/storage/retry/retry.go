// Package retry repeats work that has lost a race with another writer.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// ErrRetry asks [Loop.Do] for another try.
var ErrRetry = errors.New("try again")

// maxTries bounds every loop that races other writers.
const maxTries = 64

// Loop repeats work, with a random pause that grows from try to try.
type Loop struct {
	clock storage.Clock
	rand  storage.Rand
}

// New returns a loop that uses a backend's time and randomness.
func New(ports storage.Ports) Loop { return Loop{clock: ports.Clock, rand: ports.Rand} }

// Do calls try until it returns something other than [ErrRetry].
func (l Loop) Do(ctx context.Context, try func() error) error { return l.while(ctx, ErrRetry, try) }

func (l Loop) while(ctx context.Context, again error, try func() error) error {
	for tries := range maxTries {
		if err := try(); !errors.Is(err, again) {
			return err
		}
		if tries == 0 {
			continue
		}
		longest := time.Millisecond << min(tries, 7)
		if err := l.clock.Sleep(ctx, time.Duration(l.rand.Uint64()%uint64(longest))); err != nil {
			return err
		}
	}
	return api.ErrUnavailable.Withf("too many requests are changing the same thing at once: try again")
}

// Table returns a backend's table, with every write repeated for as long as it fails with [storage.ErrConflict].
func Table(ports storage.Ports) storage.Table { return table{Table: ports.Table, loop: New(ports)} }

type table struct {
	storage.Table
	loop Loop
}

func (t table) Write(ctx context.Context, w storage.Write) (item storage.Item, err error) {
	err = t.loop.while(ctx, storage.ErrConflict, func() error {
		item, err = t.Table.Write(ctx, w)
		return err
	})
	return item, err
}

func (t table) Transact(ctx context.Context, writes []storage.Write) error {
	return t.loop.while(ctx, storage.ErrConflict, func() error { return t.Table.Transact(ctx, writes) })
}
