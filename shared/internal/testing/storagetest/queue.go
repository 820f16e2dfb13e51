package storagetest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// RunQueue checks empty queues.
func RunQueue(t *testing.T, queue storage.Queue) {
	t.Run("jobs", func(t *testing.T) { queueJobs(t, queue) })
	t.Run("delay", func(t *testing.T) { queueDelay(t, queue) })
	t.Run("wake-ups", func(t *testing.T) { queueWakeUps(t, queue) })
	t.Run("bad calls", func(t *testing.T) { queueRefusals(t, queue) })
}

// receive waits for at least n messages, and gives them sorted.
func receive(t *testing.T, queue storage.Queue, from storage.Address, n int) (bodies []string) {
	t.Helper()
	for len(bodies) < n {
		more, err := queue.Receive(t.Context(), from, storage.MaxReceiveWait)
		must(t, err)
		if len(more) == 0 {
			t.Fatalf("received %q, want %d messages", bodies, n)
		}
		bodies = append(bodies, more...)
	}
	slices.Sort(bodies)
	return bodies
}

func queueJobs(t *testing.T, queue storage.Queue) {
	bodies := numbered(`{"é":<&>} `, 12)
	for _, body := range bodies {
		must(t, queue.Send(t.Context(), storage.SealJobs, body, 0))
	}
	must(t, queue.Send(t.Context(), storage.UpkeepJobs, "upkeep", 0))
	wantEqual(t, "seal jobs", receive(t, queue, storage.SealJobs, len(bodies)), bodies)
	wantEqual(t, "upkeep jobs", receive(t, queue, storage.UpkeepJobs, 1), []string{"upkeep"})
	left, err := queue.Receive(t.Context(), storage.SealJobs, 0)
	must(t, err)
	wantEqual(t, "left over", left, nil)
}

func queueDelay(t *testing.T, queue storage.Queue) {
	const delay = 200 * time.Millisecond
	must(t, queue.Send(t.Context(), storage.SealJobs, "late", storage.MaxDelay))
	sent := time.Now()
	must(t, queue.Send(t.Context(), storage.SealJobs, "soon", delay))
	wantEqual(t, "messages", receive(t, queue, storage.SealJobs, 1), []string{"soon"})
	if took := time.Since(sent); took < delay {
		t.Errorf("a message delayed by %s came after %s", delay, took)
	}
}

func queueWakeUps(t *testing.T, queue storage.Queue) {
	ctx := t.Context()
	address, err := queue.Create(ctx, "w1")
	must(t, err)
	must(t, queue.Send(ctx, address, "kept", 0))
	again, err := queue.Create(ctx, "w1")
	must(t, err)
	wantEqual(t, "address", again, address)
	wantEqual(t, "messages", receive(t, queue, address, 1), []string{"kept"})

	var woken []string
	must(t, errors.Join(race(2, func(i int) (err error) {
		if i == 0 {
			return queue.Send(ctx, address, "wake", 0)
		}
		woken, err = queue.Receive(ctx, address, storage.MaxReceiveWait)
		return err
	})...))
	wantEqual(t, "messages", woken, []string{"wake"})

	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	_, err = queue.Receive(brief, storage.UpkeepJobs, storage.MaxReceiveWait)
	wantError(t, "receive past its context", err, context.DeadlineExceeded)

	must(t, queue.Delete(ctx, "w1"))
	must(t, queue.Delete(ctx, "w1"))
	wantError(t, "send to a deleted queue", queue.Send(ctx, address, "x", 0), storage.ErrNotFound)
	_, err = queue.Receive(ctx, address, 0)
	wantError(t, "receive from a deleted queue", err, storage.ErrNotFound)
}

func queueRefusals(t *testing.T, queue storage.Queue) {
	ctx := t.Context()
	wantError(t, "empty body", queue.Send(ctx, storage.SealJobs, "", 0), storage.ErrLimit)
	wantError(t, "control character", queue.Send(ctx, storage.SealJobs, "a\x00", 0), storage.ErrLimit)
	wantError(t, "long delay", queue.Send(ctx, storage.SealJobs, "a", storage.MaxDelay+1), storage.ErrLimit)
	for _, name := range []string{"", "a-b", "aBc", "012345678901234567890123456789012"} {
		_, err := queue.Create(ctx, name)
		wantError(t, "create "+name, err, storage.ErrLimit)
		wantError(t, "delete "+name, queue.Delete(ctx, name), storage.ErrLimit)
	}
}
