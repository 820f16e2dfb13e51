// Package storage defines all that Sealfeed's logic needs from outside: blobs, a table, a queue, a
// clock and randomness.
//
// A write through any port has three outcomes. A nil error means done, and durable. A
// [*ConditionError] or [ErrConflict] means that the last try was refused, though an earlier try
// whose reply was lost may have taken effect. Any other error means unknown: the write may have
// landed, or may still land.
package storage

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"time"
)

// Ports is one backend.
type Ports struct {
	Blobs Blobs
	Table Table
	Queue Queue
	Clock Clock
	Rand  Rand
}

var (
	// ErrNotFound means that an object, item or queue does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a write met a transaction on the same item. Try again.
	ErrConflict = errors.New("conflict with a concurrent transaction")
	// ErrThrottled means that the backend is shedding load.
	ErrThrottled = errors.New("throttled by the backend")
	// ErrLimit means that a call is past one of the table's limits, which is a bug in the caller.
	ErrLimit = errors.New("past a limit of the table")
	// ErrDamaged means that the backend found its own stored bytes to be wrong.
	ErrDamaged = errors.New("stored bytes are damaged")
)

// Clock tells the time. Safety never depends on it.
type Clock interface {
	Now() time.Time
	// Sleep waits for d, or returns ctx's error if that ends first.
	Sleep(ctx context.Context, d time.Duration) error
}

// Rand returns random bits for names and jitter. It is safe for concurrent use.
type Rand interface {
	Uint64() uint64
}

// SystemClock is the machine's clock.
type SystemClock struct{}

// Now implements [Clock].
func (SystemClock) Now() time.Time { return time.Now() }

// Sleep implements [Clock].
func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// SystemRand is the operating system's secure randomness.
type SystemRand struct{}

// Uint64 implements [Rand].
func (SystemRand) Uint64() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return binary.LittleEndian.Uint64(b[:])
}
