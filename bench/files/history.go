//go:build unix

package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
)

// prepareHistory makes a table, and 100 files that each change a hundredth of its rows. They are appended, which stores
// what a load of the whole table would, in a fraction of the time.
func prepareHistory(dir string, rows int) ([]step, error) {
	const nights, statusColumn = 100, 6
	files, i := make([]bytes.Buffer, nights), -1
	for row := range tableRows(rows, false) {
		targets := files
		if i >= 0 {
			row[statusColumn], targets = "paid", files[i%nights:][:1]
		}
		for night := range targets {
			_ = csv.NewWriter(&targets[night]).WriteAll([][]string{row}) // A buffer takes everything.
		}
		i++
	}
	steps := []step{{args: "load big first.csv --key id", count: rows, budgetMB: 500, quiet: true}}
	for night := range files {
		name := fmt.Sprint("night-", night, ".csv")
		if err := os.WriteFile(filepath.Join(dir, name), files[night].Bytes(), 0o600); err != nil {
			return nil, err
		}
		steps = append(steps, step{args: "append big --key id --file " + name, count: rows / nights, budgetMB: 500, quiet: true})
	}
	return append(steps,
		step{args: "table big --out table.parquet", count: rows, budgetMB: 500},
		step{args: "table big --history --out history.parquet", count: 2 * rows, budgetMB: 500, pace: 3},
	), writeTable(filepath.Join(dir, "first.csv"), rows, false)
}
