package refresh

import (
	"cmp"
	"slices"
)

const (
	// A refresh earns the right to write again three rows for each that has changed. So it costs what changed, and a table
	// whose rows change evenly never has to be written all at once.
	creditPerChange = 3
	// A file is worth writing again once it has lost one row in so many.
	deadOneIn = 10
	// Small files at the end of the table wait until there are so many of about one size.
	smallFilesToMerge = 8
)

// chooseRewrites marks the files that are worth writing again, as far as the credit goes, and returns what is left of that.
func chooseRewrites(files []plannedFile, fileRows, credit, changed int64) int64 {
	const refreshesToEarnAFile = 64 // however little they change
	earned := creditPerChange * changed
	credit = min(credit+earned+fileRows/refreshesToEarnAFile+1, max(earned, fileRows))

	var candidates []*plannedFile
	for i := range files {
		if f := &files[i]; !f.rewrite && (f.Rows-f.live)*deadOneIn >= f.Rows {
			candidates = append(candidates, f)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *plannedFile) int { return cmp.Compare(a.live*b.Rows, b.live*a.Rows) })
	spend := func(some ...*plannedFile) {
		var cost int64
		for _, f := range some {
			if !f.rewrite {
				cost += f.live
			}
		}
		if cost > credit && credit < fileRows { // A file from when the table was larger may exceed any credit.
			return
		}
		credit -= min(cost, credit)
		for _, f := range some {
			f.rewrite = true
		}
	}
	for _, run := range smallRuns(files, fileRows) {
		spend(run...)
	}
	for _, f := range candidates {
		spend(f)
	}
	return credit
}

// smallRuns returns the groups of adjacent small files that should become one.
func smallRuns(files []plannedFile, fileRows int64) (runs [][]*plannedFile) {
	var run []*plannedFile
	var rows int64
	for i := range files {
		f := &files[i]
		isSmall := 4*f.live < fileRows && 4*f.Plain*f.live < fileBytes*f.Rows
		if !isSmall || rows+f.live > fileRows {
			if len(run) > 1 {
				runs = append(runs, run)
			}
			run, rows = nil, 0
		}
		if isSmall {
			run, rows = append(run, f), rows+f.live
		}
	}
	// More will join the last run. Leaving out its files that are large beside the later ones keeps a row from being written each time.
	for ; len(run) >= smallFilesToMerge; run, rows = run[1:], rows-run[0].live {
		if 3*run[0].live <= rows {
			return append(runs, run)
		}
	}
	return runs
}
