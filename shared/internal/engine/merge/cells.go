package merge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// keysAtOnce bounds the payloads that are in memory together, at three for each key.
const keysAtOnce = 128

// rowOffsets is where the three sides have a key's rows.
type rowOffsets struct{ base, left, right api.Offset }

// changesByCell is [Merger.changes], but looks at the cells of each row that both sides have changed. The policy says from
// which side to take what is still a conflict.
func (m *Merger) changesByCell(
	ctx context.Context, c *comparison, after []byte, policy api.ConflictPolicy, yield func(*change) bool,
) error {
	var waiting []*change // from the first that needs its payloads
	var failure error
	more := true
	flush := func() bool {
		failure = c.settleByCell(ctx, waiting)
		for i := 0; i < len(waiting) && more && failure == nil; i++ {
			more = yield(waiting[i])
		}
		waiting = waiting[:0]
		return more && failure == nil
	}
	err := m.changes(ctx, c, after, func(ch *change) bool {
		if ch.conflict && (policy == api.ConflictLeft || policy == api.ConflictRight) {
			ch.take = api.Side(policy)
		}
		if len(waiting) == 0 && !ch.mayMerge() {
			more = yield(ch)
			return more
		}
		waiting = append(waiting, ch.clone())
		return len(waiting) < keysAtOnce || flush()
	})
	if err == nil && failure == nil {
		flush()
	}
	return cmp.Or(err, failure)
}

// mayMerge reports whether both sides have changed a key that all three have.
func (ch *change) mayMerge() bool {
	isLive := func(e *pack.Entry) bool { return e != nil && !e.Tombstone }
	return ch.conflict && isLive(ch.base) && isLive(ch.left) && isLive(ch.right)
}

func (ch *change) offsets() rowOffsets {
	return rowOffsets{ch.base.Offset, ch.left.Offset, ch.right.Offset}
}

func (ch *change) clone() *change {
	own := *ch
	own.key = bytes.Clone(ch.key)
	for _, entry := range []**pack.Entry{&own.base, &own.left, &own.right} {
		if *entry != nil {
			*entry = new(**entry)
		}
	}
	return &own
}

func (c *comparison) settleByCell(ctx context.Context, changes []*change) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(ch *change) bool { return !ch.mayMerge() })
	if len(changes) == 0 {
		return nil
	}
	keys := make([]rowOffsets, len(changes))
	for i, ch := range changes {
		keys[i] = ch.offsets()
	}
	rows, err := c.readRows(ctx, keys)
	if err != nil {
		return err
	}
	for _, ch := range changes {
		_, merged, isRow := rows.merge(ch.offsets(), ch.take)
		if !isRow {
			continue
		}
		ch.prefer, ch.columns, ch.conflict = ch.take, merged.Conflicts, len(merged.Conflicts) > 0
		switch {
		case !merged.FromRight:
			ch.take = api.Left
		case !merged.FromLeft:
			ch.take = api.Right
		default:
			ch.take = api.Both
		}
	}
	return nil
}

// sideRows is some records of each side, by offset.
type sideRows struct {
	schema            *table.Schema // the left's
	base, left, right map[api.Offset]*api.Record
}

func (c *comparison) readRows(ctx context.Context, keys []rowOffsets) (rows sideRows, err error) {
	read := func(s side, offsetOf func(rowOffsets) api.Offset) map[api.Offset]*api.Record {
		records := make(map[api.Offset]*api.Record, len(keys))
		for _, key := range keys {
			records[offsetOf(key)] = nil
		}
		if err == nil {
			err = s.RecordsInOrder(ctx, slices.Sorted(maps.Keys(records)), func(r *api.Record) bool {
				records[r.Offset] = new(*r)
				return true
			})
		}
		return records
	}
	rows.schema, err = c.left.SchemaAt(ctx, c.left.at.Commit)
	rows.base = read(c.base, func(o rowOffsets) api.Offset { return o.base })
	rows.left = read(c.left, func(o rowOffsets) api.Offset { return o.left })
	rows.right = read(c.right, func(o rowOffsets) api.Offset { return o.right })
	return rows, err
}

// merge returns the record that has both sides' changes. It is not ok unless all three are rows whose cells are all that they
// say: a writer's own fingerprint, or headers that differ, stand for a record as a whole.
func (rows sideRows) merge(at rowOffsets, prefer api.Side) (_ api.Record, _ table.MergedRow, ok bool) {
	base, left, right := rows.base[at.base], rows.left[at.left], rows.right[at.right]
	for _, r := range []*api.Record{base, left, right} {
		if !table.IsRow(r) || len(r.Fingerprint) > 0 || !maps.Equal(r.Headers, left.Headers) {
			return api.Record{}, table.MergedRow{}, false
		}
	}
	merged := rows.schema.MergeRows(base.Value, left.Value, right.Value, prefer)
	record := api.Record{Key: left.Key, Form: api.JSON, Value: merged.Row, Headers: left.Headers, HasVersion: true}
	return record, merged, len(merged.Row) <= api.MaxPayloadBytes
}

// mergedRows returns the records for the first of what is taken from both sides, as many as fit in a batch.
func (c *comparison) mergedRows(ctx context.Context, taken []mergedRecord) (records []api.Record, err error) {
	var size int64
	for some := range slices.Chunk(taken, keysAtOnce) {
		keys := make([]rowOffsets, len(some))
		for i, t := range some {
			keys[i] = t.cells.rowOffsets
		}
		rows, err := c.readRows(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, t := range some {
			r, _, _ := rows.merge(t.cells.rowOffsets, t.cells.prefer) // It was ok when the merge was planned.
			r.Version = t.version
			if records, size = append(records, r), size+record.Bytes(&r); size >= batchBytes {
				return records, nil
			}
		}
	}
	return records, nil
}

// name says which key, and which of its cells, a conflict is in.
func (ch *change) name() string {
	if len(ch.columns) == 0 {
		return fmt.Sprintf("%.200q", ch.key)
	}
	return fmt.Sprintf("%.200q (in %s)", ch.key, tablefile.ListNames(ch.columns))
}
