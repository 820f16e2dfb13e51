package load

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func (c *comparison) settleRows(ctx context.Context) error {
	for _, e := range c.index.all() {
		if e.state == identical {
			c.changes.Unchanged++
		}
		if e.state != unsettled {
			continue
		}
		r, err := c.rows.at(e.row)
		if err != nil {
			return err
		}
		old := row{Record: api.Record{Form: api.Tombstone}}
		if e.old != 0 {
			if old, err = c.olds.at(e.old); err != nil {
				return err
			}
			r.Key = old.Key
		}
		if c.settle(&r, &old.Record) && !c.job.appends() {
			if err := c.write(ctx, r); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// settle counts a row, and reports whether to write it. It may change the row's cells and raise its version.
func (c *comparison) settle(r *row, old *api.Record) (write bool) {
	isLive, wasLive := r.Form != api.Tombstone, old.Form != api.Tombstone
	keepsVersion := c.job.appends() || (c.job.Changes && r.HasVersion)
	differs := isLive != wasLive
	if isLive {
		differs = c.differs(r, old)
	}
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
	if err := c.bad.refusal("cell"); err != nil {
		return err
	}
	slices.SortFunc(c.deletions, func(a, b deletion) int { return strings.Compare(a.key, b.key) })
	for i := range c.deletions {
		c.deletions[i].version = c.tombstoneVersion(c.deletions[i].version)
	}
	c.changes.Deleted += int64(len(c.deletions))
	if lacking := cmp.Or(c.reader.lacking, c.reader.mapper.lacksVersion); lacking != nil && c.changes.Added+c.changes.Changed > 0 {
		return lacking
	}
	c.result.Changes = &c.changes
	c.result.Notes = append(c.result.Notes, c.notes()...)
	if c.job.appends() {
		return nil
	}
	if err := c.job.guard(c.changes, c.held); err != nil {
		return err
	}
	for _, d := range c.deletions {
		if err := c.out.add(ctx, api.Record{Key: d.key, Version: d.version, HasVersion: true, Form: api.Tombstone}, 0); err != nil {
			return err
		}
	}
	c.proposeSchema()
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
	if c.job.Snapshot {
		notes = append(notes, snapshotNotes(c.changes, c.reader)...)
	}
	return notes
}
