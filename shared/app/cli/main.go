// Package cli is the sealfeed command.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// Main runs the process's command line, and exits.
func Main() {
	c := &cli{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		stdoutIsTerminal: term.IsTerminal(int(os.Stdout.Fd())),
		stderrIsTerminal: term.IsTerminal(int(os.Stderr.Fd())),
	}
	os.Exit(c.run(interruptible(), os.Args[1:]))
}

// interruptible returns a context that ends on Ctrl-C.
func interruptible() context.Context {
	// A closed pipe becomes a failed write, so that a command can still abort its stream or leave its group.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C kills.
	return ctx
}
