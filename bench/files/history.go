//go:build unix

package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// prepareHistory makes a table, and 100 files that each change a hundredth of its rows. They are appended, which stores
// what a load of the whole table would, in a fraction of the time.
func prepareHistory(dir string, rows int) (_ []step, err error) {
	const nights, statusColumn = 100, 6
	files, writers := make([]*os.File, nights), make([]*csv.Writer, nights)
	steps := []step{{args: "load big first.csv --key id", count: rows, budgetMB: 500, quiet: true}}
	for night := range nights {
		name := fmt.Sprint("night-", night, ".csv")
		if files[night], err = os.Create(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
		writers[night] = csv.NewWriter(files[night])
		steps = append(steps, step{args: "append big --key id --file " + name, count: rows / nights, budgetMB: 500, quiet: true})
	}
	i := -1
	for row := range tableRows(rows, false) {
		targets := writers
		if i >= 0 {
			row[statusColumn], targets = "paid", writers[i%nights:][:1]
		}
		for _, out := range targets {
			_ = out.Write(row) // Error returns a failure.
		}
		i++
	}
	for night, out := range writers {
		out.Flush()
		err = errors.Join(err, out.Error(), files[night].Close())
	}
	return append(steps,
		step{args: "table big --out table.parquet", count: rows, budgetMB: 500},
		step{args: "table big --history --out history.parquet", count: 2 * rows, budgetMB: 500, pace: 3},
	), errors.Join(err, writeTable(filepath.Join(dir, "first.csv"), rows, false))
}
