// Package scantest writes the pages of a scan as text, for tests to compare.
package scantest

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile/arrow"
)

// Header returns each column's name and type.
func Header(plan api.ScanPlan) string {
	var columns []string
	for _, column := range plan.Columns {
		columns = append(columns, column.Name+":"+string(column.Type))
	}
	return strings.Join(columns, " ")
}

// Rows returns each row's cells, with spaces between them, and a dash for null.
func Rows(plan api.ScanPlan, page api.ScanPage) (rows []string, _ error) {
	batch, err := arrow.NewBatch(plan.Columns)
	if err != nil {
		return nil, err
	}
	if batch, err = batch.Read(page.Arrow); err != nil {
		return nil, err
	}
	for row := range batch.Len() {
		cells := make([]string, len(batch))
		for i := range batch {
			cells[i] = cell(&batch[i], row)
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows, nil
}

func cell(c *arrow.Column, row int) string {
	switch kind := c.Type.Kind; {
	case c.IsNull(row):
		return "-"
	case kind == table.KindText || kind == table.KindJSON || kind == table.KindBinary:
		return string(c.Bytes(row))
	case kind == table.KindDouble:
		return fmt.Sprint(c.Float(row))
	case kind == table.KindDecimal:
		high, low := c.Decimal(row)
		unscaled := new(big.Int).Lsh(big.NewInt(high), 64)
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(c.Type.Scale)), nil)
		return new(big.Rat).SetFrac(unscaled.Add(unscaled, new(big.Int).SetUint64(low)), unit).FloatString(c.Type.Scale)
	default:
		return string(table.Spelling{}.Append(nil, c.Type, &table.Value{Int: c.Int(row), Number: digits(c.Int(row))}))
	}
}

func digits(n int64) table.Number {
	return table.Number{Negative: n < 0, Whole: []byte(strings.TrimLeft(fmt.Sprint(n), "-0"))}
}
