package mirror

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zeebo/xxh3"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// Layout is the columns of a feed's table: those of its schema, and then one of text for each part of the key that rows leave out.
type Layout struct {
	Columns []Column
	Key     []int // places among Columns
	// Mirrored says that the cells came from a database, where an empty value is not null.
	Mirrored bool

	members []string // the columns that rows have
}

// Column is one column of a [Layout].
type Column struct {
	Name string
	Type table.Type // a decimal has no precision if it stands for a database's that has none
}

func newLayout(schema api.Schema, mirrored bool) (*Layout, error) {
	l := &Layout{members: schema.Names(), Mirrored: mirrored}
	for _, column := range schema.Columns {
		t, err := table.ParseType(column.Type)
		if err != nil {
			return nil, Refusef("the column %.80q has an %w", column.Name, err)
		}
		if mirrored && isInferredDecimal(column) {
			t = table.Type{Kind: table.KindDecimal}
		}
		l.Columns = append(l.Columns, Column{column.Name, t})
	}
	for _, name := range schema.Key {
		place := slices.Index(l.members, name)
		if place < 0 {
			place, l.Columns = len(l.Columns), append(l.Columns, Column{name, table.Type{Kind: table.KindText}})
		}
		l.Key = append(l.Key, place)
	}
	return l, nil
}

// signature changes with any change of the columns that calls for a look at every row.
func (l *Layout) signature() string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q %v", l.Columns, l.Key)))
}

func (r *replica) layout(ctx context.Context) (*Layout, error) {
	schema, err := r.feed.Schema(ctx, api.AtCommit(r.wanted.Commit))
	if errors.Is(err, api.ErrSchemaNotFound) {
		return nil, Refusef("the feed has no schema, from which to make a table: give it one with `sealfeed schema set %s`", r.Feed)
	} else if err != nil {
		return nil, err
	}
	return newLayout(schema, r.info.Source != api.Source{})
}

// Row is a row of a feed. It is good until the next is asked for.
type Row struct {
	Key     []byte
	Cells   []jsontext.Value // as they are stored, for each column of the layout; nil where there is none
	Deleted bool             // then it has only the cells of the key
}

// Rows yields rows, each with a key of its own.
type Rows iter.Seq2[*Row, error]

func (r *replica) query(l *Layout) api.ScanQuery {
	return api.ScanQuery{
		At: api.AtCommit(r.wanted.Commit), Columns: l.members, Fields: []api.ScanField{api.FieldKey, api.FieldTombstone}, Stored: true,
	}
}

func (r *replica) allRows(ctx context.Context, l *Layout) Rows {
	return l.rowsOf(r.feed.Scan(ctx, r.query(l)))
}

// changes returns the last change of each key since the stored bookmark.
func (r *replica) changes(ctx context.Context, l *Layout) (Rows, error) {
	q := r.query(l)
	q.Mode, q.From, q.Since = api.Latest, api.AtCommit(r.stored.Commit), api.Earliest
	plan, err := r.feed.PlanScan(ctx, q, 1)
	if err != nil {
		return nil, err
	}
	return l.rowsOf(r.feed.ScanPart(ctx, q, plan.Parts[0])), nil
}

func (l *Layout) rowsOf(pages iter.Seq2[api.ScanPage, error]) Rows {
	var empty arrow.Batch
	for _, name := range l.members {
		empty = append(empty, arrow.NewColumn(name, table.Type{Kind: table.KindJSON}))
	}
	empty = append(empty, arrow.NewColumn("", table.Type{Kind: table.KindText}), arrow.NewColumn("", table.Type{Kind: table.KindBoolean}))
	return func(yield func(*Row, error) bool) {
		row := &Row{Cells: make([]jsontext.Value, len(l.Columns))}
		for page, err := range pages {
			var batch arrow.Batch
			if err == nil {
				batch, err = empty.Read(page.Arrow)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range batch.Len() {
				if l.read(row, batch, i) && !yield(row, nil) {
					return
				}
			}
		}
	}
}

// read sets row to one of a page's. It returns false for the tombstone of a key that no row can have.
func (l *Layout) read(row *Row, batch arrow.Batch, at int) bool {
	members := len(l.members)
	for i := range members {
		if row.Cells[i] = nil; !batch[i].IsNull(at) {
			row.Cells[i] = batch[i].Bytes(at)
		}
	}
	row.Key, row.Deleted = batch[members].Bytes(at), batch[members+1].Int(at) == 1
	if !row.Deleted && members == len(l.Columns) {
		return true
	}
	parts := []string{string(row.Key)}
	if len(l.Key) > 1 {
		parts = table.KeyParts(parts[0])
	}
	if len(parts) != len(l.Key) {
		return false
	}
	for part, column := range l.Key {
		if !row.Deleted && column < members {
			continue
		}
		t := l.Columns[column].Type
		row.Cells[column] = table.AppendQuoted(nil, parts[part])
		if t.Kind == table.KindJSON && jsontext.Value(parts[part]).IsValid() {
			row.Cells[column] = jsontext.Value(parts[part])
		}
		if v, err := t.Parse(row.Cells[column]); (err != nil || v.Null) && !t.IsNonFinite(row.Cells[column]) {
			return false
		}
	}
	return true
}
