package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// fixture returns a file that testdata/make_fixtures.py wrote.
func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func openBytes(file []byte) (*Reader, error) {
	never := func(string) bool { return false }
	return NewReader(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), tablefile.Options{IsUnused: never, Knows: never})
}

// read returns a file's first rows as NDJSON.
func read(file []byte) (string, error) {
	r, err := openBytes(file)
	if err != nil {
		return "", err
	}
	var rows []byte
	for encoder := table.NewEncoder(r.header.Names, table.AsGiven, nil); len(rows) < 1<<16; {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		rows = append(encoder.AppendRow(rows, row.Cells), '\n')
	}
	return string(rows), nil
}

// expect takes rows with spaces between them, or else a part of the refusal.
func expect(t *testing.T, file []byte, want string) {
	t.Helper()
	rows, err := read(file)
	if _, refused := errors.AsType[*tablefile.Error](err); refused && want[0] != '{' && strings.Contains(err.Error(), want) {
		return
	}
	if got := strings.Join(strings.Fields(rows), " "); got != want {
		t.Errorf("got %s and %v\nwant %s", got, err, want)
	}
}

func TestEveryWriterCodecAndEncodingGivesTheSameRows(t *testing.T) {
	for _, name := range strings.Fields("none snappy gzip brotli lz4 prefixes split checksums duckdb polars") {
		got, err := read(fixture(t, "rows_"+name+".parquet"))
		if diff := cmp.Diff(string(fixture(t, "rows.ndjson")), got); err != nil || diff != "" {
			t.Errorf("%s: error %v; rows (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestTypesAndIndexes(t *testing.T) {
	for name, want := range map[string]string{
		"index_default": `{"v":5} {"v":6} {"v":7}`,
		"index_years":   `{"year":2020,"v":5} {"year":2021,"v":6} {"year":2022,"v":7}`,
		"index_range":   `{"index":9,"v":5} {"index":6,"v":6} {"index":3,"v":7}`,
		"index_levels":  `{"v":5,"index":"a","index_1":1} {"v":6,"index":"a","index_1":2} {"v":7,"index":"b","index_1":1}`,
		"half":          `{"v":1.5} {"v":-5.960464477539063e-08} {"v":"Infinity"}`,
		"infinity":      `{"d":"infinity","ts":"-infinity","t":"24:00:00"}`,
		"period":        `in the column "month", a feed has no type for pandas.period`,
		"duration":      `in the column "took", a feed has no type for duration`,
		"interval":      "no type for INTERVAL",
	} {
		t.Run(name, func(t *testing.T) { expect(t, fixture(t, name+".parquet"), want) })
	}
}

func TestAChangedPageFailsItsChecksum(t *testing.T) {
	expect(t, bytes.Replace(fixture(t, "rows_checksums.parquet"), []byte("row 3"), []byte("row 4"), 1), "does not match its checksum")
}

// handMade is a file of one leaf and one page, for what only other programs than those of the fixtures write.
type handMade struct {
	schema []format.SchemaElement // below the root
	codec  format.CompressionCodec
	header format.PageHeader // its packed size is filled in, and the other if it is 0
	page   []byte
}

func (h handMade) bytes(t *testing.T) []byte {
	encode := func(encoded []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	if h.header.CompressedPageSize = int32(len(h.page)); h.header.UncompressedPageSize == 0 {
		h.header.UncompressedPageSize = int32(len(h.page))
	}
	details := chunkDetails{
		Codec: h.codec, DataOffset: 4, Values: int64(h.header.DataPageHeader.V.NumValues + h.header.DataPageHeaderV2.V.NumValues),
	}
	end := encode(thrift.Marshal(new(thrift.CompactProtocol), &footer{
		Schema:    append([]format.SchemaElement{group("root", format.Required)}, h.schema...),
		RowGroups: []rowGroup{{Rows: 1, Chunks: []columnChunk{{Details: details}}}},
	}))
	return withFooter(slices.Concat(encode(thrift.Marshal(new(thrift.CompactProtocol), &h.header)), h.page), end)
}

func withFooter(pages, end []byte) []byte {
	return slices.Concat([]byte("PAR1"), pages, end, binary.LittleEndian.AppendUint32(nil, uint32(len(end))), []byte("PAR1"))
}

func group(name string, repetition format.FieldRepetitionType, annotation ...deprecated.ConvertedType) format.SchemaElement {
	element := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New[int32](1)}
	for _, converted := range annotation {
		element.ConvertedType = thrift.New(converted)
	}
	return element
}

func number(name string, repetition format.FieldRepetitionType) format.SchemaElement {
	return format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(format.Int32)}
}

func pageV1(values, unpacked int32) format.PageHeader {
	data := format.DataPageHeader{NumValues: values, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	return format.PageHeader{UncompressedPageSize: unpacked, DataPageHeader: thrift.New(data)}
}

// fiveSixSeven is a page of those values, with levels that are each a run of one.
func fiveSixSeven(repetitions, definitions [3]byte) (page []byte) {
	for _, l := range [][3]byte{repetitions, definitions} {
		page = append(page, 6, 0, 0, 0, 2, l[0], 2, l[1], 2, l[2])
	}
	return append(page, 5, 0, 0, 0, 6, 0, 0, 0, 7, 0, 0, 0)
}

func TestTheListsOfOlderWriters(t *testing.T) {
	list, one := group("v", format.Required, deprecated.List), number("x", format.Required)
	flat, nested := fiveSixSeven([3]byte{0, 1, 1}, [3]byte{1, 1, 1}), fiveSixSeven([3]byte{0, 2, 1}, [3]byte{2, 2, 2})
	for _, test := range []struct {
		schema []format.SchemaElement
		page   []byte
		want   string
	}{
		{[]format.SchemaElement{number("v", format.Repeated)}, flat, `{"v":[5,6,7]}`},
		{[]format.SchemaElement{list, number("array", format.Repeated)}, flat, `{"v":[5,6,7]}`},
		{[]format.SchemaElement{list, group("bag", format.Repeated), one}, flat, `{"v":[5,6,7]}`},
		{[]format.SchemaElement{list, group("other_tuple", format.Repeated), one}, flat, `{"v":[5,6,7]}`},
		{[]format.SchemaElement{list, group("v_tuple", format.Repeated), one}, flat, `{"v":[{"x":5},{"x":6},{"x":7}]}`},
		{[]format.SchemaElement{list, group("array", format.Repeated), one}, flat, `{"v":[{"x":5},{"x":6},{"x":7}]}`},
		{
			[]format.SchemaElement{list, group("array", format.Repeated, deprecated.List), number("array", format.Repeated)},
			nested, `{"v":[[5,6],[7]]}`,
		},
		{[]format.SchemaElement{group("v", format.Required, deprecated.Map), group("key_value", format.Repeated), one}, flat, `{"v":[5,6,7]}`},
	} {
		expect(t, handMade{schema: test.schema, header: pageV1(3, 0), page: test.page}.bytes(t), test.want)
	}
}

func TestThePagesOfHadoopAndSpark(t *testing.T) {
	required := []format.SchemaElement{number("v", format.Required)}
	block := make([]byte, lz4.CompressBlockBound(4))
	size, err := lz4.CompressBlock([]byte{9, 0, 0, 0}, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range [][]byte{block[:size], append([]byte{0, 0, 0, 4, 0, 0, 0, byte(size)}, block[:size]...)} {
		expect(t, handMade{schema: required, codec: format.Lz4, header: pageV1(1, 4), page: page}.bytes(t), `{"v":9}`)
	}
	onlyNull := format.PageHeader{
		Type: format.DataPageV2, DataPageHeaderV2: thrift.New(format.DataPageHeaderV2{NumValues: 1, NumNulls: 1, DefinitionLevelsByteLength: 2}),
	}
	optional := []format.SchemaElement{number("v", format.Optional)}
	expect(t, handMade{schema: optional, codec: format.Snappy, header: onlyNull, page: []byte{2, 0}}.bytes(t), `{"v":null}`)
}

func TestASmallFileTakesLittleMemory(t *testing.T) {
	required := []format.SchemaElement{number("v", format.Required)}
	dictionary := pageV1(1, 0)
	dictionary.Type, dictionary.DictionaryPageHeader = format.DictionaryPage, thrift.New(format.DictionaryPageHeader{NumValues: 1 << 30})
	claims2GB := []byte{0xff, 0xff, 0xff, 0xff, 0x07}
	for _, test := range []struct {
		file []byte
		want string
	}{
		{fixture(t, "long_list.parquet"), "the row is longer than"},
		{handMade{schema: required, codec: format.Zstd, header: pageV1(1, 1<<30), page: []byte{0}}.bytes(t), "far more memory"},
		{handMade{schema: required, header: dictionary, page: []byte{0}}.bytes(t), "far more memory"},
		{handMade{schema: required, codec: format.Snappy, header: pageV1(1, 4), page: claims2GB}.bytes(t), "the size that it states"},
		{handMade{schema: required, codec: format.Lz4Raw, header: pageV1(1, 4), page: claims2GB}.bytes(t), "cannot be unpacked"},
		{withFooter(nil, append([]byte{0x29, 0xfc}, claims2GB...)), "a list is longer"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		expect(t, test.file, test.want)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 50<<20 {
			t.Errorf("%s: it took %d MiB", test.want, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}

func FuzzParquet(f *testing.F) {
	for _, name := range strings.Fields("rows_none rows_prefixes rows_split rows_lz4 index_years duration half infinity") {
		f.Add(fixture(f, name+".parquet"))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		rows, err := read(file)
		if _, refused := errors.AsType[*tablefile.Error](err); err != nil && !refused {
			t.Fatalf("%T %v", err, err)
		}
		for row := range strings.Lines(rows) {
			if !jsontext.Value(row).IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Fatalf("the row %s is not JSON", row)
			}
		}
	})
}
