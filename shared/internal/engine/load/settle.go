package load

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// eachUnsettled visits the rows whose bytes the feed lacks, in the file's order, each with its key's winner or a tombstone.
func (c *comparison) eachUnsettled(ctx context.Context, visit func(r *row, old *api.Record) error) (err error) {
	var r, old row // Visit gets their addresses, so inside the loop each would be allocated anew.
	for e := range c.index.all() {
		if e.isSettled() {
			continue
		}
		if r, err = c.rows.at(e.row); err != nil {
			return err
		}
		old = row{Record: api.Record{Form: api.Tombstone}}
		if e.old != 0 {
			if old, err = c.olds.at(e.old); err != nil {
				return err
			}
			r.Key = old.Key
		}
		if err := cmp.Or(visit(&r, &old.Record), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) settleRows(ctx context.Context) error {
	return c.eachUnsettled(ctx, func(r *row, old *api.Record) error {
		given := r.Value
		differs, misfits := c.judge(r, old)
		if len(misfits) > 0 {
			return c.reject(Reject{Line: r.line, Row: given, Misfits: misfits})
		}
		if c.settle(r, old, differs) && !c.job.appends() {
			return c.write(ctx, r)
		}
		return nil
	})
}

// judge tells whether a row differs from its key's winner, and what is wrong with it. It may change the row's cells.
func (c *comparison) judge(r *row, old *api.Record) (differs bool, misfits []*table.Misfit) {
	differs = old.Form != api.Tombstone
	if r.Form != api.Tombstone {
		differs = c.differs(r, old)
	}
	if r.Form != api.Tombstone && c.conformer != nil {
		misfits = c.conformer.misfits
	}
	if duplicate := c.duplicates[r.line]; duplicate != nil {
		misfits = append(misfits, duplicate)
	}
	if r.line == c.reader.last.line {
		c.signs.lastDiffers = differs
	}
	if c.keepsVersion(r) && r.Version < old.Version { // It is stale, and so moves no value.
		misfits = slices.DeleteFunc(misfits, func(m *table.Misfit) bool { return m.Check == api.CheckMaxChange })
	}
	return differs, misfits
}

func (c *comparison) keepsVersion(r *row) bool {
	return c.job.appends() || (c.job.Changes && r.HasVersion)
}

// settle counts a row, and reports whether to write it. It may raise its version.
func (c *comparison) settle(r *row, old *api.Record, differs bool) (write bool) {
	isLive, wasLive, keepsVersion := r.Form != api.Tombstone, old.Form != api.Tombstone, c.keepsVersion(r)
	switch {
	case !differs:
		if isLive || !c.job.Snapshot {
			c.changes.Unchanged++
		}
		return keepsVersion && r.Version > old.Version // Otherwise a late change between the two would win.
	case keepsVersion && r.Version < old.Version:
		c.changes.Stale++
		return false
	case !wasLive:
		c.changes.Added++
	case !isLive:
		c.changes.Deleted++
	default:
		c.changes.Changed++
	}
	if keepsVersion {
		return true
	}
	if r.Version < old.Version {
		c.changes.Raised++
	}
	if wasLive && isOlder(&r.Record, old, c.job.Version) {
		c.signs.older, c.signs.firstOlder = c.signs.older+1, cmp.Or(c.signs.firstOlder, r.line)
	}
	least := old.Version // An equal version is enough, since the later offset wins a tie.
	if !isLive {
		least = c.tombstoneVersion(old.Version)
	}
	r.Version = max(r.Version, least)
	return true
}

func (c *comparison) differs(r *row, old *api.Record) bool {
	if old.Form == api.Tombstone {
		if c.conformer != nil && !c.trusted {
			c.conformer.conform(r, nil)
		}
		return true
	}
	partial := c.job.Changes && !r.replaces
	otherFingerprint := len(r.Fingerprint) > 0 && !bytes.Equal(r.Fingerprint, old.Fingerprint)
	if c.conformer != nil {
		c.conformer.partial = partial
		return c.conformer.conform(r, old) || otherFingerprint
	}
	if partial {
		r.Value = overlay(old, &r.Record)
	}
	return !bytes.Equal(r.Value, old.Value) || otherFingerprint
}

// tombstoneVersion is called once for each key that the load deletes.
func (c *comparison) tombstoneVersion(old int64) int64 {
	version := TombstoneVersion(old, c.feed.RequireVersion)
	if c.feed.RequireVersion && version == old {
		c.atLargest++
	}
	return version
}

// finish refuses a load that looks wrong, and otherwise adds its deletes.
func (c *comparison) finish(ctx context.Context) error {
	if err := c.judgeBadRows(); err != nil {
		return err
	}
	err := c.deletions.each(func(r *api.Record) error {
		c.tombstoneVersion(r.Version) // The notes need its count.
		return nil
	})
	if c.changes.Deleted += c.deletions.count; err != nil {
		return err
	}
	if lacking := cmp.Or(c.reader.lacking, c.reader.mapper.lacksVersion); lacking != nil && c.changes.Added+c.changes.Changed > 0 {
		return lacking
	}
	c.result.Changes = &c.changes
	c.result.Notes = append(c.result.Notes, c.notes()...)
	if c.job.appends() {
		return nil
	}
	c.signs.Changes, c.signs.held, c.signs.rejected = c.changes, c.held, c.result.Rejected
	c.signs.lostLineEnd = c.feed.EndsLine && c.reader.hasLines() && !c.reader.file.Text.EndsLine()
	if err := cmp.Or(c.checkRows(), c.job.guard(c.signs)); err != nil {
		return err
	}
	err = c.deletions.each(func(r *api.Record) error {
		r.Version = TombstoneVersion(r.Version, c.feed.RequireVersion)
		return c.out.add(ctx, r, 0)
	})
	if err == nil {
		c.proposeSchema()
	}
	return err
}

// checkRows refuses a load that would leave too few rows. The keys that erasures keep a load away from are not counted, so with
// any of those it is left to the server.
func (c *comparison) checkRows() error {
	if c.conformer == nil || c.result.Suppressed > 0 || c.changes.Added+c.changes.Changed+c.changes.Deleted == 0 {
		return nil
	}
	if err := c.conformer.schema.CheckRows(c.held + c.changes.Added - c.changes.Deleted); err != nil {
		return &tablefile.Error{Kind: api.RefusedChecks, Cause: err.Error(), Counts: []api.CheckCount{{Check: api.CheckMinRows, Cells: 1}}}
	}
	return nil
}

// proposeSchema has the commit carry the schema, if that has changed. A feed adopts one only with a change of its rows, or on request.
func (c *comparison) proposeSchema() {
	if c.conformer == nil {
		return
	}
	schema, _ := c.conformer.checker.Widened()
	schema.Version, schema.Commit = c.feed.Schema.Version+1, 0
	if !table.Same(schema, c.current) && (c.out.records > 0 || c.current.Exists() || len(c.job.Types) > 0) {
		c.seal.Schema, c.result.Schema = &schema, &schema
	}
}

func (c *comparison) notes() []string {
	notes := c.changes.notes(!c.unversioned)
	if c.atLargest > 0 {
		notes = append(notes, NoteAtLargestVersion(c.atLargest))
	}
	if c.repeats > 0 {
		notes = append(notes, fmt.Sprintf("a key is repeated in %s (%s): the highest version wins, and among equals the last row",
			tablefile.Counted(c.repeats, "row"), c.firstRepeat))
	}
	return notes
}
