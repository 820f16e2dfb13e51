package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/export"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

func (c *cli) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export FEED",
		Short: "Write a range of records as NDJSON, CSV or Parquet",
		Long: `Write the records after --from through --to to a file, which appears only when it is whole.
A name that ends in .gz is gzipped. NDJSON keeps everything, and can be appended again.
CSV spreads JSON objects into columns, for people to read.
` + positionHelp + "\n\n" + modeHelp,
		Example: `  sealfeed export orders --mode LATEST --out orders.parquet
  sealfeed export orders --from 41 --out new.csv.gz`,
	}
	q := api.PageQuery{Limit: api.MaxPageRecords}
	positionFlag(cmd, &q.From, "from", "export after this `position` (default earliest)")
	positionFlag(cmd, &q.To, "to", "export through this `position` (default head)"+timeUsage)
	positionFlag(cmd, &q.Since, "since", sinceUsage)
	modeFlag(cmd, &q.Mode)
	out := cmd.Flags().StringP("out", "o", "-", "the `file` to write; - is standard output")
	formatName := cmd.Flags().String("format", "", "ndjson, csv or parquet (default: by the file's extension; ndjson on standard output)")
	completeFlag(cmd, "format", "ndjson", "csv", "parquet")
	_ = cmd.MarkFlagFilename("out") // It fails only for a flag that does not exist.

	return c.remote(cmd, func(ctx context.Context, server *client.Client, args []string) error {
		switch {
		case *out == "":
			return usagef("--out is empty")
		case *out == "-" && c.stdoutIsTerminal:
			return usagef("give --out FILE or redirect the output; `sealfeed read` shows records on a terminal")
		case *out == "-" && *formatName == "":
			*formatName = "ndjson"
		}
		format, err := export.ChooseFormat(*formatName, *out)
		if err != nil {
			return usagef("%w", err)
		}
		bar := c.progress("exporting", -1)
		records := expand(server.Feed(args[0]).Pages(ctx, q), func(page api.Page) []api.Record {
			size := 0
			for _, record := range page.Records {
				size += len(record.Value)
			}
			_ = bar.Add(size)
			return page.Records
		})
		if *out == "-" {
			defer bar.Finish() //nolint:errcheck // It only clears the bar.
			_, err := export.Write(ctx, standardOutput{c.stdout}, format, records, "")
			return err
		}
		count, err := export.WriteFile(ctx, *out, format, records)
		_ = bar.Finish()
		return show(c, exportView)(exported{File: harmless(*out), Format: format, Records: count}, err)
	})
}

// standardOutput marks its errors with [errOutput].
type standardOutput struct{ io.Writer }

func (w standardOutput) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", errOutput, err)
	}
	return n, err
}

type exported struct {
	File    string           `json:"file"`
	Format  tablefile.Format `json:"format"`
	Records int64            `json:"records"`
}

var exportView = view[exported]{
	columns: []string{"FILE", "FORMAT", "RECORDS"},
	cells:   func(e exported) []string { return []string{e.File, string(e.Format), number(e.Records)} },
}
