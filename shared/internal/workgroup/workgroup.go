// Package workgroup runs functions side by side, as errgroup does, but turns a panic in one of them
// into its error. So a bug that one feed's data sets off fails that request or task, not the process.
package workgroup

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// ErrPanic is wrapped by the error of a function that panicked.
var ErrPanic = errors.New("panic")

// Call returns work's error, or an [ErrPanic] with the stack if it panics.
func Call(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}

// Group is an [errgroup.Group] whose functions run under [Call].
type Group struct{ group *errgroup.Group }

// New returns an empty group.
func New() Group { return Group{new(errgroup.Group)} }

// WithContext returns a group, and a context that ends at its first error or when Wait returns.
func WithContext(ctx context.Context) (Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return Group{group}, ctx
}

// SetLimit makes Go wait while n functions are running.
func (g Group) SetLimit(n int) { g.group.SetLimit(n) }

// Go starts a function.
func (g Group) Go(work func() error) { g.group.Go(func() error { return Call(work) }) }

// Wait waits for all the functions, and returns the first error.
func (g Group) Wait() error { return g.group.Wait() }

// Each calls do for each item, with its index, at most limit at a time. It returns the first error, which ends the context of
// the calls that are running, and keeps the rest from being made.
func Each[T any](ctx context.Context, items []T, limit int, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}
