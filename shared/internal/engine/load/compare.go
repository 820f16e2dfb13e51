package load

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// Changes counts keys by what a file does to them.
type Changes struct {
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"` // every cell is equal
	Stale     int64 `json:"stale"`     // other content, at a version that loses; a snapshot has none
	Raised    int64 `json:"raised"`    // written above their own version, so that they win; also in the counts above
}

// entry is what is remembered of each of the file's keys. There are millions, so it is small and has no pointers.
type entry struct {
	digest uint64 // of the row as the file has it, under a new seed for each load; a change is missed once in 2^64
	row    place  // in the comparison's rows
	old    place  // in its olds; 0 if the feed has nothing of the key that matters; or one of these:
}

const (
	identical  place = -1 // the feed has the same bytes, which is true of most rows on most nights
	suppressed place = -2 // the key has been erased
)

func (e *entry) isSettled() bool { return e.old < 0 }

// deletion is a key that the feed has and a snapshot lacks.
type deletion struct {
	key     string
	version int64
	old     place // only if a text file would have written the key in another way
}

// comparison sets a file against a feed. It reads the whole file, then the whole table, and then settles the rows
// whose bytes differ, in the file's order. Only the keys are in memory.
type comparison struct {
	*loader
	pager      Pager // of the winners
	index      *keyTable
	rows, olds spool
	seed       maphash.Seed

	conformer *conformer // nil with no schema
	trusted   bool       // the schema was inferred from the rows just as they are, so they need no check
	recheck   bool       // a row may need storing though the feed has its bytes

	changes     Changes
	held        int64 // present keys
	deletions   []deletion
	atLargest   int64 // deleted keys whose tombstones could not go above their winners
	repeats     int64 // rows whose key an earlier row has
	firstRepeat string
	duplicates  map[int]*table.Misfit // by line
	signs       signs
}

func (l *loader) compare(ctx context.Context) error {
	pager, stop := startWinners(ctx, l.target, l.feed.Head)
	defer stop()
	c := &comparison{loader: l, pager: pager, index: newKeyTable(), seed: maphash.MakeSeed()}
	c.rows.readAhead, c.olds.readAhead = 256<<10, 1<<10
	defer c.rows.close()
	defer c.olds.close()
	steps := []func(context.Context) error{c.readFile, c.chooseSchema, c.suppress, c.readTable, c.findDuplicates, c.settleRows, c.finish}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) digest(r *api.Record) uint64 { return maphash.Bytes(c.seed, r.Value) }

func (c *comparison) readFile(ctx context.Context) error {
	return relay(func(r *row) (err error) {
		if *r, err = c.next(ctx); err != nil {
			return err
		}
		return c.checkIdentity(r)
	}, func(r *row) error { return c.keep(ctx, r) })
}

func (c *comparison) checkIdentity(r *row) error {
	switch {
	case r.Key == "" && c.job.appends():
	case r.Key == "":
		return tablefile.Errorf(r.line, "the record has no key, which every row of a snapshot needs")
	case c.feed.RequireVersion && !r.HasVersion && c.reader.mapper.lacksVersion == nil:
		return tablefile.Errorf(r.line, "the feed has require_version, and this row has no version: name a version column")
	}
	return nil
}

// keep runs while later rows are read, so it must leave the reader alone.
func (c *comparison) keep(ctx context.Context, r *row) (err error) {
	if c.job.appends() { // It is a dry run, which must meet a commit's limits too.
		if err := c.out.add(ctx, r.Record, r.line); err != nil || r.Key == "" {
			return err
		}
	}
	e := c.index.at(r.Key)
	if e.row != 0 {
		if wins, err := c.fold(e, r); !wins {
			return err
		}
	}
	if c.draft != nil && c.draft.file != nil {
		if err := c.draft.file.observe(&r.Record); err != nil {
			return err
		}
	}
	if r.Form != api.Tombstone && len(r.Fingerprint) == 0 {
		e.digest = c.digest(&r.Record)
	} else {
		e.digest = 0
	}
	e.row, err = c.rows.add(r)
	return err
}

// fold takes a row whose key an earlier one has, and reports whether it wins over that.
func (c *comparison) fold(e *entry, r *row) (wins bool, err error) {
	earlier, err := c.rows.at(e.row)
	if err != nil {
		return false, err
	}
	if c.job.Snapshot {
		return false, tablefile.Errorf(r.line, "the key %.80q is also on line %d: a snapshot has each key once", r.Key, earlier.line)
	}
	if c.repeats++; c.repeats == 1 {
		c.firstRepeat = fmt.Sprintf("%.80q is on lines %d and %d", r.Key, earlier.line, r.line)
	}
	if c.job.Changes && r.Version >= earlier.Version {
		r.Value = overlay(&earlier.Record, &r.Record)
		r.replaces = earlier.replaces || earlier.Form == api.Tombstone
	}
	return r.Version >= earlier.Version, nil
}

func (c *comparison) eachFileRow(visit func(*api.Record) error) error {
	for _, e := range c.index.all() {
		r, err := c.rows.at(e.row)
		if err != nil {
			return err
		}
		if err := visit(&r.Record); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) chooseSchema(context.Context) error {
	if c.draft == nil {
		return nil
	}
	schema, err := c.draft.schema(c.feed, c.reader.mapper.columns, c.eachFileRow)
	if err != nil || schema == nil {
		return err
	}
	c.conformer = c.newConformer(schema)
	c.trusted = !c.current.Exists() && c.draft.present == nil && len(c.job.Types) == 0 && !c.draft.dialect.given()
	c.recheck = c.job.Changes || c.draft.dialect.isNew || !table.Same(schema.Schema, c.current)
	return nil
}

// suppress marks the file's rows whose keys have been erased.
func (c *comparison) suppress(ctx context.Context) error {
	keys := func(yield func(string) bool) {
		for key := range c.index.all() {
			if !yield(string(key)) {
				return
			}
		}
	}
	return c.eachSuppressed(ctx, keys, func(key string) { c.index.find(key).old = suppressed })
}

func (c *comparison) readTable(ctx context.Context) error {
	if err := winners(ctx, c.pager, c.feed.Head)(c.match); err != nil {
		return err
	}
	c.deletions = slices.DeleteFunc(c.deletions, func(d deletion) bool {
		if d.old == 0 {
			return false
		}
		e := c.index.find(c.writtenKey(d.key))
		if e == nil || e.old != 0 {
			return !c.job.Snapshot
		}
		e.old = d.old
		return true
	})
	spared := make(map[string]bool) // A plain append has written them since they were erased.
	keys := func(yield func(string) bool) {
		for i := 0; i < len(c.deletions) && yield(c.deletions[i].key); {
			i++
		}
	}
	err := c.eachSuppressed(ctx, keys, func(key string) { spared[key] = true })
	c.deletions = slices.DeleteFunc(c.deletions, func(d deletion) bool { return spared[d.key] })
	c.held -= int64(len(spared))
	return err
}

// match ties one of the feed's winners to the file's row of that key.
func (c *comparison) match(old *api.Record) (err error) {
	e, isLive := c.index.find(old.Key), old.Form != api.Tombstone
	if isLive && (e == nil || e.old != suppressed) {
		c.held++
	}
	switch {
	case e == nil && isLive:
		return c.noteMissing(old)
	case e == nil, e.old == suppressed, !isLive && old.Version == 0:
	case isLive && !c.recheck && e.digest == c.digest(old):
		e.old = identical
		c.changes.Unchanged++
	default:
		e.old, err = c.olds.add(&row{Record: *old})
	}
	return err
}

func (c *comparison) noteMissing(old *api.Record) (err error) {
	d := deletion{key: strings.Clone(old.Key), version: old.Version}
	if c.conformer != nil && c.conformer.dialect.IsText && c.writtenKey(old.Key) != old.Key {
		d.old, err = c.olds.add(&row{Record: *old})
	}
	if c.job.Snapshot || d.old != 0 {
		c.deletions = append(c.deletions, d)
	}
	return err
}

// writtenKey returns the key that a row has when `sealfeed table` has written it as CSV, and that is read.
func (c *comparison) writtenKey(key string) string {
	texts := []string{key}
	if len(c.reader.mapper.key) > 1 {
		if texts = table.KeyParts(key); texts == nil {
			return key
		}
	}
	parts := make([][]byte, len(texts))
	for i, text := range texts {
		parts[i] = tablefile.WrittenAs([]byte(text))
	}
	return table.Key(parts)
}
