package fileload

import (
	"errors"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload/parquetrows"
)

// parquetFile parses Parquet. A row's line is its number.
type parquetFile struct {
	in  *parquetrows.Reader
	row row
}

func openParquet(file *io.SectionReader, m *mapper) (*parquetFile, error) {
	in, err := parquetrows.Open(file, file.Size(), m.isUnused)
	if err != nil {
		return nil, errorf(0, "the Parquet file cannot be read: %.300v", err)
	}
	if rows, size := in.Size(); rows > api.MaxStreamRecords {
		return nil, errorf(0, "the file has %d rows, and one commit takes 10 million: split it", rows)
	} else if size > api.MaxStreamBytes {
		return nil, errUnpacksTooLarge
	}
	return &parquetFile{in: in, row: row{names: in.Columns()}}, nil
}

func (f *parquetFile) header() (row, bool) { return row{names: f.row.names}, true }

func (f *parquetFile) notes() []string { return nil }

func (f *parquetFile) next() (row, error) {
	f.row.line++
	values, err := f.in.Next()
	if errors.Is(err, io.EOF) {
		return f.row, io.EOF
	} else if err != nil {
		return f.row, errorf(f.row.line, "the Parquet file cannot be read: %.300v", err)
	}
	f.row.cells = f.row.cells[:0]
	for _, value := range values {
		c, err := jsonCell(value)
		if err != nil {
			return f.row, jsonFault(f.row.line, err)
		}
		f.row.cells = append(f.row.cells, c)
	}
	return f.row, nil
}
