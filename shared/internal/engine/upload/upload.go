// Package upload runs loads on the server: of the rows that a client has put in a stream, and of the inbox's files.
// It gives package load a target on the engine, and sees to it that each upload takes effect once.
package upload

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/feed"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ledger"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/engine/schema"
	"github.com/sealfeed/sealfeed/shared/internal/engine/status"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Options has the parts of the engine that a load works through.
type Options struct {
	Writer  *ingest.Writer
	Reader  *query.Reader
	Schemas *schema.Manager
	Feeds   *feed.Manager
	Ledgers *ledger.Reader
	Status  *status.Monitor
}

// Loader is safe for concurrent use.
type Loader struct {
	core.Services
	Options
}

// New makes a loader.
func New(services core.Services, options Options) *Loader {
	return &Loader{Services: services, Options: options}
}

// Load has the janitor load a snapshot's rows, unless that has been asked for already, and waits a little for the outcome.
// The result is nil while there is none.
func (l *Loader) Load(ctx context.Context, feed string, n api.StreamNum, request api.LoadRequest) (*api.LoadResult, error) {
	if _, err := parseRequest(request); err != nil {
		return nil, err
	}
	_, s, err := l.Writer.Stream(ctx, catalog.Identity{Name: feed}, n)
	if err != nil {
		return nil, err
	}
	if !s.Snapshot {
		return nil, api.ErrInvalidRequest.Withf("stream %d was not opened as a snapshot, so it can only be sealed", n)
	}
	if s.Upload == nil && s.State == api.StreamOpen {
		upload := catalog.Upload{Request: request, Asked: record.MicrosOf(l.Clock.Now()), MayAdmin: catalog.CallerOf(ctx).MayAdmin(feed)}
		if s, err = l.Catalog.BeginUpload(ctx, s, upload); err != nil {
			return nil, err
		}
		l.Scheduler.Enqueue(ctx, s.LoadTask(0))
	}
	return l.await(ctx, s)
}

func (l *Loader) await(ctx context.Context, s *catalog.Stream) (_ *api.LoadResult, err error) {
	const firstPause, longestPause = 10 * time.Millisecond, time.Second
	for pause := firstPause; ; pause *= 2 {
		switch {
		case s.State != api.StreamOpen:
			return nil, api.ErrStreamAborted.Withf(
				"stream %d has been aborted, by a request, by its time limit or by an erasure: send its rows again", s.Number)
		case s.Upload.Refusal != nil:
			return nil, s.Upload.Refusal
		case s.Upload.Done() || pause > longestPause:
			return s.Upload.Result, nil
		}
		if err := l.Clock.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		if s, err = l.Catalog.Stream(ctx, s.Feed, s.Number); err != nil {
			return nil, err
		}
	}
}

// mostFailures is how often the schedule tries a load that fails for no fault of its rows.
const mostFailures = 3

// Handle does a [catalog.TaskLoad].
func (l *Loader) Handle(ctx context.Context, task catalog.Task) error {
	s, err := l.Catalog.Stream(ctx, task.Feed, task.Stream)
	if errors.Is(err, storage.ErrNotFound) || (err == nil && (s.State != api.StreamOpen || s.Upload == nil || s.Upload.Done())) {
		return nil
	} else if err != nil {
		return err
	}
	ctx = catalog.WithCaller(ctx, catalog.Caller{Name: s.Author, IsAdmin: func(string) bool { return s.Upload.MayAdmin }})

	// A refusal is named in the catalog as a stream would be, so that no other worker can publish the rows after it.
	refusal := api.ErrInvalidRecord.Withf("the rows were refused, and nothing was stored: load them again to learn why")
	stage := func(target load.RuleKeeper) (catalog.Import, error) {
		if task.Failures >= mostFailures {
			refusal = api.ErrTooLarge.Withf("the server could not finish this load, and has stored nothing: load it with `sealfeed load`")
			return catalog.Import{}, nil
		}
		staged, err := l.stage(ctx, target, s)
		if final := refusalIn(err); final != nil {
			refusal = final
			return catalog.Import{}, nil
		}
		return staged, err
	}
	staged, sealed, err := l.Once(ctx, s.Feed, Upload{Name: "stream " + s.Nonce, Stage: stage})
	switch {
	case refusalIn(err) != nil:
		return l.Catalog.FinishUpload(ctx, s, nil, refusalIn(err))
	case err != nil:
		return err
	case staged.Result == nil:
		return l.Catalog.FinishUpload(ctx, s, nil, refusal)
	}
	result := staged.Result
	result.Commit, result.Held = sealed.Commit, sealed.Held != nil && sealed.Commit == nil
	result.Schema = staged.Schema
	return l.Catalog.FinishUpload(ctx, s, result, nil)
}

// refusalIn returns the answer for the client, if err would come again however often the load were tried.
func refusalIn(err error) *api.Error {
	if refusal, ok := errors.AsType[*tablefile.Error](err); ok {
		return api.ErrInvalidRecord.Withf("%v (nothing was stored)", refusal)
	}
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusTooManyRequests {
		return problem
	}
	return nil
}
