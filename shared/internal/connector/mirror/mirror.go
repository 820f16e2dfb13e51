// Package mirror has what it takes to keep feeds and the tables of any database equal, in either direction.
//
// From a database into feeds:
//
//	feed.go      a feed's next commit, which is sealed together with the connector's position
//	types.go     its schema, which follows the table's columns and the values in them
//	compare.go   the rows in which a table and its feed differ
//	source.go    the dates of the points at which all the feeds agree, and the reports that publish them
//
// From feeds into a database:
//
//	sync.go      the rounds that move all the tables to the next state
//	cut.go       which state that is
//	rows.go      its rows
//
// Both work in sessions. After any failure a session ends, and the next starts from what has been stored.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// refusal is an error that another try would meet again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refusef makes an error that ends a run. Its text should say the cure.
func Refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// Without Follow, a run gives up after this many sessions in a row that store nothing.
const mostFailures = 8

// Runner starts a new session after each passing failure.
type Runner struct {
	Follow bool // the run lasts until its context is done, which is then no error
	Notice func(text string)
	// IsLasting recognises the database's own errors that another try would meet again.
	IsLasting func(error) bool

	started  atomic.Bool
	failures atomic.Int32
}

// Started says that a session has passed its checks, so that a later failure may be a passing one.
func (r *Runner) Started() { r.started.Store(true) }

// Progressed says that something has been stored.
func (r *Runner) Progressed() { r.failures.Store(0) }

// Noticef tells the user something.
func (r *Runner) Noticef(format string, args ...any) { r.Notice(fmt.Sprintf(format, args...)) }

// Run calls session until that succeeds, or fails for good.
func (r *Runner) Run(ctx context.Context, session func(context.Context) error) error {
	for {
		err := session(ctx)
		failures := r.failures.Add(1) - 1
		switch {
		case ctx.Err() != nil && r.Follow:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil || !r.started.Load() || !r.isPassing(err) || (!r.Follow && failures >= mostFailures):
			return err
		}
		pause := min(200*time.Millisecond<<min(failures, 10), 30*time.Second)
		r.Noticef("Trying again in %v: %v", pause, err)
		_ = storage.SystemClock{}.Sleep(ctx, pause) // If ctx has ended, so does the next session.
	}
}

func (r *Runner) isPassing(err error) bool {
	if _, ok := errors.AsType[refusal](err); ok {
		return false
	}
	if e, ok := errors.AsType[*api.Error](err); ok {
		// A conflict, or something that is gone, means that the feed is not as this session read it.
		return slices.Contains([]int{
			http.StatusNotFound, http.StatusConflict, http.StatusGone, http.StatusTooManyRequests, http.StatusServiceUnavailable,
			http.StatusBadGateway, http.StatusGatewayTimeout,
		}, e.Status)
	}
	return !r.IsLasting(err)
}
