package table

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func typeNamed(t *testing.T, name string) Type {
	t.Helper()
	parsed, err := ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func cellsOf(t *testing.T, array string) (cells []jsontext.Value) {
	t.Helper()
	var values []json.RawMessage
	if err := json.Unmarshal([]byte(array), &values); err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		cells = append(cells, jsontext.Value(value))
	}
	return cells
}

func TestCellsAreEqualByType(t *testing.T) {
	// The cells of one group are equal, and differ from those of the type's other groups.
	for name, groups := range map[string][]string{
		"integer": {
			`[12,"12"," 12.0 ","1.2e1","+12",12.000,"120e-1"]`, `[-12]`, `[0,"-0","0.0"]`, `[null,""," "]`, `["-9223372036854775808"]`,
		},
		"decimal(6,3)": {`[1.2,"1.20","01.200","12e-1"]`, `[0.5,".5"]`, `[-1.2]`, `[120,"120."]`},
		"double":       {`[0.1,"1e-1","0.10"]`, `["NaN","nan"]`, `["Infinity","inf"]`, `[0,"-0"]`},
		"boolean":      {`[true,"TRUE","True"," true ",1]`, `[false,"FALSE","0"]`},
		"date":         {`["2026-03-01","2026/03/01","1 Mar 2026","01-Mar-2026","March 1, 2026","2026-03-01T00:00:00"]`, `["2026-01-03"]`},
		"time":         {`["09:05","9:05:00","09:05:00.000"]`, `["09:05:00.000001"]`},
		"timestamp":    {`["2026-03-01 00:00:00","2026-03-01T00:00:00.000000000","2026-03-01"]`, `["1969-12-31T23:59:59.5"]`},
		"timestamptz":  {`["2026-03-01T10:00:00Z","2026-03-01 11:00:00+01","2026-03-01T04:30:00-0530","2026-03-01 10:00 UTC"]`, `["2026-03-01T10:00:00+01:00"]`}, //nolint:lll // One case.
		"text":         {`["12",12]`, `["12.0"]`, `[""]`, `[null]`, `[" 12"]`},
		"json":         {`[{"a":1,"b":[2]},{"b":[2],"a":1}]`, `["1"]`, `[1]`},
		"binary":       {`["AP8="]`, `["AP4="]`},
	} {
		within := typeNamed(t, name)
		for i, group := range groups {
			for j, other := range groups {
				for _, a := range cellsOf(t, group) {
					for _, b := range cellsOf(t, other) {
						if _, err := within.Parse(a); err != nil || within.Equal(a, b) != (i == j) {
							t.Errorf("as %s, %s and %s: equal is %v, and the error %v", name, a, b, i != j, err)
						}
					}
				}
			}
		}
	}
}

func TestACellThatCouldMeanTwoThingsNamesItsOption(t *testing.T) {
	for _, test := range []struct{ name, cell, cure string }{
		{"integer", `"007"`, "--type c=text"}, {"integer", `"1.200"`, "--decimal-comma"}, {"integer", `"1,200"`, "--thousands-comma"},
		{"integer", `"n/a"`, "--null"}, {"integer", `1.5`, "decimal(P,S)"}, {"integer", `"9223372036854775808"`, "decimal(P,S)"},
		{"integer", `"1e99999"`, "--type"}, {"decimal(4,2)", `"1,20"`, "--decimal-comma"}, {"decimal(4,2)", `100`, "decimal(P,S)"},
		{"decimal(4,2)", `"NaN"`, "--null"}, {"double", `"0x10"`, "--type"}, {"boolean", `"maybe"`, "--type"},
		{"date", `"03/01/2026"`, "c=DD/MM/YYYY"}, {"date", `"3/25/26"`, "c=MM/DD/YY"}, {"date", `"2026-02-29"`, "--date-format"},
		{"date", `"2026-03-01 00:00:01"`, "--type"}, {"timestamp", `"2026-03-01T10:00:00Z"`, "--type"},
		{"timestamptz", `"2026-03-01T10:00:00"`, "--type"}, {"timestamp", `"2026-03-01T10:00:00.1234567"`, "--type"},
		{"time", `"24:00"`, "--type"}, {"text", `[1]`, "--type"}, {"binary", `"!"`, "--type"},
	} {
		if _, misfit := typeNamed(t, test.name).ParseIn("c", []byte(test.cell)); misfit == nil || !strings.Contains(misfit.Cure(), test.cure) {
			t.Errorf("%s as %s: %v, want the cure %s", test.cell, test.name, misfit, test.cure)
		} else if strings.Contains(misfit.Private(), strings.Trim(test.cell, `"`)) {
			t.Errorf("the message for storing has the value: %s", misfit.Private())
		}
	}
}

func TestDialects(t *testing.T) {
	format := func(text string) DateFormat {
		f, err := ParseDateFormat(text)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	german, american := Dialect{DecimalComma: true}, Dialect{ThousandsComma: true}
	for _, test := range []struct {
		dialect          Dialect
		name, text, want string
	}{
		{german, "integer", "1.200", "1200"}, {german, "double", "1,20", "1.20"}, {german, "double", "-1.234.567,891", "-1234567.891"},
		{german, "double", "1,200", "1.200"}, {german, "double", "1 200,5", "1200.5"}, {german, "double", "1.20", "refused"},
		{german, "double", "0.125", "refused"}, {german, "double", "1,200.50", "1,200.50"}, {german, "text", "1,20", "1,20"},
		{american, "integer", "1,200", "1200"}, {american, "double", "1,20", "1,20"}, {american, "double", "1.200", "1.200"},
		{Dialect{}, "double", "1,200.50", "1200.50"}, {Dialect{}, "double", "1,200.500", "1200.500"}, {Dialect{}, "double", "1,200", "1,200"},
		{Dialect{}, "double", "1'200", "1200"}, {Dialect{}, "double", "\u22125", "-5"}, {Dialect{}, "double", "1.200,50", "1.200,50"},
		{Dialect{}, "double", "1.200.000", "1.200.000"}, {Dialect{}, "double", "1,200,000", "1200000"},
		{Dialect{Date: format("DD.MM.YYYY")}, "date", "1.3.2026", "2026-03-01"},
		{Dialect{Date: format("MM/DD/YY")}, "date", "03/01/26", "2026-03-01"},
		{Dialect{Date: format("DD.MM.YYYY")}, "date", "2026-03-01", "2026-03-01"},
		{Dialect{Date: format("DD.MM.YYYY")}, "date", "3/1/26", "refused"},
		{Dialect{Date: format("yyyymmdd")}, "date", "20260301", "2026-03-01"},
		{Dialect{Date: format("M/D/YYYY h:mm AM")}, "timestamp", "3/1/2026 5:07 PM", "2026-03-01T17:07:00"},
		{Dialect{IsText: true}, "json", `{"b": 1, "a": 2}`, `{"a":2,"b":1}`}, {Dialect{IsText: true}, "json", `{"b"`, "refused"},
	} {
		cell, misfit := test.dialect.Plain("c", typeNamed(t, test.name), AppendQuoted(nil, test.text))
		got := string(Text(cell))
		if misfit != nil {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("%q as %s in %+v is %q, want %q", test.text, test.name, test.dialect, got, test.want)
		}
	}
	for _, bad := range []string{"DD.MM", "%d.%m.%Y", "DD.MM.YYYY 1", "MM/MM/YYYY"} {
		if _, err := ParseDateFormat(bad); err == nil {
			t.Errorf("%q passed as a date format", bad)
		}
	}
}

func TestNumbersAgreeWithBigRationals(t *testing.T) {
	numeral := rapid.StringMatching(`[-+]?[0-9]{1,12}(\.[0-9]{1,10})?(e-?[0-9])?`)
	within := Type{Kind: KindDecimal, Precision: 38, Scale: 19}
	rapid.Check(t, func(t *rapid.T) {
		var values [2]Value
		var exact [2]*big.Rat
		for i := range values {
			text := numeral.Draw(t, "numeral")
			var err error
			if values[i], err = within.Parse(AppendQuoted(nil, text)); err != nil {
				t.Skip("It has too many digits.")
			}
			exact[i], _ = new(big.Rat).SetString(text)
		}
		high, low := values[0].Number.Unscaled(within.Scale)
		unscaled := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(high), 64), new(big.Int).SetUint64(low))
		got := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(within.Scale)), nil))
		if order := within.Compare(&values[0], &values[1]); got.Cmp(exact[0]) != 0 || max(min(order, 1), -1) != exact[0].Cmp(exact[1]) {
			t.Fatalf("%s came back as %s, and against %s as %d", exact[0], got, exact[1], order)
		}
	})
}

// FuzzCell checks that whatever a type takes, it also takes as it spells it, and with the same value.
func FuzzCell(f *testing.F) {
	for _, seed := range []string{"1.2e1", "-0.50", "1 Mar 2026", "2026-03-01 10:00:00.5+01:00", "9:05", "TRUE", "AP8=", "1.234,5", "NaN"} {
		f.Add(seed, "DD.MM.YYYY hh:mm")
	}
	f.Fuzz(func(t *testing.T, text, format string) {
		cell := jsontext.Value(AppendQuoted(nil, strings.ToValidUTF8(text, "?")))
		var p Profile
		p.Observe(cell)
		if _, err := p.Type().Convert(cell); err != nil {
			t.Fatalf("it does not fit its own type: %v", err)
		}
		date, _ := ParseDateFormat(format)
		for kind := KindText; kind < KindJSON; kind++ {
			within := Type{Kind: kind, Precision: 38, Scale: 9}
			plain, misfit := Dialect{DecimalComma: len(text)%2 == 0, Date: date}.Plain("c", within, cell)
			value, err := within.Parse(plain)
			if misfit != nil || err != nil {
				continue
			}
			spelt := AppendQuoted(nil, Spelling{}.Append(nil, within, &value))
			leavesTheYears := kind == KindTimestampTZ && (strings.Contains(text, "0001") || strings.Contains(text, "9999"))
			if !within.Equal(plain, spelt) && !leavesTheYears {
				t.Fatalf("as %s, %s is spelt %s", within, plain, spelt)
			}
		}
	})
}
