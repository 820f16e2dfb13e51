package segment_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/segment"
)

type entry struct {
	Record api.Record
	Commit record.Commit
}

// sample has a commit that began before it, a gap, and each form of record.
func sample() ([]entry, []byte) {
	first := record.Commit{End: record.CommitBoundary{Commit: 4, Offset: 12, Bytes: 900, Time: 77}, Stream: 9, Records: 5, Bytes: 30,
		Message: "é"}
	second := record.Commit{End: record.CommitBoundary{Commit: 7, Offset: 30, Bytes: 990, Time: 99}, Stream: 8, Auto: true, Records: 10,
		Bytes: 9}
	entries := []entry{
		{api.Record{Offset: 10, Key: "k", Version: 1 << 62, HasVersion: true, Form: api.JSON, Value: []byte(`1.50`), Fingerprint: []byte{1}},
			first},
		{api.Record{Offset: 11, Form: record.Erased}, first},
		{api.Record{Offset: 25, Form: api.Binary, Value: []byte{0, 255}, Headers: map[string]string{"a": "b"}}, second},
		{api.Record{Offset: 26, Key: "k", HasVersion: true, Form: api.Tombstone}, second},
	}
	writer := segment.NewWriter(10)
	for i := range entries {
		e := &entries[i]
		e.Record.Commit, e.Record.Time = e.Commit.End.Commit, record.Micros(50-i).Time()
		writer.Add(&e.Record, &e.Commit)
	}
	return entries, writer.Finish(28)
}

func decode(data []byte) (entries []entry, err error) {
	s, err := segment.Open(data)
	if err != nil {
		return nil, err
	}
	err = s.Records(func(r *api.Record, c *record.Commit) error {
		entries = append(entries, entry{*r, *c})
		return nil
	})
	return entries, err
}

func TestASegmentReadsAsItWasWritten(t *testing.T) {
	want, data := sample()
	got, err := decode(data)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestEveryDamagedBitAndEveryCutIsNoticed(t *testing.T) {
	_, data := sample()
	for bit := range 8 * len(data) {
		damaged := slices.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, err := segment.Open(damaged); err == nil {
			t.Errorf("bit %d can be flipped", bit)
		}
		if _, err := segment.Open(data[:bit/8]); err == nil {
			t.Errorf("it can be cut to %d bytes", bit/8)
		}
	}
}

func FuzzRecords(f *testing.F) {
	_, data := sample()
	const header = frame.StampSize + 21
	content, _ := frame.Open(data[header:])
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		entries, _ := decode(frame.Append(slices.Clone(data[:header]), content, frame.Plain))
		for i, e := range entries {
			if o := e.Record.Offset; o < 10 || o >= 28 || o >= e.Commit.End.Offset || i > 0 && o <= entries[i-1].Record.Offset {
				t.Fatalf("record %d has offset %d", i, o)
			}
		}
	})
}
