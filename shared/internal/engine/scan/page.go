package scan

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// pageRows is about how many of the feed's records make a page.
func (j *job) pageRows() int {
	const leastRowBytes = 32
	average := j.view.Head.Bytes/max(int64(j.view.Head.Offset), 1) + leastRowBytes
	return int(api.MaxPageBytes/average) + 1
}

// readRows yields at most limit of the rows in [from, to), until yield refuses one. It returns where the others start.
func (j *job) readRows(
	ctx context.Context, from, to api.Offset, limit int, yield func(*api.Record, *record.Commit) bool,
) (next api.Offset, err error) {
	step := j.pageRows() // at a time, so that little is read in vain
	for limit > 0 && from < to {
		offsets := j.rows.Take(from, min(step, limit)+1)
		end := to
		if n := len(offsets); n > min(step, limit) {
			end, offsets = min(to, offsets[n-1]), offsets[:n-1]
		}
		refused := false
		scan := view.Scan{Lo: from, Hi: end, Only: offsets, Records: len(offsets), Bytes: 4 * api.MaxPageBytes}
		err := j.view.Scan(ctx, scan, func(r *api.Record, commit *record.Commit) bool {
			if refused = !yield(r, commit); refused {
				end = r.Offset
			}
			return !refused
		})
		if refused || err != nil {
			return end, err
		}
		from, limit = end, limit-len(offsets)
	}
	return from, nil
}

// page reads the next rows of the part.
func (j *job) page(ctx context.Context, columns []column) (api.ScanPage, error) {
	b := j.newBuilder(columns)
	limit := j.pageRows()
	b.batch.Expect(min(cmp.Or(j.Limit, limit), limit, int(j.place.stop-j.place.next)), api.MaxPageBytes)
	var failure error
	stop := j.place.stop
	if j.ends != nil {
		stop = min(stop, j.ends.endOfPart(j.place.next))
	}
	next, err := j.readRows(ctx, j.place.next, stop, min(cmp.Or(j.Limit, limit), limit), func(r *api.Record, commit *record.Commit) bool {
		if !b.hasRoomFor(r) {
			return false
		}
		if j.History {
			if failure = j.findValidity(ctx, &b.validity, r, commit); failure != nil {
				return false
			}
		}
		failure = b.add(r)
		return failure == nil
	})
	if err := cmp.Or(failure, err); err != nil {
		return api.ScanPage{}, err
	}
	page := api.ScanPage{Commit: j.place.span.HiCommit, Arrow: b.batch.AppendStream(j.Buffer)}
	if j.place.next = next; next < j.place.stop {
		page.Next = j.place.token(j.view)
	}
	return page, nil
}

// builder turns records into columns.
type builder struct {
	columns []column
	numbers []int // the splitter's, of each column that comes from a member
	row     *splitter
	stored  bool
	batch   arrow.Batch
	room    int    // bytes that the page is sure to have left
	quoted  []byte // a key

	validity validity // of the row that is being added to a history
}

func (j *job) newBuilder(columns []column) *builder {
	var names []string
	if j.survey != nil {
		names = j.survey.names()
	}
	b := &builder{columns: columns, row: newSplitter(names, false), stored: j.Stored}
	for _, c := range columns {
		number, known := b.row.numbers[c.name]
		if !known && (c.source == fromMember || c.source == fromEither) {
			number = b.row.add(c.name)
		}
		b.numbers, b.batch = append(b.numbers, number), append(b.batch, arrow.NewColumn(c.name, c.typ))
	}
	return b
}

// hasRoomFor reports whether a record fits the page. The first always does.
func (b *builder) hasRoomFor(r *api.Record) bool {
	// JSON's escapes can make one byte six.
	const widestValue, widestEscape, widestValidity, columnMetadata = 17, 6, 80, 160
	need := widestValidity + widestValue*len(b.columns) + (1+widestEscape)*len(r.Key) + len(r.Value)
	if r.Form != api.JSON {
		need += (widestEscape - 1) * len(r.Value)
	}
	if need > b.room {
		b.room = api.MaxPageBytes - b.batch.Size()
		for i := range b.columns {
			b.room -= columnMetadata + len(b.columns[i].name)
		}
	}
	b.room -= need
	return b.room >= 0 || b.batch.Len() == 0
}

func (b *builder) add(r *api.Record) error {
	var payload jsontext.Value // unless it is a row
	if !b.row.split(r) && r.Form != api.Tombstone {
		payload = table.WholeValue(r.Form, r.Value)
	}
	for i := range b.columns {
		c, out := &b.columns[i], &b.batch[i]
		var cell jsontext.Value
		switch {
		case c.source == fromField:
			appendField(out, c.field, r)
			continue
		case c.source >= fromValidFrom:
			value := b.validity.of(c.source)
			if value.cell != nil && c.typ == value.typ {
				out.AppendInt(value.number)
				continue
			}
			if cell = value.cell; cell == nil && b.stored {
				cell = jsontext.Value("null")
			}
		case c.source == fromMember, c.source == fromEither && payload == nil:
			cell = b.row.cells[b.numbers[i]]
		case c.source != fromKey:
			cell = payload
		case r.Key != "":
			b.quoted = table.AppendQuoted(b.quoted[:0], r.Key)
			cell = b.quoted
		}
		if b.stored && cell != nil {
			out.AppendBytes(cell)
		} else if err := out.AppendCell(cell); err != nil {
			return api.ErrInvalidRecord.Withf("in the column %.80q of the key %.80q, %v", c.name, r.Key, err)
		}
	}
	return nil
}

func appendField(out *arrow.Column, field api.ScanField, r *api.Record) {
	switch field {
	case api.FieldKey:
		if r.Key == "" {
			out.AppendNull()
		} else {
			out.AppendBytes([]byte(r.Key))
		}
	case api.FieldOffset:
		out.AppendInt(int64(r.Offset))
	case api.FieldCommit:
		out.AppendInt(int64(r.Commit))
	case api.FieldVersion:
		out.AppendInt(r.Version)
	case api.FieldTombstone:
		if r.Form == api.Tombstone {
			out.AppendInt(1)
		} else {
			out.AppendInt(0)
		}
	}
}
