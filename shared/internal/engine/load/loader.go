package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// loader is one load, from the file to the batches that are to be written.
type loader struct {
	target Target
	job    Job
	out    *batcher
	result Result
	seal   api.SealRequest

	feed    api.Feed   // zero if the job does without
	current api.Schema // at its head
	reader  *Reader
	draft   *draft // nil if the rows are stored with no schema

	bad         badCells
	lacksKeys   bool // some row of a snapshot has a key that cannot be read
	unversioned bool // some row has a key but no version
}

func (l *loader) read(ctx context.Context, file Source) (err error) {
	if err := l.describe(ctx); err != nil {
		return err
	}
	if l.reader, err = NewReader(ctx, file, l.job.Options); err != nil {
		return err
	}
	defer l.reader.Close()
	if !l.job.appends() && !l.reader.keyed() {
		return tablefile.Errorf(0, "a snapshot needs a key column")
	}
	if l.draft, err = newDraft(ctx, l.target, l.feed, l.current, l.job, l.reader); err != nil {
		return err
	}
	if l.draft != nil {
		l.draft.spellKeys(l.reader.mapper)
		l.reader.mayLack = l.current.Exists() && !l.job.appends()
	}
	if !l.job.appends() || (l.job.DryRun && l.feed.Keyed && l.reader.keyed()) {
		err = l.compare(ctx)
	} else {
		err = l.appendAll(ctx)
	}
	if err != nil {
		return l.withChangesCure(err)
	}
	if l.seal.Load != nil {
		l.seal.Load.EndsLine = l.reader.hasLines() && l.reader.file.Text.EndsLine()
	}
	l.result.Records = l.out.records
	return l.out.flush(ctx)
}

// describe reads the feed and its schema, and ties the seal to what it has read.
func (l *loader) describe(ctx context.Context) (err error) {
	isPlain := l.job.appends() && !l.job.DryRun && !l.job.Suppress
	if l.feed, err = l.target.Feed(ctx); isPlain && errors.Is(err, api.ErrForbidden) {
		return nil
	} else if err != nil {
		return err
	}
	if l.feed.Keyed && (!l.job.appends() || l.job.Suppress) {
		l.seal.IfErasures = &l.feed.Erasures
	}
	if !l.job.appends() {
		if !l.feed.Keyed {
			return api.ErrFeedNotKeyed.Withf("feed %q is not keyed, so it cannot take a snapshot", l.feed.Name)
		}
		if err := l.feed.Source.CheckOverride(l.feed.Name, l.job.Force); err != nil {
			return err
		}
		l.seal.IfHead = &l.feed.Head
	}
	if err := l.chooseDate(ctx); err != nil {
		return err
	}
	if l.current, err = SchemaOf(ctx, l.target, l.feed); err != nil {
		return err
	}
	l.job.SetsSchema = l.job.SetsSchema && !l.job.appends()
	l.job.Partial, l.job.IgnoreIndex = l.job.Changes, ignoresIndex(l.feed, l.current)
	l.job.MayLackVersion = l.job.Snapshot && l.current.Exists()
	if l.current.Exists() && l.job.SetsSchema && !l.job.forgetsColumns {
		l.job.Columns = withoutIgnored(l.current.Names(), l.job.Options)
	}
	return nil
}

// SchemaOf returns a feed's schema at the head that it was described with. That has no columns if it has none.
func SchemaOf(ctx context.Context, target Target, feed api.Feed) (api.Schema, error) {
	if feed.Schema.Columns == 0 {
		return api.Schema{Dropped: feed.Schema.Dropped}, nil
	}
	return target.Schema(ctx, api.AtCommit(feed.Head))
}

// withoutIgnored returns the columns that the rules keep.
func withoutIgnored(columns []string, options Options) []string {
	for _, name := range options.Ignore {
		if found := table.Matches(columns, storedName(options.Rename, name)); len(found) > 0 {
			columns = slices.Delete(columns, found[0], found[0]+1)
		}
	}
	return columns
}

// next reads the file's next row, as [Reader.Next] does. It passes over one whose key is bad.
func (l *loader) next(ctx context.Context, r *row) (err error) {
	for ctx.Err() == nil { // A workbook is read from a temporary file, which nothing interrupts.
		if r.line, err = l.reader.Next(&r.Record); err == nil {
			l.unversioned = l.unversioned || (r.Key != "" && !r.HasVersion)
			return nil
		}
		if bad, ok := errors.AsType[keyMisfit](err); ok {
			if err := l.rejectKey(r.line, bad.Misfit); err != nil {
				return err
			}
			continue
		}
		if errors.Is(err, io.EOF) {
			l.result.Rows, l.result.Notes = l.reader.rows, l.reader.Notes()
			l.result.Format, l.result.Columns = l.reader.file.Format, l.reader.mapper.columns
			err = cmp.Or(l.checkEnd(ctx), err)
		}
		return err
	}
	return ctx.Err()
}

func (l *loader) newConformer(schema *table.Schema) *conformer {
	c := newConformer(schema, l.draft.dialect)
	c.checkKey, c.mayReject = !l.draft.job.SetsSchema, l.job.Rejects != nil
	return c
}

// write sends a row on, unless the file is already certain to be refused.
func (l *loader) write(ctx context.Context, r *row) error {
	if l.isDoomed() {
		return nil
	}
	return l.out.add(ctx, &r.Record, r.line)
}

// appendAll writes each row as soon as it is read.
func (l *loader) appendAll(ctx context.Context) error {
	var conformer *conformer
	if l.draft != nil {
		schema, err := table.NewSchema(l.current)
		if err != nil {
			return err
		}
		conformer = l.newConformer(schema)
	}
	var group rowGroup
	for more := true; more; {
		err := group.fill(func(r *row) error { return l.nextConformed(ctx, conformer, r) }, api.MaxAppendRecords, batchBytes)
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
			return err
		}
		erased := make(map[string]bool)
		if err := l.eachSuppressed(ctx, group.each, func(key string) { erased[key] = true }); err != nil {
			return err
		}
		for _, r := range slices.DeleteFunc(group.rows, func(r row) bool { return erased[r.Key] }) {
			if err := l.write(ctx, &r); err != nil {
				return err
			}
		}
	}
	if l.unversioned {
		l.noteVersions(ctx)
	}
	return l.bad.refusal("cell")
}

// nextConformed is next for a row that is stored as it is, under a schema unless the conformer is nil.
func (l *loader) nextConformed(ctx context.Context, conformer *conformer, r *row) error {
	if err := l.next(ctx, r); err != nil || conformer == nil || r.Form == api.Tombstone {
		return err
	}
	conformer.conform(r, nil)
	for _, misfit := range conformer.misfits {
		l.bad.addMisfit(r.line, misfit)
	}
	return nil
}

// eachSuppressed calls found with each key of some rows that has been erased, and counts them, if the job heeds erasures.
func (l *loader) eachSuppressed(ctx context.Context, rows eachRow, found func(string)) error {
	if l.seal.IfErasures == nil || l.feed.Erasures == 0 {
		return nil
	}
	var some []string
	ask := func() error {
		erased, err := l.target.Suppressed(ctx, some)
		if err != nil {
			return fmt.Errorf("asking which keys have been erased: %w", err)
		}
		for _, key := range erased {
			found(key)
		}
		l.result.Suppressed, some = l.result.Suppressed+int64(len(erased)), some[:0]
		return nil
	}
	err := rows(func(r *api.Record) error {
		if r.Key != "" {
			some = append(some, r.Key)
		}
		if len(some) == api.MaxEraseKeys {
			return ask()
		}
		return nil
	})
	if err != nil || len(some) == 0 {
		return err
	}
	return ask()
}

// changesCure ends the refusal of a file that was appended to a feed with a schema.
const changesCure = "to apply a file of changes under the feed's saved rules, use `sealfeed load --changes`"

func (l *loader) withChangesCure(err error) error {
	if refusal, ok := errors.AsType[*tablefile.Error](err); ok && refusal.Cells != nil && l.job.appends() {
		refusal.Cause += "; " + changesCure
	}
	return err
}
