package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func everyCommand(visit func(*cobra.Command)) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		visit(cmd)
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(quietRoot())
}

func quietRoot() *cobra.Command { return (&cli{stdout: io.Discard, stderr: io.Discard}).root() }

// words splits a line as a shell would, up to the first operator.
func words(line string) (words []string) {
	for i, part := range strings.Split(line, "'") {
		if i%2 == 1 {
			words = append(words, part)
			continue
		}
		for word := range strings.FieldsSeq(part) {
			if strings.ContainsAny(word[:1], "|&#<>") {
				return words
			}
			words = append(words, strings.TrimSuffix(word, ")"))
		}
	}
	return words
}

// checkParses fails if a command line in the text names a command, flag or argument that does not exist.
func checkParses(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		_, rest, ok := strings.Cut(line, "sealfeed ")
		if !ok || strings.HasPrefix(line, "aws ") { // The stack has the same name.
			continue
		}
		cmd, args, err := quietRoot().Find(words(rest))
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil {
			t.Errorf("%s: %v", strings.TrimSpace(line), err)
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	everyCommand(func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") && !strings.Contains(cmd.Example+"\n", cmd.CommandPath()+"\n") &&
			!strings.Contains(cmd.Example, cmd.CommandPath()+")") {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		checkParses(t, cmd.Example)
	})
}

func TestTheManualNamesEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	everyCommand(func(cmd *cobra.Command) {
		if cmd.HasParent() && !cmd.HasSubCommands() && cmd.Parent().Name() != "completion" &&
			!strings.Contains(string(manual), "`"+strings.TrimPrefix(cmd.CommandPath(), "sealfeed ")) {
			t.Errorf("docs/cli.md does not name `%s`", cmd.CommandPath())
		}
	})
}

func TestTheCommandsInTheManualAndTheGuidesParse(t *testing.T) {
	guides, err := filepath.Glob("../../../docs/guides/*.md")
	if err != nil || len(guides) == 0 {
		t.Fatalf("no guides: %v", err)
	}
	for _, path := range append(guides, "../../../docs/cli.md") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split(string(page), "```sh\n")[1:] {
			commands, _, _ := strings.Cut(block, "```")
			checkParses(t, strings.ReplaceAll(commands, "\\\n", ""))
		}
	}
}
