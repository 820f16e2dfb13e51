package load

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// dialects is how a file writes its numbers and dates.
type dialects struct {
	table.Dialect
	isNew             bool     // the numbers' dialect is not the one that the feed has saved for the format
	keepsQuotes       bool     // a cell is read with the quotes around it
	texts             []string // the columns that a file with types declares as text
	dated, newlyDated []string
	formats           []table.DateFormat // of each dated column
}

func newDialects(format tablefile.Format, reading api.Reading, saved api.Import) (dialects, error) {
	before := format.ReadingIn(&saved.Reading)
	d := dialects{
		Dialect: table.Dialect{DecimalComma: reading.DecimalComma, ThousandsComma: reading.ThousandsComma, IsText: format.HasOnlyText()},
		isNew:   (reading.DecimalComma && !before.DecimalComma) || (reading.ThousandsComma && !before.ThousandsComma),

		keepsQuotes: reading.Quote == api.QuoteNone,
	}
	for _, rule := range reading.DateFormat.Strings() {
		column, text := api.SplitRename(rule)
		format, err := table.ParseDateFormat(text)
		if err != nil {
			return d, tablefile.Errorf(0, "%v", err)
		}
		d.dated, d.formats = append(d.dated, column), append(d.formats, format)
		if !slices.Contains(before.DateFormat.Strings(), rule) {
			d.newlyDated = append(d.newlyDated, column)
		}
	}
	return d, nil
}

func (d dialects) given() bool { return d.DecimalComma || d.ThousandsComma || len(d.dated) > 0 }

// noteTexts finds the text columns of a file that brings types. In a json column their cells are read as CSV's are, since
// that is how Polars and Spark write JSON.
func (d *dialects) noteTexts(header tablefile.Row) {
	for i, t := range header.Types {
		if t.Kind == table.KindText && i < len(header.Names) {
			d.texts = append(d.texts, header.Names[i])
		}
	}
}

func (d dialects) of(column string) table.Dialect {
	d.IsText = d.IsText || slices.Contains(d.texts, column)
	if found := table.Matches(d.dated, column); len(found) > 0 {
		d.Date = d.formats[found[0]]
	}
	return d.Dialect
}

// checkNamed refuses a new date format for a column that is not there. A saved one may outlive its column.
func (d dialects) checkNamed(columns []string) error {
	for _, name := range d.newlyDated {
		if err := checkNamed("--date-format", name, columns); err != nil {
			return err
		}
	}
	return nil
}
