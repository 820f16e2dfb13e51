package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/json"
)

// outputFlags say where rows go, and in which format.
type outputFlags struct {
	out, formatName string
	options         export.TableOptions
}

func (f *outputFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.out, "out", "o", "-", "the `file` to write; - is standard output")
	flags.StringVar(&f.formatName, "format", "", "ndjson, csv, xlsx or parquet (default: by the file's extension; ndjson in a pipe)")
	flags.BoolVar(&f.options.NoEscape, "no-escape", false, "in CSV, do not put a ' before the cells that a spreadsheet would run")
	completeFlag(cmd, "format", "ndjson", "csv", "xlsx", "parquet")
	_ = cmd.MarkFlagFilename("out") // It fails only for a flag that does not exist.
}

func (f *outputFlags) check(cmd *cobra.Command, stdoutIsTerminal bool) (err error) {
	if err := refuseEmpty(cmd, "out"); err != nil {
		return err
	}
	switch {
	case f.out == "-" && f.formatName == "":
		f.formatName = string(tablefile.NDJSON)
	case f.out == "-" && stdoutIsTerminal:
		return usagef("--format goes with --out FILE, or with output that is redirected")
	}
	if f.options.Format, err = export.ChooseTableFormat(f.formatName, f.out); err != nil {
		return usagef("%w", err)
	}
	// The system's folder for temporary files may be in memory. A device's folder, though, is no place for them.
	if info, err := os.Stat(f.out); f.out != "-" && (err != nil || info.Mode().IsRegular()) {
		f.options.ScratchDir = filepath.Dir(f.out)
	}
	return nil
}

func (c *cli) writeRows(ctx context.Context, rows export.Rows, commit *api.CommitNum, f *outputFlags) (err error) {
	result := tableFile{File: harmless(f.out), Format: f.options.Format, Commit: commit}
	switch {
	case f.out != "-":
		result.Written, err = export.WriteTableFile(ctx, f.out, rows)
	case c.stdoutIsTerminal:
		return c.showTable(ctx, rows)
	default:
		result.Written, err = rows.Write(ctx, standardOutput{c.stdout})
	}
	if err != nil {
		return err
	}
	if result.Escaped > 0 {
		c.notef("A spreadsheet would have run %d of the cells, which now start with '. --no-escape writes them as they are.", result.Escaped)
	}
	if f.out == "-" {
		return nil
	}
	return printOne(c, tableFileView, result)
}

// showTable prints on a terminal, where no cell may act as a control sequence.
func (c *cli) showTable(ctx context.Context, rows export.Rows) error {
	objects := json.NewWriter(nil, rows.Columns())
	shown := view[export.Row]{
		cells: func(row export.Row) (cells []string) {
			for _, cell := range row.Cells {
				cells = append(cells, string(table.Text(cell)))
			}
			return cells
		},
		json: func(b []byte, row export.Row) []byte { return objects.AppendObject(b, row.Cells) },
		none: "No rows.",
	}
	for _, column := range rows.Columns() {
		shown.columns = append(shown.columns, harmless(shorten(column.Name)))
	}
	stopped := errors.New("the printer has stopped")
	return printAll(c, shown, func(yield func(export.Row, error) bool) {
		err := rows.Each(ctx, func(row export.Row) error {
			if !yield(row.Clone(), nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(export.Row{}, err)
		}
	})
}

type tableFile struct {
	File   string           `json:"file"`
	Format tablefile.Format `json:"format"`
	Commit *api.CommitNum   `json:"commit,omitempty"` // nil for the result of a query
	export.Written
}

var tableFileView = view[tableFile]{
	columns: []string{"FILE", "FORMAT", "COMMIT", "ROWS"},
	cells: func(f tableFile) []string {
		return []string{f.File, string(f.Format), numberOrNone(f.Commit), number(f.Rows)}
	},
}
