package wire_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

func pageOfEveryForm() api.Page {
	page := api.Page{End: "cursor", Commit: 7, Head: 9, More: true, Records: []api.Record{
		{Key: "é", Version: 1<<63 - 1, HasVersion: true, Value: []byte("text"), Headers: map[string]string{"b": "", "a": "1"}},
		{Form: api.JSON, Value: []byte(`{"a":1.50}`), Fingerprint: []byte{1, 2}},
		{Form: api.Binary, Value: []byte{0, 255}},
		{Key: "k", HasVersion: true, Form: api.Tombstone},
		{Form: api.Omitted, Size: 300, SHA256: bytes.Repeat([]byte{7}, 32)},
		{},
	}}
	for i := range page.Records {
		r := &page.Records[i]
		r.Offset, r.Commit = api.Offset(1<<40+i*i), api.CommitNum(3+i/2)
		r.Stream, r.Seq, r.Time = api.StreamNum(9-i/2), api.Seq(i%2), record.Micros(1_800_000_000_000_000-i).Time()
	}
	return page
}

func TestABinaryPageReadsBackAsItWas(t *testing.T) {
	for _, want := range []api.Page{pageOfEveryForm(), {End: "cursor", Records: []api.Record{}}} {
		got, err := wire.ParsePage(wire.AppendPage(nil, &want))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestADamagedBinaryPageIsRefused(t *testing.T) {
	body := wire.AppendPage(nil, new(pageOfEveryForm()))
	for i := range body {
		flipped := bytes.Clone(body)
		flipped[i] ^= 0x10
		if _, err := wire.ParsePage(flipped); err == nil {
			t.Errorf("a change to byte %d went unseen", i)
		}
		if _, err := wire.ParsePage(frame.AppendChecksum(bytes.Clone(body[:i]), 0)); err == nil && i != len(body)-4 {
			t.Errorf("a page cut to %d bytes was taken", i)
		}
	}
}
