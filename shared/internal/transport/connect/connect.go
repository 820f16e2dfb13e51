// Package connect has the lines that connect other engines to the Iceberg catalog. The command and the console both show them.
package connect

import "embed"

//go:embed *.txt
var files embed.FS

// Placeholder stands for the catalog's URL in an engine's lines. It may be between quotes.
const Placeholder = "CATALOG_URL"

// Engines names those that have lines.
var Engines = []string{"duckdb", "pyiceberg", "polars", "spark", "trino", "athena"}

// Lines returns an engine's lines. They take the token from SEALFEED_TOKEN, and never hold it.
func Lines(engine string) (lines string, ok bool) {
	text, err := files.ReadFile(engine + ".txt")
	return string(text), err == nil
}
