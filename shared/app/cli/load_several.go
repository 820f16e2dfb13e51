package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fetch"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

type datedFile struct {
	location, name string
	date           api.Date
}

// loadSeveral loads files in order of their dates, and prints a line as each is done.
func (c *cli) loadSeveral(
	ctx context.Context, cmd *cobra.Command, feed *client.Feed, locations []string, f *loadFlags, rejects *export.Rejects,
) error {
	for _, flag := range []string{"as-of", "dry-run"} {
		if cmd.Flags().Changed(flag) {
			return usagef("--%s goes with one file, and there are %d", flag, len(locations))
		}
	}
	plan, _, err := prepareLoad(ctx, feed, f)
	if err != nil {
		return err
	}
	if !plan.AsOfName {
		return usagef("several files need --as-of-name, since each is the table on a date of its own")
	}
	files, err := byDate(locations)
	if err != nil {
		return err
	}
	lines := newPrinter(c, loadedFileView(rejects != nil))
	for _, file := range files {
		lines.table.widen(harmless(shorten(file.name)))
	}
	var outcome load.Result
	var loaded int
	for i, file := range files {
		if rejects != nil {
			rejects.File = harmless(file.name)
		}
		result, err := c.loadOne(ctx, feed, file.location, f, rejects)
		if err == nil {
			err = lines.print(loadedFile{File: harmless(file.name), Result: result})
		}
		if err != nil || result.Held {
			c.notef("Stopped at %s: loaded %s before it, skipped %d as loaded before, and left %d after it. The same command goes on from there.",
				file.name, tablefile.Counted(int64(loaded), "file"), i-loaded, len(files)-i-1)
			if err != nil {
				return err
			}
			return c.finishLoad(result)
		}
		if !result.Skipped {
			loaded++
		}
		outcome.Schema = cmp.Or(result.Schema, outcome.Schema)
	}
	return c.finishLoad(outcome)
}

func byDate(locations []string) ([]datedFile, error) {
	var files []datedFile
	for _, location := range locations {
		name := fetch.Name(location)
		date, err := load.DateInName(name)
		if err != nil {
			return nil, fmt.Errorf("%w (nothing was stored)", err)
		}
		files = append(files, datedFile{location, name, date})
	}
	slices.SortStableFunc(files, func(a, b datedFile) int { return cmp.Compare(a.date, b.date) })
	for i := 1; i < len(files); i++ {
		if a, b := files[i-1], files[i]; a.date == b.date {
			return nil, fmt.Errorf("%s and %s are both for %s, and nothing says which is right: leave one out (nothing was stored)",
				a.name, b.name, a.date)
		}
	}
	return files, nil
}

type loadedFile struct {
	File string `json:"file"`
	load.Result
}

func loadedFileView(hasRejects bool) view[loadedFile] {
	ifRejects := func(cell string) []string {
		if hasRejects {
			return []string{cell}
		}
		return nil
	}
	return view[loadedFile]{
		columns: slices.Concat([]string{"FILE", "AS OF", "ROWS"}, ifRejects("REJECTED"), []string{"ADDED", "CHANGED", "DELETED", "COMMIT"}),
		cells: func(f loadedFile) []string {
			return slices.Concat([]string{f.File, string(f.AsOf), number(f.Rows)}, ifRejects(number(f.Rejected)),
				[]string{number(f.Added), number(f.Changed), number(f.Deleted), commitOfLoad(f.Result, false)})
		},
	}
}
