package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fetch"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// loadTTL ends the stream of a load that was killed before it could abort it.
const loadTTL = 24 * time.Hour

// loadFile opens a file for load, and shows the progress and the notes.
func (c *cli) loadFile(
	ctx context.Context, location string, job load.Job, run func(load.Source, load.Job) (load.Result, error),
) (load.Result, error) {
	file, err := c.openFile(ctx, location)
	if err != nil {
		return load.Result{}, err
	}
	defer file.Close()
	job.Name, job.TTL = file.Path, loadTTL
	job.Message = cmp.Or(job.Message, loadMessage(file.Shown))
	if os.Getenv("GOMEMLIMIT") == "" {
		// A comparison holds millions of hashes, which are cheap to collect around. By default the heap would grow to twice their size.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(400 << 20))
	}

	size := file.Size
	if size >= 0 {
		size++ // A full bar would vanish before the commit is made.
	}
	bar := c.progress(file.Shown, size)
	result, err := run(fileload.Source(io.TeeReader(file, progressWriter{bar})), job)
	_ = bar.Finish()
	for _, note := range result.Notes {
		c.notef("%s: %s", file.Shown, note)
	}
	switch _, refused := errors.AsType[*tablefile.Error](err); {
	case refused:
		if job.DryRun && result.Changes != nil {
			err = errors.Join(err, printOne(c, loadView(true), result))
		}
		return result, fmt.Errorf("%s: %w (nothing was stored)", file.Shown, c.listBadCells(err))
	case errors.Is(err, api.ErrHeadMoved):
		return result, tryAgain{err}
	}
	return result, err
}

func (c *cli) openFile(ctx context.Context, location string) (*fetch.File, error) {
	if location == "-" {
		return &fetch.File{ReadCloser: io.NopCloser(c.stdin), Size: -1, Shown: "standard input"}, nil
	}
	return fetch.Open(ctx, location)
}

func loadMessage(file string) string {
	message := "Load " + strings.ToValidUTF8(file, "?")
	return strings.ToValidUTF8(message[:min(len(message), api.MaxMessageBytes)], "")
}

func (c *cli) printLoad(result load.Result, dryRun bool) error {
	if err := printOne(c, loadView(dryRun), result); err != nil {
		return err
	}
	return c.finishLoad(result)
}

// finishLoad prints a new schema for a person, and ends the command if the load is held.
func (c *cli) finishLoad(result load.Result) error {
	if result.Schema != nil && c.tables() {
		if err := c.write([]byte("\n")); err != nil {
			return err
		}
		if err := c.printColumns(*result.Schema); err != nil {
			return err
		}
	}
	if result.Held {
		c.notef("The load is held as stream %d, and no reader sees it yet: `sealfeed review` shows, approves and rejects it.", result.Stream)
		return errLook
	}
	return nil
}

// progressWriter drops the error of a bar that is past its end, as when the file is still growing.
type progressWriter struct{ bar io.Writer }

func (w progressWriter) Write(p []byte) (int, error) {
	_, _ = w.bar.Write(p)
	return len(p), nil
}

func loadView(dryRun bool) view[load.Result] {
	return view[load.Result]{
		columns: []string{
			"COMMIT", "AS OF", "STREAM", "ROWS", "RECORDS", "SUPPRESSED", "REJECTED",
			"ADDED", "CHANGED", "DELETED", "UNCHANGED", "STALE", "RAISED",
		},
		cells: func(r load.Result) []string {
			cells := []string{
				commitOfLoad(r, dryRun), string(r.AsOf), when(r.Held, number(r.Stream)), number(r.Rows), number(r.Records),
				when(r.Suppressed > 0, number(r.Suppressed)), when(r.Rejected > 0, number(r.Rejected)),
			}
			if r.Changes != nil {
				cells = append(cells, number(r.Added), number(r.Changed), number(r.Deleted), number(r.Unchanged),
					when(r.Stale > 0, number(r.Stale)), when(r.Raised > 0, number(r.Raised)))
			}
			return cells
		},
	}
}

func commitOfLoad(r load.Result, dryRun bool) string {
	switch {
	case r.Skipped:
		return "none: loaded before"
	case dryRun:
		return "none: this was a dry run"
	case r.Held:
		return "none: it waits for a review"
	case r.Commit == nil:
		return "none: nothing has changed"
	}
	return number(*r.Commit)
}
