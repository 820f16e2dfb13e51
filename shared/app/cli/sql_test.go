//go:build duckdb

package cli

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { hasDuckDB = true }

// TestSQL runs testdata/sql/*.txtar with DuckDB's program. `make test-sql` installs that.
func TestSQL(t *testing.T) {
	params := scriptParams()
	params.Dir = "testdata/sql"
	testscript.Run(t, params)
}
