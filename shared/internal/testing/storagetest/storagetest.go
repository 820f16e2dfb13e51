// Package storagetest holds the conformance suite that every backend passes, and a wrapper that makes
// any backend fail on cue.
package storagetest

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Run checks an empty backend, whose clock must be a real one.
func Run(t *testing.T, ports storage.Ports) {
	t.Run("Blobs", func(t *testing.T) { RunBlobs(t, ports.Blobs) })
	t.Run("Table", func(t *testing.T) { RunTable(t, ports.Table) })
	t.Run("Queue", func(t *testing.T) { RunQueue(t, ports.Queue) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// race runs n contenders at once, and gives each one's error.
func race(n int, contender func(i int) error) []error {
	errs, start := make([]error, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = contender(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}

// numbered returns n names that sort in the order of their numbers.
func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return names
}
