package cli

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/server"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

func serveInMemory(t *testing.T) (url string) {
	ctx, cancel := context.WithCancel(t.Context())
	memory := memstore.New(storage.SystemClock{}, storage.SystemRand{})
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		config := server.Config{Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url }}
		done <- server.Serve(ctx, app.Backend{Blobs: memory.Blobs, Table: memory.Table}, config)
		close(ready)
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return <-ready
}

var awkwardText = rapid.Map(rapid.StringOfN(rapid.SampledFrom([]rune("ab01 ,;|\t\"'=-#\n\ré😀_x<&\\")), 0, 6, -1), quoted)

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// cellsOfEachType give JSON, at the edges of what each format can hold.
var cellsOfEachType = map[string]*rapid.Generator[string]{
	"text":          rapid.OneOf(awkwardText, rapid.SampledFrom([]string{`"007"`, `"_x0041_"`, `"TRUE"`, `"1e5"`, `"2026-03-01"`, `12`})),
	"integer":       rapid.Map(rapid.Int64(), func(n int64) string { return fmt.Sprint(n) }),
	"decimal(30,3)": rapid.StringMatching(`"-?[1-9][0-9]{0,20}(\.[0-9]{1,3})?"`),
	"double": rapid.OneOf(rapid.Map(rapid.Float64(), func(f float64) string {
		return fmt.Sprint(f)
	}), rapid.StringMatching(`"(NaN|-?Infinity)"`)),
	"boolean":     rapid.StringMatching(`true|false|"TRUE"|"f"`),
	"date":        rapid.StringMatching(`"(0001|1899|1900|2026|9999)-0[1-3]-(01|28)"`),
	"time":        rapid.StringMatching(`"(00|23):[05]9(:59(\.[0-9]{1,6})?)?"`),
	"timestamp":   rapid.StringMatching(`"(1900|2026|9999)-03-01[T ](00|23):[05]0:[05]0(\.[0-9]{1,6})?"`),
	"timestamptz": rapid.StringMatching(`"(1900|2026)-03-01T23:50:00(\.[0-9]{1,6})?(Z|\+05:30)"`),
	"binary":      rapid.StringMatching(`"([+/a0]{4}){0,2}"`),
	"json": rapid.OneOf(awkwardText, rapid.SampledFrom([]string{
		`{"b":[1.50,null],"a":"x\ry"}`, `[]`, `1.50`, `"12"`, `true`, `"{"`, `1e400`,
	})),
}

// firstLoad is a table as NDJSON, with its flags.
type firstLoad struct {
	file  string
	flags []string
}

func randomLoad(t *rapid.T) firstLoad {
	var file string
	var flags []string
	types := rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(cellsOfEachType))), 1, 5).Draw(t, "types")
	names := rapid.Permutation([]string{"a", "=b", "c;d", "#e", "2026", "key", "é f"}).Draw(t, "names")
	for i, name := range types {
		if rapid.Bool().Draw(t, "declared") && !strings.Contains(names[i], "=") {
			flags = append(flags, "--type", names[i]+"="+name)
		}
	}
	for row := range rapid.IntRange(1, 6).Draw(t, "rows") {
		key := rapid.SampledFrom([]string{"%d", "k%d", "=%d", "a\r%d", " %d"}).Draw(t, "key")
		file += fmt.Sprintf(`{"id":%s,"part":"p","rev":%d`, quoted(fmt.Sprintf(key, row)), row)
		for i, name := range types {
			file += fmt.Sprintf(",%s:%s", quoted(names[i]), rapid.OneOf(cellsOfEachType[name], rapid.Just("null")).Draw(t, name))
		}
		file += "}\n"
	}
	rules := rapid.SampledFrom([]string{
		"--key id", "--key id,part", "--key id --ignore id", "--key id,part --ignore part",
		"--key id --version rev", "--key id --version rev --ignore rev",
	}).Draw(t, "rules")
	return firstLoad{file, append(flags, strings.Fields(rules)...)}
}

func TestWhateverTableWritesLoadsBackWithNoCommit(t *testing.T) {
	url, dir := serveInMemory(t), t.TempDir()
	for seed := range 30 {
		sealfeed := func(stdin string, args ...string) string {
			var out strings.Builder
			if code := (&cli{stdin: strings.NewReader(stdin), stdout: &out, stderr: &out}).run(t.Context(), append(args, "--url", url)); code != 0 {
				t.Fatalf("%q: %s", args, &out)
			}
			return out.String()
		}
		feed, first := fmt.Sprint("seed", seed), rapid.Custom(randomLoad).Example(seed)
		sealfeed(first.file, append([]string{"load", feed, "-", "--format", "ndjson"}, first.flags...)...)
		for _, name := range []string{"t.csv", "t.ndjson", "t.xlsx", "t.parquet"} {
			path := filepath.Join(dir, name)
			sealfeed("", "table", feed, "--out", path)
			if result := sealfeed("", "load", feed, path); !strings.Contains(result, `"commit":null`) {
				t.Fatalf("with %q, %s gave %s%s became\n%s", first.flags, name, result, first.file, sealfeed("", "table", feed))
			}
		}
	}
}
