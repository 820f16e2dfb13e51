package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	exitLook    = 3  // the command has worked, and found something for a person to look at
	exitPassing = 75 // EX_TEMPFAIL of sysexits.h
)

// errLook ends a command with [exitLook], once it has printed what it found.
var errLook = errors.New("there is something to look at")

// usageError is a command line that makes no sense, whatever the server would say.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// failure is an error of a command that has started. Any other comes from parsing the command line.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func markFailures(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if _, usage := errors.AsType[usageError](err); err == nil || usage {
				return err
			}
			return failure{err}
		}
	}
	for _, child := range cmd.Commands() {
		markFailures(child)
	}
}

// hinted is an error with a line that says what to do next.
type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

func withHint(err error, format string, args ...any) error {
	return hinted{err, fmt.Sprintf(format, args...)}
}

// report prints the outcome of a command and returns the exit code.
func (c *cli) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return exitOK
	}
	if errors.Is(err, errLook) {
		return exitLook
	}
	if _, started := errors.AsType[failure](err); !started {
		for line := range strings.Lines("sealfeed: " + err.Error()) {
			c.notef("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
		}
		c.notef("Run `%s --help` for the flags and an example.", cmd.CommandPath())
		return exitUsage
	}
	switch {
	case errors.Is(err, errOutput) && errors.Is(err, syscall.EPIPE): // The reader has had enough, as `head` does.
	case errors.Is(err, context.Canceled) && cmd.Context().Err() != nil:
		c.notef("sealfeed: interrupted")
	default:
		c.notef("sealfeed: %v", err)
		if hint := hintFor(cmd, err); hint != "" {
			c.notef("%s", hint)
		}
		if passing(err) {
			return exitPassing
		}
	}
	return exitFailure
}

// hintFor says in the command line's own terms how to get past an error.
func hintFor(cmd *cobra.Command, err error) string {
	if h, ok := errors.AsType[hinted](err); ok {
		return h.hint
	}
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		return ""
	}
	switch e.Code {
	case api.ErrUnauthorized:
		return "Give a token with --token or SEALFEED_TOKEN."
	case api.ErrFeedNotFound:
		return "`sealfeed feed list` shows the feeds, and `sealfeed feed create NAME` makes one."
	case api.ErrCommitTruncated:
		return resumeHint(cmd, e.Floor)
	case api.ErrStreamTruncated:
		return fmt.Sprintf("Resume with stream %d, the first that the feed still holds.", e.FirstStream)
	case api.ErrMergeConflict:
		return "Run it without --apply to see the conflicts, and settle them with --on-conflict left, right or version."
	case api.ErrCorrupt, api.ErrUnavailable:
		if e.RequestID != "" {
			return fmt.Sprintf("The server's log has more under request %s.", e.RequestID)
		}
	default:
	}
	return ""
}

func resumeHint(cmd *cobra.Command, floor api.CommitNum) string {
	switch {
	case cmd.Name() == "subscribe":
		return fmt.Sprintf(
			"To resume with all that is kept, run `sealfeed subscription seek %s earliest`; seek to %d for only the commits after the floor.",
			cmd.Flags().Arg(0), floor)
	case cmd.Flags().Lookup("from") != nil:
		return fmt.Sprintf("Resume with --from earliest for all that is kept, or --from %d for only the commits after the floor.", floor)
	}
	return fmt.Sprintf("The feed's log now starts after commit %d: use that position or a later one.", floor)
}
