package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The README's other commands are make targets: TestDemo runs the demo, and this is `make test`.
func TestTheReadmesTour(t *testing.T) {
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	tour := regexp.MustCompile("(?s)## A tour.*?```sh\n(.*?)```").FindSubmatch(readme)
	if tour == nil {
		t.Fatal("the README has no tour")
	}
	script := filepath.Join(t.TempDir(), "tour.txtar")
	checks := []string{
		`serve`,
		`exec sh -e tour.sh`,
		`stdout '"change":"updated","key":"apple".*\n.*"change":"added","key":"fig".*\n.*"change":"deleted","key":"plum"'`,
		`grep '^PAR1' monday.parquet`,
		`exec sealfeed table prices --format csv`,
		`cmp stdout monday.csv`,
		`-- tour.sh --`,
		string(tour[1]),
	}
	if err := os.WriteFile(script, []byte(strings.Join(checks, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	params := scriptParams()
	params.Files = []string{script}
	testscript.Run(t, params)
}
