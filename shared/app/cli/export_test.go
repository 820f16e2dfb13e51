package cli

import (
	"context"
	"io"
)

// Run runs one command line in this process, as in a pipe, and returns its exit code.
func Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer, args ...string) int {
	return (&cli{stdin: stdin, stdout: stdout, stderr: stderr}).run(ctx, args)
}
