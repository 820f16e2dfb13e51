package load

import (
	"context"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// deletions is the keys that the feed has and a snapshot lacks. A file that is cut short lacks millions, so they wait in a spool.
type deletions struct {
	tombstones spool // each at the version of its key's winner
	count      int64
	spared     map[string]bool // a plain append has written them since they were erased
}

func (d *deletions) add(key string, version int64) error {
	d.count++
	_, err := d.tombstones.add(&row{Record: api.Record{Key: key, Version: version, HasVersion: true, Form: api.Tombstone}})
	return err
}

func (d *deletions) spare(key string) {
	if d.spared == nil {
		d.spared = make(map[string]bool)
	}
	d.spared[key] = true
	d.count--
}

// each is the [eachRow] of the tombstones, in the table's order.
func (d *deletions) each(visit func(*api.Record) error) error {
	return d.tombstones.each(func(r *api.Record) error {
		if d.spared[r.Key] {
			return nil
		}
		return visit(r)
	})
}

// respelt is a key that the file lacks, and that a text file would have written in another way.
type respelt struct {
	key     string
	version int64
	old     place
}

// noteMissing takes a present row whose key the file lacks.
func (c *comparison) noteMissing(old *api.Record) error {
	switch {
	case c.conformer != nil && c.conformer.dialect.IsText && c.writtenKey(old.Key) != old.Key:
		at, err := c.olds.add(&row{Record: *old})
		c.respelt = append(c.respelt, respelt{strings.Clone(old.Key), old.Version, at})
		return err
	case c.job.Snapshot:
		return c.deletions.add(old.Key, old.Version)
	}
	return nil
}

// settleMissing decides which keys to delete, once every row of the table has had its chance to match one of the file's.
func (c *comparison) settleMissing(ctx context.Context) error {
	for _, missing := range c.respelt {
		if e := c.index.find(c.writtenKey(missing.key)); e != nil && e.old == 0 {
			e.old = missing.old
		} else if c.job.Snapshot {
			if err := c.deletions.add(missing.key, missing.version); err != nil {
				return err
			}
		}
	}
	err := c.eachSuppressed(ctx, c.deletions.each, c.deletions.spare)
	c.held -= int64(len(c.deletions.spared))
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
