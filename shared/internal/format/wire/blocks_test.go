package wire_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// pageOfOneBlock wants two of a block's records, of which the second is the placeholder of an erased one.
func pageOfOneBlock(t testing.TB, records int) []byte {
	commit := record.Commit{End: record.CommitBoundary{Commit: 1, Offset: api.Offset(records)}, Stream: 4, Records: int64(records)}
	writer := pack.NewWriter(true)
	for i := range api.Offset(records) {
		r := api.Record{Offset: i, Key: fmt.Sprint(i), Form: api.JSON, Value: fmt.Appendf(nil, `{"n":%d}`, i)}
		if i == 2 {
			r = api.Record{Offset: i, Form: record.Erased}
		}
		writer.Add(&r, &commit)
	}
	data := writer.Finish().Data
	d, err := pack.ReadDirectory(data, int64(len(data)), record.CommitBoundary{})
	if err != nil {
		t.Fatal(err)
	}
	block, spans := d.Stored(0, []api.Offset{1, 2}), d.Blocks[0]
	block.Identities, block.Contents = data[spans.Identities.Offset:spans.Identities.End()], data[spans.Contents.Offset:spans.Contents.End()]
	return wire.AppendBlocks(nil, &api.Page{End: "cursor"}, []pack.StoredBlock{block})
}

func parseBlocks(body []byte) (api.Page, error) {
	started, err := wire.StartBlocks(body)
	if err != nil {
		return api.Page{}, err
	}
	return started.Finish()
}

func TestAPageOfBlocksGivesTheWantedRecordsButNoPlaceholder(t *testing.T) {
	for _, records := range []int{3, 100} { // by row, and by column
		page, err := parseBlocks(pageOfOneBlock(t, records))
		if err != nil || len(page.Records) != 1 || string(page.Records[0].Value) != `{"n":1}` || page.Records[0].Stream != 4 {
			t.Errorf("of %d records it gave %+v, %v", records, page, err)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	for _, records := range []int{3, 100} {
		body := pageOfOneBlock(f, records)
		f.Add(body[:len(body)-4])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		page, err := parseBlocks(frame.AppendChecksum(content, 0))
		if errors.Is(err, workgroup.ErrPanic) || len(page.Records) > api.MaxPageRecords {
			t.Fatalf("it gave %d records, %v", len(page.Records), err)
		}
	})
}
