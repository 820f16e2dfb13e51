package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// pipeTimeout is how long a program gets to end after an interrupt, and its children to close its pipes.
const pipeTimeout = 10 * time.Second

// exitStatus is that of a command that failed.
type exitStatus uint8

const (
	exitTempFail    exitStatus = 75 // EX_TEMPFAIL of sysexits.h
	exitCannotRun   exitStatus = 126
	exitNotFound    exitStatus = 127
	exitAfterSignal exitStatus = 128 // a shell adds the signal's number to this
	exitBrokenPipe             = exitAfterSignal + 13
	exitLastSignal             = exitAfterSignal + 64
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", uint8(s)) }

// blamesInput reports whether the status says that the input was bad, and not that the command is broken.
func (s exitStatus) blamesInput() bool {
	signalled := s > exitAfterSignal && s <= exitLastSignal
	return !signalled && s != exitTempFail && s != exitCannotRun && s != exitNotFound
}

// shellScript is a command line. It runs in a shell that is built in, since not every /bin/sh has pipefail.
type shellScript struct{ file *syntax.File }

func parseShell(text string) (shellScript, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	return shellScript{file}, err
}

// run returns an [exitStatus] if the script fails, as it does when any stage of a pipeline fails.
func (s shellScript) run(ctx context.Context, input []byte, stdout, stderr io.Writer) error {
	stdin, feeder, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	go func() {
		defer feeder.Close()
		_, _ = feeder.Write(input) // The script need not read all of it.
	}()

	// A stage that is broken makes the next one fail too, whose status would hide its own. A closed pipe is the reverse.
	var broken atomic.Uint32
	execute := func(ctx context.Context, args []string) error {
		err := interp.DefaultExecHandler(pipeTimeout)(ctx, args)
		if status, failed := statusOf(err); failed && !status.blamesInput() && status != exitBrokenPipe {
			broken.Store(uint32(status))
		}
		return err
	}
	runner, err := interp.New(
		interp.Params("-o", "pipefail"),
		interp.StdIO(stdin, stdout, stderr),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return execute }),
	)
	if err != nil {
		return err
	}
	err = runner.Run(ctx, s.file)
	status, failed := statusOf(err)
	switch {
	case !failed:
		return err
	case broken.Load() != 0:
		return exitStatus(broken.Load())
	}
	return status
}

func statusOf(err error) (_ exitStatus, ok bool) {
	status, ok := errors.AsType[interp.ExitStatus](err)
	return exitStatus(status), ok
}
