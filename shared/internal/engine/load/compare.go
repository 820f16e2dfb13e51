package load

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"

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

// comparison sets a file against a feed. It reads the whole file, then the whole table, and then settles the rows
// whose bytes differ, in the file's order. Only hashes are in memory.
type comparison struct {
	*loader
	pager      Pager // of the winners
	index      *keyTable
	rows, olds spool
	seed       maphash.Seed
	keys       []keyHash // of the rows that are being kept
	isFirst    bool      // nothing that is read later can change a row, or keep it from being written

	conformer *conformer // nil with no schema
	trusted   bool       // the schema was inferred from the rows just as they are, so they need no check
	recheck   bool       // a row may need storing though the feed has its bytes

	changes     Changes
	held        int64 // present keys
	deletions   deletions
	respelt     []respelt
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
	defer c.index.entries.close()
	defer c.rows.close()
	defer c.olds.close()
	defer c.deletions.tombstones.close()
	steps := []func(context.Context) error{
		c.readFile, c.chooseSchema, c.suppress, c.readTable, c.settleMissing, c.findDuplicates, c.settleRows, c.finish,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil || c.index.entries.err != nil {
			return cmp.Or(c.index.entries.err, err)
		}
	}
	return nil
}

func (c *comparison) digest(r *api.Record) uint64 { return maphash.Bytes(c.seed, r.Value) }

func (c *comparison) readFile(ctx context.Context) error {
	isUntouched := c.feed.Head == 0 && c.feed.Erasures == 0 && !c.feed.EndsLine
	c.isFirst = isUntouched && c.job.Snapshot && (c.draft == nil || c.draft.takesRowsAsTheyAre())
	return relay(func(r *row) error {
		if err := c.next(ctx, r); err != nil {
			return err
		}
		return c.checkIdentity(r)
	}, func(rows []row) error { return c.keepAll(ctx, rows) })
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

// keepAll runs while later rows are read, so it must leave the reader alone.
func (c *comparison) keepAll(ctx context.Context, rows []row) error {
	c.keys = c.keys[:0]
	for i := range rows {
		c.keys = append(c.keys, c.index.hash(rows[i].Key))
	}
	c.index.prefetch(c.keys)
	for i := range rows {
		if err := c.keep(ctx, &rows[i], c.keys[i]); err != nil {
			return err
		}
	}
	return c.index.entries.err
}

func (c *comparison) keep(ctx context.Context, r *row, key keyHash) (err error) {
	if c.job.appends() { // It is a dry run, which must meet a commit's limits too.
		if err := c.out.add(ctx, &r.Record, r.line); err != nil || r.Key == "" {
			return err
		}
	}
	e := c.index.at(key)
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
	if e.row, err = c.rows.add(r); err != nil || !c.isFirst || r.Form == api.Tombstone {
		return err
	}
	e.old = written // So the server takes in the rows while the file is still being read.
	c.changes.Added++
	return c.out.add(ctx, &r.Record, r.line)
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
	for e := range c.index.all() {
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
	c.trusted = c.draft.takesRowsAsTheyAre()
	c.recheck = c.job.Changes || c.draft.dialect.isNew || !table.Same(schema.Schema, c.current)
	return nil
}

// suppress marks the file's rows whose keys have been erased.
func (c *comparison) suppress(ctx context.Context) error {
	return c.eachSuppressed(ctx, c.eachFileRow, func(key string) {
		if e := c.index.find(key); e != nil {
			e.old = suppressed
		}
	})
}

func (c *comparison) readTable(ctx context.Context) error {
	return winners(ctx, c.pager, c.feed.Head)(c.match)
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
