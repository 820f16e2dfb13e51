package engine_test

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

// A package imports only those on earlier lines. Packages that only tests use are left out.
var layers = [][]string{
	{"frame", "port", "turn", "workgroup"},
	{"record", "portrule"},
	{"memqueue", "usage"},
	{"telemetry"},
	{"wal", "pack", "cursor", "catalog", "awsport", "localport", "memport"},
	{"index", "wake", "auth"},
	{"ingest", "seal", "query", "upkeep", "verify", "jobs", "rows", "export"},
	{"subscription", "merge"},
	{"engine", "console"},
	{"httpapi", "lambdaio", "importer"},
}

func TestPackagesImportOnlyEarlierLayers(t *testing.T) {
	const prefix = "github.com/sealfeed/sealfeed/shared/internal/"
	layerOf := func(name string) int {
		return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
	}
	for _, name := range slices.Concat(layers...) {
		pkg, err := build.ImportDir("../"+name, 0)
		if err != nil {
			t.Error(err)
			continue
		}
		for _, path := range pkg.Imports {
			other, internal := strings.CutPrefix(path, prefix)
			adapter := other == "awsport" || other == "localport" || other == "memport"
			if internal && (adapter || layerOf(other) < 0 || layerOf(other) >= layerOf(name)) {
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}
