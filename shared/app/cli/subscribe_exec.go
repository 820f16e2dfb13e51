package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

const execHelp = `With --exec each page goes to one run of a shell command, as one record a line on its standard input.
The subscription advances only if the command exits with 0, and a pipeline fails if any of its programs
does. With --output, the records that it prints are appended in the same transaction, so each is stored
exactly once. One with no version takes that of its key's input.

A page that still fails after --retries is split until the failing records are found. Each goes to
--dead-letter, once a later record has succeeded or the head is reached; without that flag the run
stops there. It also stops on exit 75, 126 or 127, a signal, a tombstone that fails, 100 failures in a
row, or several failures and no success.`

const (
	// maxOutputBytes is more than a transaction holds, even with the fields that a server adds to each record.
	maxOutputBytes = 2 * api.MaxAppendUnpackedBytes
	maxStderrBytes = 512 // of its end, which goes into a dead letter
)

// pageCommand is a shell command that handles pages.
type pageCommand struct {
	script         shellScript
	hasOutput      bool // its standard output is records, and is otherwise passed on
	stdout, stderr io.Writer
}

// run is a [client.Transform].
func (p pageCommand) run(ctx context.Context, records []api.Record) ([]api.Record, error) {
	var input []byte
	for i := range records {
		input = append(records[i].AppendJSON(input), '\n')
	}
	output, messages := &tailBuffer{limit: maxOutputBytes}, &tailBuffer{limit: maxStderrBytes}
	run := func(stdout io.Writer) error {
		return p.script.run(ctx, input, stdout, io.MultiWriter(messages, p.stderr))
	}
	var err error
	if p.hasOutput {
		err = captureAll(output, run)
	} else {
		err = run(p.stdout)
	}

	status, exited := errors.AsType[exitStatus](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case exited && status.blamesInput():
		if said := strings.TrimSpace(messages.String()); said != "" {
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

// captureAll gives run a pipe to write to, and copies all of that to output. It fails if a child of the command keeps
// the pipe open, since that may not have printed its records yet.
func captureAll(output io.Writer, run func(stdout io.Writer) error) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(output, reader)
		copied <- err
	}()
	err = run(writer)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	select {
	case err := <-copied:
		return err
	case <-time.After(pipeTimeout):
		return errors.New("a program that it started is still holding its output open")
	}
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

// tailBuffer keeps the last bytes that were written to it. The stages of a pipeline may write at once.
type tailBuffer struct {
	mu      sync.Mutex
	limit   int
	written int
	kept    []byte
}

func (t *tailBuffer) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(b)
	if t.kept = append(t.kept, b...); len(t.kept) > 2*t.limit {
		t.kept = bytes.Clone(t.bytes())
	}
	return len(b), nil
}

func (t *tailBuffer) bytes() []byte { return t.kept[max(len(t.kept)-t.limit, 0):] }

func (t *tailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.bytes())
}
