// Package layers_test checks which packages import which.
package layers_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/sealfeed/sealfeed/"
	root   = "../../../.."
)

// A package imports only from its own line and earlier ones.
var layers = [][]string{
	{"shared/internal/keylock", "shared/internal/workgroup", "shared/internal/scratch", "shared/internal/radix"},
	{"shared/api", "shared/internal/compactjson"},
	{"shared/internal/format", "shared/internal/table", "shared/internal/storage", "shared/internal/cost"},
	{"shared/internal/telemetry", "shared/client"},
	{"shared/internal/catalog", "shared/internal/tablefile"},
	{"shared/internal/view"},
	{"shared/internal/engine"},
	{"shared/internal/transport", "shared/internal/connector"},
	{"shared/app"},
	{"cmd", "functions"},
	{"shared/internal/testing", "shared/apitest", "shared/sdk", "localstack", "bench", "make"}, // not product code
}

func within(dir string) func(string) bool {
	return func(folder string) bool { return dir == folder || strings.HasPrefix(dir, folder+"/") }
}

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(folders []string) bool { return slices.ContainsFunc(folders, within(dir)) })
}

// imports returns what each folder's Go files import, tests aside, under any build tags.
func imports(t *testing.T) map[string][]string {
	repository, found := os.DirFS(root), map[string][]string{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		dir := path.Dir(name)
		paths := found[dir]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
			paths = append(paths, imported)
		}
		found[dir] = paths
		return nil
	})
	if err != nil || len(found["shared/internal/catalog"]) == 0 {
		t.Fatalf("the walk found no imports of the catalog: %v", err)
	}
	return found
}

func TestImportsGoOneWay(t *testing.T) {
	for dir, paths := range imports(t) {
		if layerOf(dir) < 0 {
			t.Errorf("%s is in no layer", dir)
		}
		for _, imported := range paths {
			other, ours := strings.CutPrefix(imported, module)
			if !ours {
				continue
			}
			if layerOf(other) > layerOf(dir) {
				t.Errorf("%s imports %s, which is above it", dir, other)
			}
			backend := within(other)("shared/internal/storage/aws") || within(other)("shared/internal/storage/local")
			if backend && layerOf(dir) > layerOf(other) && layerOf(dir) < layerOf("shared/app") {
				t.Errorf("%s imports the backend %s, and not just the interfaces", dir, other)
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	all := imports(t)
	var links func(dir, library string, seen map[string]bool) bool
	links = func(dir, library string, seen map[string]bool) bool {
		seen[dir] = true
		return slices.ContainsFunc(all[dir], func(imported string) bool {
			other, ours := strings.CutPrefix(imported, module)
			return strings.Contains(imported, library) || (ours && !seen[other] && links(other, library, seen))
		})
	}
	if !links("cmd/sealfeed", "spf13/cobra", map[string]bool{}) {
		t.Fatal("the search does not find a library that the command does link")
	}
	unwanted := map[string][]string{"shared/client": {"github.com/aws/", "bbolt"}}
	for dir := range all {
		if strings.HasPrefix(dir, "functions/") {
			unwanted[dir] = []string{"spf13/cobra", "bbolt", "jackc/"}
		}
		// The janitor loads the inbox's files and writes Iceberg tables. The importer shares the package of the inbox.
		if strings.HasPrefix(dir, "functions/") && dir != "functions/janitor" && dir != "functions/importer" {
			unwanted[dir] = append(unwanted[dir], "connector/fileload", "excelize", "x/text/encoding", "parquet-go", "twmb/avro")
		}
	}
	for dir, libraries := range unwanted {
		for _, library := range libraries {
			if links(dir, library, map[string]bool{}) {
				t.Errorf("%s links %s", dir, library)
			}
		}
	}
}
