package table

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestTheTypeOfAColumn(t *testing.T) {
	for cells, want := range map[string]string{
		`["1", "-20", "", null]`: "integer", `["9223372036854775807"]`: "integer", `["9223372036854775808"]`: "decimal(38,0)",
		`["1.20", "-0.05"]`: "decimal(18,2)", `["12345678901234567.89"]`: "decimal(38,2)",
		`["007"]`: "text", `["+1"]`: "text", `["-0"]`: "text", `["-0.0"]`: "text", `["1.2", "1.25"]`: "text", `["1", "1.0"]`: "text",
		`[".5"]`: "text", `["1."]`: "text", `["1e3"]`: "text", `[" 1"]`: "text", `["1", "x", "1"]`: "text", `["", null]`: "text",
		`["` + strings.Repeat("9", 39) + `"]`: "text",

		`["true", "false"]`: "boolean", `["TRUE", ""]`: "boolean", `["true", "False"]`: "text",
		`["2024-02-29"]`: "date", `["2026-02-29"]`: "text", `["0000-01-01"]`: "text", `["2026-01-02", "2026-01-02T03:04:05"]`: "text",
		`["2026-01-02 03:04:05"]`: "timestamp", `["2026-01-02T03:04:05.120Z"]`: "timestamptz", `["2026-01-02T03:04"]`: "text",
		`["2026-01-02T03:04:05+01:00"]`: "text", `["2026-01-02T3:04:05.1"]`: "text", `["2026-01-02T03:04:05,1"]`: "text",
		`["2026-01-02T03:04:05.1234567"]`: "text", `["2026-01-02T03:04:05Z", "2026-01-02T03:04:05"]`: "text",

		`[true, null]`: "boolean", `[1, -2]`: "integer", `[1, 2.50, 1e300]`: "double", `[10000000000000000000]`: "decimal(38,0)",
		`[0.30000000000000004]`: "double", `[0.10000000000000001]`: "decimal(18,17)", `[1e400]`: "json", `[1e-400]`: "json",
		`[1, "1"]`: "json", `[[1], {}]`: "json",
	} {
		var values []json.RawMessage
		if err := json.Unmarshal([]byte(cells), &values); err != nil {
			t.Fatal(err)
		}
		var p Profile
		for _, value := range values {
			p.Observe([]byte(value))
		}
		if got := p.Untyped(); got.String() != want {
			t.Errorf("%s is %s, want %s", cells, got, want)
		}
	}
}

func TestMembersAreThoseThatADecoderFinds(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune(`a"\:,{}[]`)), 0, 5, -1)
	value := rapid.OneOf(text.AsAny(), rapid.Int().AsAny(), rapid.SliceOf(rapid.MapOf(text, text)).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		object, _ := json.Marshal(rapid.MapOf(text, value).Draw(t, "object"))
		want, got := map[string]json.RawMessage{}, map[string]json.RawMessage{}
		for name, value := range Members(object) {
			got[string(Text(name))] = value
		}
		if err := json.Unmarshal(object, &want); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("%s has the members %s", object, got)
		}
	})
}
