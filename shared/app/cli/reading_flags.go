package cli

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/text"
)

var readingFlagNames = []string{
	"format", "separator", "quote", "encoding", "skip", "skip-footer", "columns", "sheet", "null", "rows",
	"decimal-comma", "thousands-comma", "date-format",
}

// readingFlags say how to read a file, for `load` and `append --file`.
type readingFlags struct {
	changed func(flag string) bool

	formatName, columns string
	skip                int
	nulls, dateFormats  []string

	format tablefile.Format // after check
	given  api.Reading      // whole after check
}

func (f *readingFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags, f.changed = false, flags.Changed
	flags.StringVar(&f.formatName, "format", "", "csv, tsv, ndjson, json, records, xlsx or parquet (default: by the file's name and content)")
	flags.StringVar(&f.given.Separator, "separator", "", "the `character` between cells, or tab (default: detected)")
	flags.StringVar(&f.given.Quote, "quote", "", "none if quotes are plain text; double to trust a quoted cell that looks like several rows")
	flags.StringVar(&f.given.Encoding, "encoding", "", "the text's encoding, by a `name` such as shift_jis or windows-1251")
	flags.IntVar(&f.skip, "skip", 0, "the table starts after this many `lines` (default: detected)")
	flags.IntVar(&f.given.SkipFooter, "skip-footer", 0,
		"leave out this many `lines` at the end, not counting blank ones; 0 says that a last row that looks like a total is data")
	flags.Var(&columnList{joined: &f.columns}, "columns", "the `names` of the columns of a file that has no header, with commas between")
	flags.StringVar(&f.given.Sheet, "sheet", "", "the `name` of the workbook's sheet to read")
	flags.StringArrayVar(&f.nulls, "null", nil, "store the cells that have this `text` as JSON null; may be repeated")
	flags.StringVar(&f.given.Rows, "rows", "", "the `member` of a JSON object that holds the array of rows")
	flags.BoolVar(&f.given.DecimalComma, "decimal-comma", false, "numbers have a decimal comma, so 1,20 is 1.20 and 1.200 is 1200")
	flags.BoolVar(&f.given.ThousandsComma, "thousands-comma", false, "numbers have a comma between thousands, so 1,200 is 1200")
	flags.StringArrayVar(&f.dateFormats, "date-format", nil, "how a column writes dates, as `COL=DD.MM.YYYY`; may be repeated")
	completeFlag(cmd, "format", "csv", "tsv", "ndjson", "json", "records", "xlsx", "parquet")
	completeFlag(cmd, "quote", api.QuoteNone, api.QuoteDouble)
}

func (f *readingFlags) check() (err error) {
	if f.format, err = tablefile.ParseFormat(f.formatName); err != nil {
		return usagef("%w", err)
	}
	if strings.EqualFold(f.given.Separator, "tab") || f.given.Separator == `\t` {
		f.given.Separator = "\t"
	}
	if f.given.Quote == `"` {
		f.given.Quote = api.QuoteDouble
	}
	if f.changed("skip") {
		if f.given.FirstLine = f.skip + 1; f.skip < 0 {
			return usagef("--skip cannot be negative")
		}
	}
	columns, err := splitNames("columns", f.columns)
	if err != nil {
		return err
	}
	f.given.Columns, f.given.Null = api.NewStringList(columns...), api.NewStringList(f.nulls...)
	f.given.DateFormat = api.NewStringList(f.dateFormats...)
	for _, rule := range f.dateFormats {
		if column, format := api.SplitRename(rule); column == "" {
			return usagef("--date-format takes COL=FORMAT, such as updated=DD.MM.YYYY, not %.80q", rule)
		} else if _, err := table.ParseDateFormat(format); err != nil {
			return usagef("%w", err)
		}
	}
	if err := checkOneForEachColumn("date-format", f.dateFormats); err != nil {
		return err
	}
	if f.given.Encoding != "" {
		err = text.CheckEncoding(f.given.Encoding)
	}
	if err := cmp.Or(err, api.Import{Reading: api.Readings{CSV: f.given}}.Check()); err != nil {
		return usagef("%w", err)
	}
	return nil
}

func (f *readingFlags) lastRowIsData() bool {
	return f.changed("skip-footer") && f.given.SkipFooter == 0
}

// splitNames reads names with commas between. One that has a comma itself is quoted, as in CSV.
func splitNames(flag, joined string) ([]string, error) {
	if joined == "" {
		return nil, nil
	}
	in := csv.NewReader(strings.NewReader(joined))
	in.LazyQuotes = true
	rows, err := in.ReadAll()
	if err != nil || len(rows) != 1 {
		return nil, usagef("--%s takes names with commas between, not %.80q", flag, joined)
	}
	for i, name := range rows[0] {
		rows[0][i] = strings.TrimSpace(name)
	}
	if slices.Contains(rows[0], "") {
		return nil, usagef("--%s has an empty name in %.80q", flag, joined)
	}
	return rows[0], nil
}

// over returns the options for each format: those saved for it, but for the flags that were given.
func (f *readingFlags) over(saved api.Readings) func(tablefile.Format) api.Reading {
	return func(format tablefile.Format) api.Reading {
		old := *format.ReadingIn(&saved)
		if f.changed("skip-footer") { // 0 takes the saved number away.
			old.SkipFooter = f.given.SkipFooter
		}
		if f.changed("decimal-comma") || f.changed("thousands-comma") {
			old.DecimalComma, old.ThousandsComma = f.given.DecimalComma, f.given.ThousandsComma
		}
		return api.Reading{
			Separator:  cmp.Or(f.given.Separator, old.Separator),
			Quote:      cmp.Or(f.given.Quote, old.Quote),
			Encoding:   cmp.Or(f.given.Encoding, old.Encoding),
			FirstLine:  cmp.Or(f.given.FirstLine, old.FirstLine),
			SkipFooter: old.SkipFooter,
			Columns:    cmp.Or(f.given.Columns, old.Columns),
			Sheet:      cmp.Or(f.given.Sheet, old.Sheet),
			Null:       cmp.Or(f.given.Null, old.Null),
			Rows:       cmp.Or(f.given.Rows, old.Rows),

			DecimalComma:   old.DecimalComma,
			ThousandsComma: old.ThousandsComma,
			DateFormat:     load.WithDateFormats(old.DateFormat, f.dateFormats),
		}
	}
}

// rulesAsFlags writes the rules that `load` has saved as the flags that gave them.
func rulesAsFlags(rules api.Import) string {
	each := func(flag string, values ...string) (text string) {
		for _, value := range values {
			text += when(value != "" || flag == "--null", " "+flag+" "+strconv.Quote(value))
		}
		return text
	}
	text := each("--ignore", rules.Ignore.Strings()...) + each("--rename", rules.Rename.Strings()...) +
		each("--max-deleted", string(rules.MaxDeleted)) + each("--max-changed", string(rules.MaxChanged)) + when(rules.AsOfName, " --as-of-name")
	for _, format := range []tablefile.Format{tablefile.CSV, tablefile.TSV, tablefile.NDJSON, tablefile.JSON, tablefile.XLSX} {
		if r := *format.ReadingIn(&rules.Reading); r != (api.Reading{}) {
			text += fmt.Sprintf(" (%s:%s)", format, strings.Join([]string{
				each("--separator", r.Separator),
				each("--quote", r.Quote),
				each("--encoding", r.Encoding),
				when(r.FirstLine > 0, " --skip "+number(r.FirstLine-1)),
				when(r.SkipFooter > 0, " --skip-footer "+number(r.SkipFooter)),
				each("--columns", strings.Join(r.Columns.Strings(), ",")),
				each("--sheet", r.Sheet),
				each("--null", r.Null.Strings()...),
				each("--rows", r.Rows),
				when(r.DecimalComma, " --decimal-comma"),
				when(r.ThousandsComma, " --thousands-comma"),
				each("--date-format", r.DateFormat.Strings()...),
			}, ""))
		}
	}
	return strings.TrimSpace(text)
}
