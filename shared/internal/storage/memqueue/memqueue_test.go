package memqueue

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

func TestAParkedReceiveWakesExactlyOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := New(storage.SystemClock{}), time.Now()
		go func() {
			for _, delay := range []time.Duration{time.Second, 7 * time.Millisecond} {
				time.Sleep(time.Millisecond)
				if err := q.Send(t.Context(), storage.SealJobs, delay.String(), delay); err != nil {
					t.Error(err)
				}
			}
		}()
		for _, want := range []struct {
			bodies []string
			at     time.Duration
		}{{[]string{"7ms"}, 9 * time.Millisecond}, {[]string{"1s"}, 1001 * time.Millisecond}, {nil, 21001 * time.Millisecond}} {
			got, err := q.Receive(t.Context(), storage.SealJobs, time.Hour)
			if err != nil || !slices.Equal(got, want.bodies) || time.Since(start) != want.at {
				t.Errorf("got %q, %v at %s, want %v", got, err, time.Since(start), want)
			}
		}
	})
}

func TestDeleteEndsAParkedReceive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, start := New(storage.SystemClock{}), time.Now()
		address, _ := q.Create(t.Context(), "w")
		time.AfterFunc(time.Second, func() { _ = q.Delete(t.Context(), "w") })
		if _, err := q.Receive(t.Context(), address, storage.MaxReceiveWait); !errors.Is(err, storage.ErrNotFound) ||
			time.Since(start) != time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestAnUnreadQueueStopsGrowing(t *testing.T) {
	q := New(storage.SystemClock{})
	address, _ := q.Create(t.Context(), "w")
	for range maxWakeUps + 1 {
		if err := q.Send(t.Context(), address, "x", 0); err != nil {
			t.Fatal(err)
		}
	}
	if held, left := len(q.Drain(address)), len(q.Pending(address)); held != maxWakeUps || left != 0 {
		t.Errorf("held %d messages, and %d after draining", held, left)
	}
}
