// Package load stores a table's rows in a feed as one commit: it applies the feed's rules to them, compares them
// with what the feed has, and refuses what looks wrong.
//
// It reaches the feed through a [Target], which is a server for the command line and the engine for the S3 inbox.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Target is the feed that a file is loaded into. Refusals are [*api.Error]s.
type Target interface {
	// SealPending waits until all that the feed has acknowledged is in commits, so that none of it can overrule the load.
	SealPending(ctx context.Context) error
	// Feed, Schema and Page are needed for all but a plain append, which does without them if it may not read.
	Feed(ctx context.Context) (api.Feed, error)
	Schema(ctx context.Context, at api.Position) (api.Schema, error)
	Pager
	// Log yields the commits after a position. It is called only for a file whose date has passed.
	Log(ctx context.Context, from api.Position) iter.Seq2[api.Commit, error]
	Latest(ctx context.Context, key string, at api.Position) (api.Record, error)
	// Suppressed returns those of the keys that have been erased. It is called only if the feed has had an erasure.
	Suppressed(ctx context.Context, keys []string) ([]string, error)

	Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error)
	// Append adds records at exactly that seq of the stream. They are held to the schema when it is sealed. It must not keep them.
	Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error
	// Seal waits until the stream is sealed, or held for review.
	Seal(ctx context.Context, stream api.StreamNum, request api.SealRequest) (api.Stream, error)
	Abort(ctx context.Context, stream api.StreamNum) error
	// Report tells of a load that seals no stream.
	Report(ctx context.Context, report api.LoadReport) error
}

// Job says how to load a file.
type Job struct {
	Options
	Snapshot   bool // the file is the whole table: write only the difference
	Changes    bool // the file has changes to the table: write those that differ, and keep the keys and cells that it lacks
	SetsSchema bool // infer the feed's schema if it has none, and change it as the options say
	Types      []Declaration
	Suppress   bool          // leave out the keys that have been erased, as a snapshot always does
	MaxDeleted api.Threshold // keys that a snapshot may delete; [api.DefaultMaxDeleted] if empty
	MaxChanged api.Threshold // keys that a snapshot may change; any number if empty
	Force      bool          // take the file though it is suspicious
	DryRun     bool          // check and count, but write nothing
	Message    string        // of the commit
	TTL        time.Duration // after which the server aborts the stream, should this process die

	AsOf     api.Date // the business date that the file is true for
	AsOfName bool     // without AsOf, that date is in Name

	Hold          bool          // keep the load for a review
	LastRowIsData bool          // though it may look like a total
	Rejects       RejectWriter  // if not nil, bad rows go there, and the others are loaded; only for a comparison
	MaxRejected   api.Threshold // of the file's rows; 1% if empty

	forgetsColumns bool // the feed's columns play no part
}

// appends reports whether every row is written as it is.
func (j Job) appends() bool { return !j.Snapshot && !j.Changes }

// isLoad reports whether the server is to know the job for a load, which a review holds and the status shows.
// A file that a user appends as it is counts as any other write.
func (j Job) isLoad() bool { return !j.appends() || j.Suppress }

// Result is what a load did, or in a dry run would do.
type Result struct {
	Rows     int64          `json:"rows"`    // in the file
	Records  int64          `json:"records"` // written
	Stream   api.StreamNum  `json:"stream,omitzero"`
	Commit   *api.CommitNum `json:"commit"`            // nil if there was nothing to write, or the load is held
	Held     bool           `json:"held,omitzero"`     // Stream waits for a review
	Rejected int64          `json:"rejected,omitzero"` // bad rows that were left out
	AsOf     api.Date       `json:"as_of,omitzero"`
	Skipped  bool           `json:"skipped,omitzero"` // the feed already has the file's rows under that date
	// Suppressed counts the rows and the deletes that were left out, because their keys have been erased.
	Suppressed int64 `json:"suppressed,omitzero"`
	// Changes is not known for a plain append, unless it is a dry run.
	*Changes
	// Schema is the feed's new schema, if the load gives it one.
	Schema *api.Schema `json:"schema,omitempty"`
	Notes  []string    `json:"-"` // for a person to check: [Reader.Notes], and what versions did to the rows

	Format  tablefile.Format `json:"-"` // that the file had
	Columns []string         `json:"-"` // as stored, in the file's order
	IsPast  bool             `json:"-"` // the file's date has passed, so it says nothing of today's rules
}

// Load stores a file as one commit, or stores nothing. A file that is refused gives an [*tablefile.Error].
func Load(ctx context.Context, target Target, file Source, job Job) (Result, error) {
	result, seal, err := Stage(ctx, target, file, job)
	if err != nil {
		return result, err
	}
	return Publish(ctx, target, result, seal)
}

// Publish commits what [Stage] has staged, if anything.
func Publish(ctx context.Context, target Target, result Result, seal api.SealRequest) (Result, error) {
	if result.Stream == 0 {
		return result, nil
	}
	sealed, err := target.Seal(ctx, result.Stream, seal)
	switch {
	case err == nil:
		result.Commit, result.Held = sealed.Commit, sealed.Held != nil && sealed.Commit == nil
		return result, nil
	case errors.Is(err, api.ErrHeadMoved):
		return result, fmt.Errorf("the feed changed while the file was compared with it, so nothing was stored; load it again: %w", err)
	case errors.Is(err, api.ErrInvalidRecord):
		return result, GateRefusal(ctx, target, seal, err)
	case Abort(ctx, target, result.Stream) != nil && seal.IfHead == nil: // A comparison is safe to repeat.
		// The seal may have arrived though its answer did not. That matters more than why, so the cause is not wrapped.
		return result, fmt.Errorf("the file may yet be committed; look at the state of stream %d before loading it again (%s)",
			result.Stream, err.Error())
	}
	return result, err
}

// Stage does all of [Load] but the last step: it leaves the records in the open stream
// Result.Stream, and returns the request that publishes them. With nothing to write it opens no
// stream. If it fails, it aborts the one that it opened.
func Stage(ctx context.Context, target Target, file Source, job Job) (Result, api.SealRequest, error) {
	l := loader{target: target, job: job, seal: api.SealRequest{Message: job.Message}}
	if job.isLoad() {
		l.seal.Load = &api.LoadSeal{Hold: job.Hold}
	}
	if !job.DryRun {
		if err := target.SealPending(ctx); err != nil {
			return Result{}, l.seal, err
		}
	}
	// One batch is parsed while the one before it is sent.
	batches := make(chan batch)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		l.out = &batcher{out: batches}
		return l.read(groupCtx, file)
	})
	var stream api.StreamNum
	group.Go(func() (err error) {
		// Under groupCtx a bad row could cut off the opening of a stream, which nobody could then abort.
		stream, err = l.send(ctx, batches)
		return err
	})
	err := group.Wait()
	// Ctrl-C also ends the program that feeds a pipe, and that looks like the end of the file.
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if l.result.IsPast {
		err = l.judgePast(err)
	}
	if err == nil && stream == 0 && (l.seal.Schema != nil || l.hasNewDate()) && !job.DryRun {
		stream, err = l.open(ctx)
	}
	if err == nil {
		l.result.Stream = stream
		l.result.Skipped = l.result.IsPast || (l.seal.AsOf != "" && stream == 0 && !job.DryRun)
	} else if stream != 0 {
		_ = Abort(ctx, target, stream) // Failing that, its TTL ends it.
	}
	return l.result, l.seal, cmp.Or(l.report(ctx, err), err)
}

// Abort aborts a stream even if ctx has ended.
func Abort(ctx context.Context, target Target, stream api.StreamNum) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return target.Abort(ctx, stream)
}

// send appends the batches to a stream, which it opens when the first arrives.
func (l *loader) send(ctx context.Context, batches <-chan batch) (stream api.StreamNum, err error) {
	var seq api.Seq
	for b := range batches {
		if l.job.DryRun || l.result.IsPast {
			continue
		}
		if stream == 0 {
			if stream, err = l.open(ctx); err != nil {
				return 0, err
			}
		}
		if err := l.target.Append(ctx, stream, seq, b.records); err != nil {
			return stream, b.locate(err)
		}
		seq += api.Seq(len(b.records))
	}
	return stream, nil
}

func (l *loader) open(ctx context.Context) (api.StreamNum, error) {
	return l.target.Open(ctx, api.OpenRequest{TTLS: int64(l.job.TTL / time.Second)})
}
