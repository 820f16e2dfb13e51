package export

import (
	"bufio"
	"context"
	"io"
	"iter"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile/csv"
)

// WriteRows writes rows of text as a CSV file, in the way that [WriteFile] does. It returns how many rows
// it wrote, and how many cells it marked with ' because a spreadsheet would run them.
func WriteRows(ctx context.Context, path string, header []string, rows iter.Seq2[[]string, error]) (written, escaped int64, err error) {
	line := func(row []string) []byte {
		cells := make([][]byte, len(row))
		for i, text := range row {
			cells[i] = []byte(text)
		}
		line, marked := csv.AppendRow(nil, cells)
		escaped += marked
		return append(line, '\n')
	}
	written, err = replaceFile(path, func(w io.Writer, _ string) (count int64, _ error) {
		out := bufio.NewWriter(w)
		_, _ = out.Write(line(header)) // A failure stays with the writer, and Flush returns it.
		for row, err := range rows {
			if err != nil {
				return 0, err
			}
			_, _ = out.Write(line(row))
			count++
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return count, out.Flush()
	})
	return written, escaped, err
}
