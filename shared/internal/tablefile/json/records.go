package json

import (
	"bytes"
	"io"
	"regexp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// RecordReader reads records as a read gives them or an append takes them.
type RecordReader struct{ values *values }

// NewRecordReader reads the records of in, which is decoded.
func NewRecordReader(in io.Reader, options tablefile.Options) *RecordReader {
	return &RecordReader{values: newValues(in, options.Rows)}
}

// Next returns the next record and the line on which it starts, and then io.EOF.
func (f *RecordReader) Next() (api.Record, int, error) {
	value, line, err := f.values.next()
	if err != nil {
		return api.Record{}, line, err
	}
	record, err := api.ParseRecord(value)
	return record, line, tablefile.OnLine(line, err)
}

// readRecordStart matches the fields that the server puts first in every sealed record.
var readRecordStart = regexp.MustCompile(`^\[?\s*\{\s*"offset":\s*\d+,\s*"commit":\s*\d+,\s*"stream":\s*\d+,\s*"seq":\s*\d+,\s*"time":`)

// StartsWithReadRecord knows an export, also after a tool has put its members in another order.
func StartsWithReadRecord(start []byte) bool {
	if readRecordStart.Match(start) {
		return true
	}
	first, _, err := newValues(bytes.NewReader(start), "").next()
	if err != nil {
		return false
	}
	var read api.Record
	_, err = api.ParseRecord(first)
	return err == nil && read.UnmarshalJSON(first) == nil && read.Stream != 0 && !read.Time.IsZero()
}
