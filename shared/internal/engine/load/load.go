// Package load stores a table's rows in a feed as one commit: it applies the feed's rules to them, compares them
// with what the feed has, and refuses what looks wrong.
//
// It reaches the feed through a [Target], which is a server for the command line and the engine for the S3 inbox.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Target is the feed that a file is loaded into. Refusals are [*api.Error]s.
type Target interface {
	// SealPending waits until all that the feed has acknowledged is in commits, so that none of it can overrule the load.
	SealPending(ctx context.Context) error
	// Feed and Page are called for a snapshot or a dry run, and to check a keyed file that has no versions.
	Feed(ctx context.Context) (api.Feed, error)
	Page(ctx context.Context, query api.PageQuery) (api.Page, error)
	// Suppressed returns those of the keys that have been erased. It is called only if the feed has had an erasure.
	Suppressed(ctx context.Context, keys []string) ([]string, error)

	Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error)
	// Append adds records at exactly that seq of the stream.
	Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error
	// Seal waits until the stream is sealed.
	Seal(ctx context.Context, stream api.StreamNum, request api.SealRequest) (api.Stream, error)
	Abort(ctx context.Context, stream api.StreamNum) error
}

// Job says how to load a file.
type Job struct {
	Options
	Snapshot   bool          // the file is the whole table: write only the difference
	Suppress   bool          // leave out the keys that have been erased, as a snapshot always does
	MaxDeleted api.Threshold // keys that a snapshot may delete; half if empty
	MaxChanged api.Threshold // keys that a snapshot may change; any number if empty
	Force      bool          // override both
	DryRun     bool          // check and count, but write nothing
	Message    string        // of the commit
	TTL        time.Duration // after which the server aborts the stream, should this process die
}

// Result is what a load did, or in a dry run would do.
type Result struct {
	Rows    int64          `json:"rows"`    // in the file
	Records int64          `json:"records"` // written
	Stream  api.StreamNum  `json:"stream,omitzero"`
	Commit  *api.CommitNum `json:"commit"` // nil if there was nothing to write
	// Suppressed counts the rows and the deletes that were left out, because their keys have been erased.
	Suppressed int64 `json:"suppressed,omitzero"`
	// Changes is known only for a snapshot or a dry run.
	*Changes
	Notes []string `json:"-"` // for a person to check: [Reader.Notes], and what versions did to the rows

	Format  tablefile.Format `json:"-"` // that the file had
	Columns []string         `json:"-"` // as stored, in the file's order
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
		result.Commit = sealed.Commit
		return result, nil
	case errors.Is(err, api.ErrHeadMoved):
		return result, fmt.Errorf("the feed changed while the file was compared with it, so nothing was stored; load it again: %w", err)
	case Abort(ctx, target, result.Stream) != nil:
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
		return l.read(groupCtx, file, &batcher{out: batches})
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
	if err == nil {
		l.result.Stream = stream
	} else if stream != 0 {
		_ = Abort(ctx, target, stream) // Failing that, its TTL ends it.
	}
	return l.result, l.seal, err
}

// Abort aborts a stream even if ctx has ended.
func Abort(ctx context.Context, target Target, stream api.StreamNum) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return target.Abort(ctx, stream)
}

type loader struct {
	target Target
	job    Job
	result Result
	seal   api.SealRequest
}

// read turns the file into the batches to write.
func (l *loader) read(ctx context.Context, file Source, out *batcher) error {
	reader, err := NewReader(ctx, file, l.job.Options)
	if err != nil {
		return err
	}
	defer reader.Close()
	rows := &suppressor{reader: reader, target: l.target}
	compare, err := l.comparison(ctx, rows)
	if err != nil {
		return err
	}
	unversioned := false // Some row has a key but no version.
	for {
		record, line, err := rows.next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if ctx.Err() != nil { // A workbook is read from a temporary file, which nothing interrupts.
			return ctx.Err()
		}
		unversioned = unversioned || (record.Key != "" && !record.HasVersion)
		write := true
		if compare != nil {
			if write, err = compare.row(&record, line); err != nil {
				return err
			}
		}
		if write {
			if err := out.add(ctx, record, line); err != nil {
				return err
			}
		}
	}
	if err := rows.spareMissing(ctx); err != nil {
		return err
	}
	l.result.Suppressed = rows.count
	l.result.Rows, l.result.Notes = reader.rows, reader.Notes()
	l.result.Format, l.result.Columns = reader.file.Format, reader.mapper.columns
	if compare == nil && unversioned {
		l.noteVersions(ctx)
	}
	if compare != nil {
		changes, tombstones := compare.finish()
		l.result.Changes = &changes
		l.result.Notes = slices.Concat(l.result.Notes, changes.notes(!unversioned), compare.notes())
		if l.job.Snapshot {
			l.result.Notes = append(l.result.Notes, snapshotNotes(changes, reader)...)
			if err := l.job.guard(changes); err != nil {
				return err
			}
		}
		for tombstone := range tombstones {
			if err := out.add(ctx, tombstone, 0); err != nil {
				return err
			}
		}
	}
	l.result.Records = out.records
	return out.flush(ctx)
}

// noteVersions warns that rows with no version may lose. A check that fails is no reason to refuse the file.
func (l *loader) noteVersions(ctx context.Context) {
	switch found, err := feedHasVersions(ctx, l.target); {
	case found:
		l.result.Notes = append(l.result.Notes, noteVersionsInFeed)
	case err != nil && ctx.Err() == nil && !errors.Is(err, api.ErrFeedNotFound): // The load itself reports those two.
		l.result.Notes = append(l.result.Notes, "could not check the feed for versions, to which these rows would lose: "+err.Error())
	}
}

// comparison reads the feed's present state, if the job needs it, and tells rows whether keys have been erased.
func (l *loader) comparison(ctx context.Context, rows *suppressor) (comparison, error) {
	reader, compares, suppresses := rows.reader, l.job.Snapshot || l.job.DryRun, l.job.Snapshot || l.job.Suppress
	if l.job.Snapshot && !reader.keyed() {
		return nil, tablefile.Errorf(0, "a snapshot needs a key column")
	}
	if !compares && !suppresses {
		return nil, nil
	}
	feed, err := l.target.Feed(ctx)
	if err != nil {
		return nil, err
	}
	if l.job.Snapshot && !feed.Keyed {
		return nil, api.ErrFeedNotKeyed.Withf("feed %q is not keyed, so it cannot take a snapshot", feed.Name)
	}
	if err := feed.Source.CheckOverride(feed.Name, l.job.Force); l.job.Snapshot && err != nil {
		return nil, err
	}
	if suppresses && feed.Keyed {
		rows.active, l.seal.IfErasures = feed.Erasures > 0, &feed.Erasures
	}
	if !compares || !feed.Keyed || !reader.keyed() {
		return nil, nil
	}
	held, err := readState(ctx, l.target, feed)
	if err != nil {
		return nil, err
	}
	if !l.job.Snapshot {
		return &forecast{state: held, written: newKeyTable()}, nil
	}
	l.seal.IfHead, rows.held = &feed.Head, held
	return &snapshot{state: held}, nil
}

// send appends the batches to a stream, which it opens when the first arrives.
func (l *loader) send(ctx context.Context, batches <-chan batch) (stream api.StreamNum, err error) {
	var seq api.Seq
	for b := range batches {
		if l.job.DryRun {
			continue
		}
		if stream == 0 {
			if stream, err = l.target.Open(ctx, api.OpenRequest{TTLS: int64(l.job.TTL / time.Second)}); err != nil {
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
