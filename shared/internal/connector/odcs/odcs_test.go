package odcs

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
)

func byName(checks []api.Check) []api.Check {
	return slices.SortedFunc(slices.Values(checks), func(a, b api.Check) int { return strings.Compare(a.Name(), b.Name()) })
}

func TestAContractReadsBackAsItsSchema(t *testing.T) {
	on := func(column string) []string { return []string{column} }
	schema := api.Schema{Version: 3, Key: []string{"text", "integer"}, Checks: []api.Check{
		{Kind: api.CheckRequired, Columns: on("date")},
		{Kind: api.CheckMin, Columns: on("decimal(10,2)"), Value: "0.10"},
		{Kind: api.CheckMax, Columns: on("date"), Value: "2030-01-01"},
		{Kind: api.CheckMin, Columns: on("text"), Value: "007"},
		{Kind: api.CheckOneOf, Columns: on("text"), Values: []string{"null", "1.0", "a: b"}},
		{Kind: api.CheckPattern, Columns: on("text"), Value: "a|b"},
		{Kind: api.CheckPattern, Columns: on("integer"), Value: `^\d+$`},
		{Kind: api.CheckUnique, Columns: on("double")},
		{Kind: api.CheckUnique, Columns: []string{"date", "time"}},
		{Kind: api.CheckMaxChange, Columns: on("double"), Value: "30%"},
		{Kind: api.CheckMinRows, Value: "100"},
	}}
	types := []string{"integer", "text", "decimal(10,2)", "double", "boolean", "date", "time", "timestamp", "timestamptz", "binary", "json"}
	for _, name := range types {
		schema.Columns = append(schema.Columns, api.Column{Name: name, Type: api.ColumnType(name), Declared: name != "double"})
	}
	written, err := Write(api.Feed{Name: "prices", ID: "f1"}, schema)
	if err != nil {
		t.Fatal(err)
	}
	terms, err := Read(written, "other")
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, written)
	}
	var read []string
	for _, declaration := range terms.Types {
		read = append(read, declaration.Type.String())
	}
	diff := cmp.Diff(types, read) + cmp.Diff(schema.Key, terms.Key) + cmp.Diff(on("double"), terms.Widening) +
		cmp.Diff(byName(schema.Checks), byName(terms.Checks))
	if diff != "" {
		t.Errorf("%s\nin:\n%s", diff, written)
	}
}

const head = "apiVersion: v3.1.0\nkind: DataContract\nschema:\n- name: other\n- name: prices\n"

func TestAnotherToolsContract(t *testing.T) {
	terms, err := Read([]byte(head+`  description: What things cost.
  quality:
  - {metric: rowCount, mustBeGreaterThan: 9}
  properties:
  - {name: Code, physicalName: sku, logicalType: string, physicalType: varchar(8), primaryKey: true, logicalTypeOptions: {maxLength: 8}}
  - {name: price, logicalType: number, physicalType: "NUMERIC(8,2)", logicalTypeOptions: {minimum: 0.10, exclusiveMinimum: false}}
  - {name: weight, logicalType: number, quality: [{metric: nullValues, mustBe: 0, severity: error}]}
  - {name: unit, logicalType: string, enum: [{value: kg, label: Kilogram}]}
  - {name: seen, logicalType: date, logicalTypeOptions: {format: "yyyy-MM-dd'T'HH:mm:ssXXX"}}
`), "shop.prices")
	var said []string
	for _, declaration := range terms.Types {
		said = append(said, declaration.Column+" "+declaration.Type.String())
	}
	for _, check := range terms.Checks {
		said = append(said, strings.TrimSpace(check.Name()+" "+check.Value+strings.Join(check.Values, ",")))
	}
	want := []string{
		"sku text", "price decimal(8,2)", "weight decimal", "unit text", "seen timestamptz",
		`pattern:sku ^[\s\S]{0,8}$`, "min:price 0.10", "required:weight", "one-of:unit kg", "min-rows 10",
	}
	if diff := cmp.Diff(want, said) + cmp.Diff([]string{"weight"}, terms.Widening); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestARuleThatCannotBeEnforcedIsRefusedByName(t *testing.T) {
	for column, name := range map[string]string{
		`quality: [{id: fresh, type: sql, query: select 1, mustBe: 0}]`:                   "the sql rule fresh",
		`quality: [{type: text, description: It is right.}]`:                              "the text rule",
		`quality: [{type: custom, engine: soda, implementation: x}]`:                      "the soda rule",
		`quality: [{metric: nullValues, mustBeLessThan: 1, unit: percent}]`:               "the nullValues rule",
		`quality: [{metric: missingValues, mustBe: 0, arguments: {missingValues: [NA]}}]`: "the missingValues rule",
		`quality: [{metric: duplicateValues, mustBeBetween: [0, 5]}]`:                     "the duplicateValues rule",
		`logicalTypeOptions: {multipleOf: 5}`:                                             "multipleOf",
		`logicalTypeOptions: {exclusiveMinimum: 0}`:                                       "exclusiveMinimum",
		`logicalType: string, logicalTypeOptions: {format: email}`:                        "format email",
		`logicalTypeOptions: {pattern: a, maxLength: 3}`:                                  "a length beside the pattern",
		`relationships: [{to: shops.id}]`:                                                 "relationships",
		`logicalType: vector`:                                                             "logicalType vector",
	} {
		_, err := Read([]byte(head+"  properties:\n  - {name: x, "+column+"}\n"), "prices")
		if err == nil || !strings.Contains(err.Error(), name+` of "x"`) {
			t.Errorf("%s gives %v", column, err)
		}
	}
	for text, says := range map[string]string{"apiVersion: v2.2.0": "version 3", head: `no table named "orders"`, "a: [": "yaml"} {
		if _, err := Read([]byte(text), "orders"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAPatternKeepsItsMeaning(t *testing.T) {
	for _, pattern := range []string{`b`, `^a`, `^ab$`, `^a|b$`, `^(?:a|b)$`, `^(?:a)|(?:b)$`} {
		inContract, inCheck := regexp.MustCompile(pattern), regexp.MustCompile(`^(?:`+patternOfCheck(pattern)+`)$`)
		for _, text := range []string{"a", "b", "ab", "xab", "abx", "x\nb"} {
			if inContract.MatchString(text) != inCheck.MatchString(text) {
				t.Errorf("%s and %s differ on %q", inContract, inCheck, text)
			}
		}
	}
}
