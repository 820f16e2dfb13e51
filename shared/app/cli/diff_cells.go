package cli

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// cell is one field of a changed row, or the whole of a value that is not a JSON object.
type cell struct {
	field         string         // empty for a whole value
	before, after jsontext.Value // nil where it is absent
}

// changedCells returns the cells of a change that differ: for a row that was added or deleted, all of them.
func changedCells(change api.Change) []cell {
	before, after := change.Before.Members(), change.After.Members()
	fields := change.Fields
	if change.Before == nil {
		fields = slices.Sorted(maps.Keys(after))
	} else if change.After == nil {
		fields = slices.Sorted(maps.Keys(before))
	}
	if len(fields) == 0 {
		return []cell{{before: wholeValue(change.Before), after: wholeValue(change.After)}}
	}
	cells := make([]cell, len(fields))
	for i, field := range fields {
		cells[i] = cell{field, before[field], after[field]}
	}
	return cells
}

func wholeValue(side *api.KeyValue) jsontext.Value {
	if side == nil {
		return nil
	}
	return table.WholeValue(side.Form, side.Value)
}

// plainText returns a string without its quotes, and any other value as JSON.
func plainText(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

// cellLine is a line of a diff on a terminal.
type cellLine struct{ change, key, text string }

var cellView = view[cellLine]{
	columns: []string{"CHANGE", "KEY", "CELLS"},
	cells:   func(l cellLine) []string { return []string{l.change, l.key, l.text} },
	none:    "No differences.",
}

// cellLines yields a line for each updated cell, and one for each row that was added or deleted.
func cellLines(changes iter.Seq2[api.Change, error]) iter.Seq2[cellLine, error] {
	return expand(changes, func(change api.Change) (lines []cellLine) {
		kind := kindOf(change)
		var texts []string
		for _, c := range changedCells(change) {
			texts = append(texts, when(c.field != "", c.field+": ")+c.describe(kind))
		}
		if kind != keyUpdated {
			texts = []string{strings.Join(texts, ", ")}
		}
		for _, text := range texts {
			lines = append(lines, cellLine{kind, change.Key, text})
		}
		return lines
	})
}

func (c cell) describe(kind string) string {
	before, after := visibleText(c.before), visibleText(c.after)
	switch {
	case kind == keyAdded:
		return after
	case kind == keyDeleted && c.before == nil:
		return "(its value has been trimmed)"
	case kind == keyDeleted:
		return before
	case before == after: // such as "1" and 1
		before, after = string(c.before), string(c.after)
	}
	before, after = aroundDifference([]rune(before), []rune(after))
	return before + " → " + after
}

// visibleText is plainText, but keeps the quotes where they show something.
func visibleText(value jsontext.Value) string {
	if value == nil {
		return "(absent)"
	}
	if text := plainText(value); text != "" && text == strings.TrimSpace(text) {
		return text
	}
	return string(value)
}

// aroundDifference cuts two long texts down to the place where they start to differ.
func aroundDifference(a, b []rune) (string, string) {
	const width, lead = 40, 10
	start := 0
	if max(len(a), len(b)) > width {
		for start < min(len(a), len(b)) && a[start] == b[start] {
			start++
		}
		start = max(start-lead, 0)
	}
	cut := func(text []rune) string {
		end := min(start+width, len(text))
		return when(start > 0, "…") + string(text[start:end]) + when(end < len(text), "…")
	}
	return cut(a), cut(b)
}

// writeCells writes a CSV file with a row for each changed cell.
func (c *cli) writeCells(ctx context.Context, path string, changes iter.Seq2[api.Change, error]) error {
	if name := strings.ToLower(path); !strings.HasSuffix(name, ".csv") && !strings.HasSuffix(name, ".csv.gz") {
		return usagef("--out takes a file whose name ends in .csv or .csv.gz; for JSON, use --values in a pipe")
	}
	rows := expand(changes, func(change api.Change) (rows [][]string) {
		for _, c := range changedCells(change) {
			rows = append(rows, []string{change.Key, kindOf(change), c.field, plainText(c.before), plainText(c.after)})
		}
		return rows
	})
	written, escaped, err := export.WriteRows(ctx, path, []string{"key", "change", "field", "before", "after"}, rows)
	if err != nil {
		return err
	}
	c.notef("Wrote %d changed cells to %s.%s", written, path,
		when(escaped > 0, " A spreadsheet would have run "+number(escaped)+" of its cells, which now start with '."))
	return nil
}

// diffSummary counts the keys of a diff, and in how many of the updated ones each field differs.
type diffSummary struct {
	Added   int64            `json:"added"`
	Updated int64            `json:"updated"`
	Deleted int64            `json:"deleted"`
	Fields  map[string]int64 `json:"fields"`
}

func (c *cli) printSummary(changes iter.Seq2[api.Change, error]) error {
	summary := diffSummary{Fields: map[string]int64{}}
	for change, err := range changes {
		if err != nil {
			return err
		}
		switch kindOf(change) {
		case keyAdded:
			summary.Added++
		case keyDeleted:
			summary.Deleted++
		default:
			summary.Updated++
		}
		for _, field := range change.Fields {
			summary.Fields[field]++
		}
	}
	return printOne(c, summaryView, summary)
}

var summaryView = view[diffSummary]{
	columns: []string{"ADDED", "UPDATED", "DELETED", "FIELDS"},
	cells: func(s diffSummary) []string {
		var fields []string
		for _, name := range slices.Sorted(maps.Keys(s.Fields)) {
			fields = append(fields, name+": "+number(s.Fields[name]))
		}
		return []string{number(s.Added), number(s.Updated), number(s.Deleted), strings.Join(fields, ", ")}
	},
}
