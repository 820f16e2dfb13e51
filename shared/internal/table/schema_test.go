package table

import (
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func profileOf(t *testing.T, array string) *Profile {
	var p Profile
	for _, cell := range cellsOf(t, array) {
		p.Observe(cell)
	}
	return &p
}

func TestATypeIsInferredOnlyWhereNoCellChangesItsMeaning(t *testing.T) {
	for cells, want := range map[string]string{
		`["1","-20",""]`: "integer", `["02134"]`: "text", `["+44"]`: "text", `["1.2","1.25"]`: "decimal(18,2)", `["1","2.50"]`: "decimal(18,2)",
		`["1.1","1.10"]`: "text", `["1.1","1.20","3"]`: "decimal(18,2)", `["12","12.0"]`: "text", `[1.1,1.10]`: "decimal(18,2)",
		`["1e3"]`: "text", `["0.5","1e-05"]`: "double", `[0.30000000000000004]`: "double", `["0.30000000000000004"]`: "decimal(18,17)",
		`["",null]`: "undecided", `["1,20"]`: "text", `["03/01/2026"]`: "text", `[1,"2"]`: "integer", `[1,"n/a"]`: "json", `[[1],{}]`: "json",
		`["true","False"]`: "boolean", `["true","TRUE"]`: "text", `["1 Mar 2026"]`: "date", `["1 Mar 2026","2026-03-01"]`: "text",
		`["10:00:00","10:00:00.5"]`: "time", `["3:16"]`: "text", `["2026-03-01 10:00:00","2026-03-01 10:00:00.250"]`: "timestamp",
		`["2026-03-01T10:00:00.5","2026-03-01T10:00:00.50"]`: "text", `["2026-03-01T10:00:00+01:00","2026-07-01T10:00:00+02:00"]`: "timestamptz",
		`["2026-03-01","2026-03-01T10:00:00"]`: "text", `["9223372036854775808"]`: "decimal(19,0)", `["` + strings.Repeat("9", 39) + `"]`: "text",
	} {
		p := profileOf(t, cells)
		twins := Twins{Type: p.Type()}
		for _, cell := range cellsOf(t, cells) {
			twins.Observe(cell)
		}
		got := p.Type().String()
		if twins.Found {
			got = "text"
		}
		if got != want || (twins.Found && !p.MayHaveTwins()) {
			t.Errorf("%s is %s, want %s; the profile may have twins: %v", cells, got, want, p.MayHaveTwins())
		}
	}
}

func TestAKeyColumnHasATypeOnlyIfOneSpellingGivesBackEveryKey(t *testing.T) {
	for cells, want := range map[string]string{
		`["1","2"]`: "integer ", `["1.5"]`: "text ", `["TRUE"]`: "boolean TRUE", `["1 Mar 2026"]`: "text ",
		`["2026-03-01 10:00:00"]`:                                   "timestamp YYYY-MM-DD hh:mm:ss",
		`["2026-03-01T10:00:00","2026-03-01T10:00:00.250000"]`:      "timestamp YYYY-MM-DDThh:mm:ss[.ffffff]",
		`["2026-03-01T10:00:00.000Z","2026-03-01T10:00:00.125Z"]`:   "timestamptz YYYY-MM-DDThh:mm:ss.fffZ",
		`["2026-03-01 10:00:00.5-05","2026-03-01 10:00:00-05"]`:     "timestamptz YYYY-MM-DD hh:mm:ss-05",
		`["2026-03-01T10:00:00+01:00","2026-07-01T10:00:00+02:00"]`: "text ",
		`["2026-03-01 10:00"]`:                                      "text ",
	} {
		within, spelling := profileOf(t, cells).KeyType()
		format := spelling.KeyFormat(within)
		if got := within.String() + " " + format; got != want {
			t.Errorf("%s is %q, want %q", cells, got, want)
		}
		spelling, _ = ParseKeyFormat(format, within)
		for _, cell := range cellsOf(t, cells) {
			value, _ := within.Parse(cell)
			if got := spelling.Append(nil, within, &value); string(got) != string(Text(cell)) {
				t.Errorf("%s comes back as %s", cell, got)
			}
		}
	}
}

func orders(t *testing.T) *Schema {
	schema, err := NewSchema(api.Schema{Key: []string{"at", "id"}, Columns: []api.Column{
		{Name: "at", Type: "timestamp", KeyFormat: "YYYY-MM-DD hh:mm:ss"}, {Name: "id", Type: "integer"}, {Name: "qty", Type: "integer"},
		{Name: "price", Type: "decimal(4,2)", Declared: true}, {Name: "note", Type: "undecided"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestARecordIsHeldToTheSchema(t *testing.T) {
	const key, cells = `["2026-03-01 10:00:00","7"]`, `"at":"2026-03-01T10:00:00.000","id":7.0`
	for _, test := range []struct{ key, value, want string }{
		{key, `{` + cells + `}`, key},
		{`["2026-03-01T10:00:00","7.0"]`, `{` + cells + `,"qty":null}`, key},
		{`["2026-03-01T10:00:00","7"]`, ``, key},
		{`other`, ``, `other`},
		{`["2026-03-01 10:00:00","8"]`, `{` + cells + `}`, `the column "id" gives the row another key`},
		{``, `{` + cells + `}`, `the record has none`},
		{key, `{` + cells + `,"qty":"n/a"}`, `in the column "qty", "n/a" is not of the type integer`},
		{key, `{` + cells + `,"price":1.234}`, `in the column "price"`},
		{key, `{"at":"2026-03-01 10:00:00","id":7.5}`, `in the column "id"`},
		{key, `{` + cells + `,"colour":1}`, `the column "colour" is not in`},
		{key, `{` + cells + `,"id":7}`, `twice`},
		{key, `[1]`, `not a JSON object`},
	} {
		r := api.Record{Key: test.key, Form: api.JSON, Value: []byte(test.value)}
		if test.value == "" {
			r.Form = api.Tombstone
		}
		misfit := orders(t).NewChecker().Record(&r)
		if (misfit == nil && r.Key != test.want) || (misfit != nil && !strings.Contains(misfit.Error(), test.want)) {
			t.Errorf("%s %s: got the key %s and %v, want %s", test.key, test.value, r.Key, misfit, test.want)
		}
	}
}

func TestInferredTypesWidenAndLoseNothing(t *testing.T) {
	schema := orders(t)
	checker := schema.NewChecker()
	for _, cell := range cellsOf(t, `[1.5, "2.25", 3]`) {
		if misfit := checker.Cell(2, cell); misfit != nil {
			t.Fatal(misfit)
		}
	}
	if misfit := checker.Cell(4, []byte(`"2026-03-01"`)); misfit != nil {
		t.Fatal(misfit)
	}
	widened, changed := checker.Widened()
	if !changed || widened.Columns[2].Type != "decimal(21,2)" || widened.Columns[4].Type != "date" || !Widens(schema.Schema, widened) {
		t.Errorf("got %+v", widened)
	}
	if Widens(widened, schema.Schema) || schema.NewFixedChecker().Cell(2, []byte("1.5")) == nil {
		t.Error("a type narrowed by itself, or a fixed one widened")
	}
	for column, name := range map[int]api.ColumnType{1: "decimal(38,0)", 2: "text", 3: "decimal(9,2)"} {
		other, _ := schema.NewChecker().Widened()
		if other.Columns[column].Type = name; Widens(schema.Schema, other) {
			t.Errorf("%+v counts as widened", other.Columns[column])
		}
	}
}
