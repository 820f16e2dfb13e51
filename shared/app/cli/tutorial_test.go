package cli

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var updateTutorial = flag.Bool("update-tutorial", false, "write what the tutorial's commands print into it")

// hasDuckDB is set by the build tag duckdb. Without it the tutorial's SQL is left to `make test-sql`.
var hasDuckDB bool

var (
	tutorialStep = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`\n].*\n|\n)*)")
	progressBar  = regexp.MustCompile("\r.*\r")
	// varying is what differs from run to run, with the spaces that align the columns after it.
	varying = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:[\d:.]+Z?|\b\d+s\b|\b[a-z2-7]{20}\b| +`)
)

// Each command of the tutorial is run as on a terminal, and must print what the tutorial shows.
func TestTheTutorial(t *testing.T) {
	path, err := filepath.Abs("../../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	script := filepath.Join(t.TempDir(), "tutorial.txtar")
	if err := os.WriteFile(script, []byte("serve\nfollow\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	params := scriptParams()
	params.Files = []string{script}
	params.Cmds["follow"] = func(ts *testscript.TestScript, _ bool, _ []string) { followTutorial(ts, path) }
	testscript.Run(t, params)
}

func followTutorial(ts *testscript.TestScript, path string) {
	steps := 0
	updated := tutorialStep.ReplaceAllStringFunc(ts.ReadFile(path), func(step string) string {
		steps++
		parts := tutorialStep.FindStringSubmatch(step)
		command, shown := parts[1], parts[2]
		if strings.HasPrefix(command, "sealfeed sql") && !hasDuckDB {
			return step
		}
		ts.Check(ts.Exec("sh", "-c", `sealfeed() { sealfeed-tty "$@" 2>&1; }; `+command))
		printed := progressBar.ReplaceAllString(ts.ReadFile("stdout"), "")
		if !*updateTutorial && varying.ReplaceAllString(printed, " ") != varying.ReplaceAllString(shown, " ") {
			ts.Fatalf("%s printed\n%s\nbut the tutorial shows\n%s\n(-update-tutorial rewrites it)", command, printed, shown)
		}
		return "$ " + command + "\n" + printed
	})
	if want := strings.Count(updated, "\n$ "); steps == 0 || steps != want {
		ts.Fatalf("ran %d of the tutorial's %d commands", steps, want)
	}
	if *updateTutorial {
		ts.Check(os.WriteFile(path, []byte(updated), 0o644))
	}
}
