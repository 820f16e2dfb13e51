package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const execHelp = `With --exec each page goes to one run of a shell command, as one record a line on its standard input.
The subscription advances only if the command exits with 0. With --output, the records that it prints
are appended in the same transaction, so each is stored exactly once. The status of a pipeline is
that of its last program, so put one in a script with "set -o pipefail".

A page that still fails after --retries is split until the failing records are found. Each goes to
--dead-letter, once a later record has succeeded or the head is reached; without that flag the run
stops there. Exit 75, 126 or 127, a signal, or 100 failures in a row stop the run instead.`

const (
	exitTempFail    = 75 // EX_TEMPFAIL of sysexits.h
	exitCannotRun   = 126
	exitNotFound    = 127
	exitAfterSignal = 128 // a shell adds the signal's number to this
	lastSignal      = 64

	// maxOutputBytes is more than a transaction holds, even with the fields that a server adds to each record.
	maxOutputBytes = 2 * api.MaxAppendUnpackedBytes
	maxStderrBytes = 512 // of its end, which goes into a dead letter
	pipeTimeout    = 10 * time.Second
)

// pageCommand is a shell command that handles pages.
type pageCommand struct {
	text           string
	hasOutput      bool // its standard output is records, and is otherwise passed on
	stdout, stderr io.Writer
}

// checkSyntax refuses a command that the shell cannot parse. Its exit status would blame the records.
func (p pageCommand) checkSyntax(ctx context.Context) error {
	if runtime.GOOS == "windows" {
		return nil // cmd cannot parse without running.
	}
	said, err := exec.CommandContext(ctx, "/bin/sh", "-n", "-c", p.text).CombinedOutput()
	if _, refused := errors.AsType[*exec.ExitError](err); refused && ctx.Err() == nil {
		return usagef("--exec is not a shell command: %s", bytes.TrimSpace(said))
	}
	return err
}

// run is a [client.Transform].
func (p pageCommand) run(ctx context.Context, records []api.Record) ([]api.Record, error) {
	var input []byte
	for i := range records {
		input = append(records[i].AppendJSON(input), '\n')
	}
	output, messages := &tailBuffer{limit: maxOutputBytes}, &tailBuffer{limit: maxStderrBytes}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", p.text)
	if runtime.GOOS == "windows" {
		cmd = exec.CommandContext(ctx, "cmd", "/C", p.text)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), p.stdout, io.MultiWriter(messages, p.stderr)
	if p.hasOutput {
		cmd.Stdout = output
	}
	cmd.WaitDelay = pipeTimeout // A child of the command may keep its pipes open.

	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case exited && blamesRecords(exit.ExitCode()):
		if said := strings.TrimSpace(string(messages.bytes())); said != "" {
			return nil, fmt.Errorf("%w: %s", err, said)
		}
		return nil, err
	case err != nil:
		return nil, client.Fatal(fmt.Errorf("the command could not handle the page, so the subscription stays where it was: %w", err))
	case output.written > maxOutputBytes:
		return nil, api.ErrTooLarge.Withf("the command printed %d bytes, which is more than a transaction holds", output.written)
	}
	return parseOutput(output.bytes())
}

// blamesRecords reports whether an exit code says that the input was bad, and not that the command is broken.
func blamesRecords(code int) bool {
	signalled := code < 0 || (code > exitAfterSignal && code <= exitAfterSignal+lastSignal)
	return !signalled && code != exitTempFail && code != exitCannotRun && code != exitNotFound
}

func parseOutput(text []byte) (records []api.Record, _ error) {
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte("\ufeff"))) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		r, err := api.ParseRecord(line)
		if err != nil {
			return nil, fmt.Errorf("line %d of the command's output: %w", number, err)
		}
		records = append(records, r)
	}
	return records, nil
}

// tailBuffer keeps the last bytes that were written to it.
type tailBuffer struct {
	limit   int
	written int
	kept    []byte
}

func (t *tailBuffer) Write(b []byte) (int, error) {
	t.written += len(b)
	if t.kept = append(t.kept, b...); len(t.kept) > 2*t.limit {
		t.kept = bytes.Clone(t.bytes())
	}
	return len(b), nil
}

func (t *tailBuffer) bytes() []byte { return t.kept[max(len(t.kept)-t.limit, 0):] }
