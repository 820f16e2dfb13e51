package scan

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// calendar gives the commits of a history their times.
type calendar struct {
	first    record.Date // the first business date, or 0 if there are none
	instants int64       // how many of the commits have a time that is more than a day
}

func calendarOf(log []record.CommitBoundary) (c calendar) {
	if i := slices.IndexFunc(log, func(m record.CommitBoundary) bool { return m.AsOf != 0 }); i >= 0 {
		c.first = log[i].AsOf
	}
	for _, m := range log {
		if !c.dateOf(m).IsDay() {
			c.instants++
		}
	}
	return c
}

// dateOf returns a commit's business date, or else its own time. Times must not go back, so a commit that was made before
// the feed had dates, but later than the first of them, counts as part of that one.
func (c calendar) dateOf(m record.CommitBoundary) record.Date {
	if m.AsOf != 0 {
		return m.AsOf
	}
	if made := record.InstantDate(m.Time); c.first == 0 || made < c.first {
		return made
	}
	return c.first
}

func (c calendar) columnType() table.Type {
	if c.first != 0 && c.instants == 0 {
		return table.Type{Kind: table.KindDate}
	}
	return table.Type{Kind: table.KindTimestampTZ}
}

func (j *job) withValidity(columns []column) []column {
	when, none := j.place.calendar.columnType(), new(table.Profile)
	none.Kind = when.Kind
	return append(columns,
		column{name: freeName(columns, "valid_from"), typ: when, source: fromValidFrom, profile: none},
		column{name: freeName(columns, "valid_to"), typ: when, source: fromValidTo, profile: none},
		column{name: freeName(columns, "commit"), typ: integerType, source: fromCommit, profile: none})
}

// value is a cell that the history adds, both as JSON and in its own type. The zero value is null.
type value struct {
	cell   jsontext.Value
	typ    table.Type
	number int64
}

// validity is what the history adds to a row.
type validity struct {
	from, to, commit value
	times            map[api.CommitNum]value // that the page has needed so far
}

func (v *validity) of(s source) *value {
	switch s {
	case fromValidFrom:
		return &v.from
	case fromValidTo:
		return &v.to
	default:
		return &v.commit
	}
}

// findValidity moves v on to a row.
func (j *job) findValidity(ctx context.Context, v *validity, r *api.Record, commit *record.Commit) error {
	if v.commit.number != int64(r.Commit) {
		v.commit = value{cell: strconv.AppendInt(nil, int64(r.Commit), 10), typ: integerType, number: int64(r.Commit)}
		if v.from = (value{}); r.Offset >= j.view.Floor.Log.Offset { // What compaction kept may have been there before it was written.
			v.from = j.place.calendar.valueOf(commit.End)
		}
	}
	end := j.ends.of(r.Offset)
	if v.to = v.times[end]; end == 0 || v.to.cell != nil {
		return nil
	}
	boundary, err := j.view.Search(ctx, func(m record.CommitBoundary) bool { return m.Commit <= end })
	if v.times == nil {
		v.times = make(map[api.CommitNum]value)
	}
	v.to = j.place.calendar.valueOf(boundary)
	v.times[end] = v.to
	return err
}

func (c calendar) valueOf(m record.CommitBoundary) value {
	const microsPerDay = int64(24 * time.Hour / time.Microsecond)
	start := c.dateOf(m).Start()
	v, text := value{typ: c.columnType(), number: int64(start)}, api.Instant(start.Time())
	if v.typ.Kind == table.KindDate {
		v.number, text = v.number/microsPerDay, api.Day(start.Time())
	}
	v.cell = table.AppendQuoted(nil, string(text))
	return v
}
