package iceberg

import (
	"bytes"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// deletePathID is the id that the specification reserves for a position delete's file_path.
const deletePathID = 2147483546

type positionDelete struct {
	Path     string `parquet:"file_path,dict,id(2147483546)"`
	Position int64  `parquet:"pos,delta,id(2147483545)"`
}

var deletesCodec = &zstd.Codec{Level: zstd.SpeedFastest}

// EncodeDeletes returns a Parquet file that deletes the rows of a data file at some positions, which are in order.
func EncodeDeletes(dataFile string, positions []int64) ([]byte, error) {
	rows := make([]positionDelete, len(positions))
	for i, position := range positions {
		rows[i] = positionDelete{dataFile, position}
	}
	var out bytes.Buffer
	err := parquet.Write(&out, rows, parquet.Compression(deletesCodec), parquet.DataPageVersion(1))
	return out.Bytes(), err
}

// DecodeDeletes returns the positions that [EncodeDeletes] was given.
func DecodeDeletes(file []byte) ([]int64, error) {
	type position struct {
		Position int64 `parquet:"pos"`
	}
	rows, err := parquet.Read[position](bytes.NewReader(file), int64(len(file)))
	positions := make([]int64, len(rows))
	for i, row := range rows {
		positions[i] = row.Position
	}
	return positions, err
}
