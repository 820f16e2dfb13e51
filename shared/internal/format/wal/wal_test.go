package wal_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/format/wal"
	"github.com/sealfeed/sealfeed/shared/internal/testing/recordtest"
)

func TestRoundTripAndDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(recordtest.Records(), 1, 20).Draw(t, "records")
		at := record.Micros(rapid.Int64Range(0, 4e15).Draw(t, "time"))
		batch := wal.NewBatch(at, records)
		if batch.Digest() != wal.NewBatch(at+1, records).Digest() || batch.Digest() == wal.NewBatch(at, records[1:]).Digest() {
			t.Fatal("the digest must depend on the records, and not on the time")
		}
		for i := range records {
			records[i].Time = at.Time()
		}
		object := batch.Object()
		got, err := wal.Decode(object)
		if diff := cmp.Diff(records, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
		i := rapid.IntRange(0, len(object)-1).Draw(t, "byte")
		flipped := slices.Clone(object)
		flipped[i] ^= rapid.ByteMin(1).Draw(t, "bits")
		for _, damaged := range [][]byte{flipped, object[:i]} {
			if _, err := wal.Decode(damaged); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	})
}

func TestALaterVersionIsRefusedByName(t *testing.T) {
	object := wal.NewBatch(0, []api.Record{{Key: "k"}}).Object()
	object[frame.StampSize-1]++
	if _, err := wal.Decode(object); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

// The input is also tried under a good checksum, which a fuzzer would never find by itself.
func FuzzDecode(f *testing.F) {
	object := wal.NewBatch(1, []api.Record{{Key: "k", Version: 2, Value: []byte("v"), Headers: map[string]string{"h": "v"}}}).Object()
	f.Add(object)
	f.Add(object[frame.StampSize : len(object)-4])
	f.Fuzz(func(t *testing.T, data []byte) {
		checksummed := frame.AppendChecksum(append([]byte("SFWL\x01"), data...), frame.StampSize)
		for _, object := range [][]byte{data, checksummed} {
			records, err := wal.Decode(object)
			if err != nil || len(records) == 0 {
				continue
			}
			again, err := wal.Decode(wal.NewBatch(record.MicrosOf(records[0].Time), records).Object())
			if diff := cmp.Diff(records, again, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Fatalf("what was decoded does not encode again: %v\n%s", err, diff)
			}
		}
	})
}
