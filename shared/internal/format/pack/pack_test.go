package pack_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/testing/recordtest"
	"github.com/sealfeed/sealfeed/shared/internal/testing/residue"
)

type contents struct {
	Records []api.Record
	Runs    [2][]pack.Entry
}

// decode reads all of a pack.
func decode(data []byte, base record.CommitBoundary) (c contents, err error) {
	d, err := pack.ReadDirectory(data, int64(len(data)), base)
	if err != nil {
		return c, err
	}
	open := func(span pack.Span) []byte {
		content, openErr := frame.Open(data[span.Offset:span.End()])
		err = errors.Join(err, openErr)
		return content
	}
	for i, block := range d.Blocks {
		var payloads pack.Contents
		if loadErr := payloads.Load(&block, open(block.Contents), nil); loadErr != nil {
			return c, errors.Join(err, loadErr)
		}
		in := d.ReadBlock(i, open(block.Identities), &payloads)
		for r := (api.Record{}); in.Next() && in.Record(&r) == nil; {
			c.Records = append(c.Records, r)
		}
		err = errors.Join(err, in.Err())
	}
	for order, run := range d.Runs {
		for _, block := range run {
			var in pack.RunReader
			for in.Reset(d, pack.Order(order), open(block.Span)); in.Next(); {
				e := in.Entry
				e.Key = bytes.Clone(e.Key)
				c.Runs[order] = append(c.Runs[order], e)
			}
			err = errors.Join(err, in.Err())
		}
	}
	return c, err
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := record.CommitBoundary{Commit: 5, Offset: api.Offset(rapid.Int64Range(0, 1e12).Draw(t, "base")), Bytes: 9, Time: 9}
		writer, want := pack.NewWriter(true), contents{}
		var commit record.Commit
		for _, batch := range rapid.SliceOfN(rapid.SliceOfN(recordtest.Records(), 1, 8), 0, 5).Draw(t, "commits") {
			// Gaps are what compaction leaves, and repeats fill several blocks.
			stride, repeats := rapid.IntRange(1, 3).Draw(t, "stride"), rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 1, 60}).Draw(t, "repeats")
			batch = slices.Repeat(batch, repeats)
			first := commit.End.Offset
			commit.Stream, commit.Records = api.StreamNum(rapid.IntRange(1, 9).Draw(t, "stream")), int64(stride*len(batch))
			commit.End.Commit, commit.End.Offset = commit.End.Commit+1, first+api.Offset(commit.Records)
			for i, r := range batch {
				r.Stream, r.Seq, r.Time = commit.Stream, api.Seq(stride*i), record.Micros(1e15+i%3).Time()
				r.Offset = first + api.Offset(r.Seq)
				writer.Add(&r, &commit)
				r.Offset, r.Commit = r.Offset+base.Offset, commit.End.Commit+base.Commit
				want.add(r)
			}
		}
		for _, run := range want.Runs {
			slices.SortFunc(run, func(a, b pack.Entry) int { return a.Compare(&b) })
		}
		got, err := decode(writer.Finish().Data, base)
		if g, w := fmt.Sprint(got), fmt.Sprint(want); err != nil || g != w {
			t.Fatalf("%v\n%s", err, cmp.Diff(want, got, cmpopts.EquateEmpty()))
		}
	})
}

func (c *contents) add(r api.Record) {
	fingerprint := record.AppendFingerprint(nil, &r)
	byKey := pack.Entry{Key: []byte(r.Key), Rank: record.Rank{Version: r.Version, Offset: r.Offset}, Tombstone: r.Form == api.Tombstone}
	byDigest := pack.Entry{Rank: record.Rank{Offset: r.Offset}}
	if r.Key != "" {
		byKey.Fingerprint = fingerprint
		if byKey.IsAbridged = record.IsHashed(r.Form, r.Fingerprint); byKey.IsAbridged {
			byKey.Fingerprint = fingerprint[:pack.AbridgedBytes]
		}
	}
	if digest := pack.Digest(fingerprint); len(fingerprint) > 0 {
		byDigest.Key = digest[:]
	}
	c.Records = append(c.Records, r)
	c.Runs = [2][]pack.Entry{append(c.Runs[pack.ByKey], byKey), append(c.Runs[pack.ByDigest], byDigest)}
}

func TestATableGoesByColumnAmongOtherRecords(t *testing.T) {
	const count = 20_000 // more blocks than are encoded at once
	writer, want := pack.NewWriter(true), contents{}
	commit := record.Commit{End: record.CommitBoundary{Commit: 1, Offset: count}, Stream: 1, Records: count}
	for i := range count {
		r := api.Record{
			Key: fmt.Sprint("key ", i*7919%9000), HasVersion: true, Form: api.JSON, Value: fmt.Appendf(nil, `{"n":%d,"of":"rows"}`, i),
		}
		switch i % 50 {
		case 0:
			r.Form, r.Value = api.Tombstone, nil
		case 1:
			r.Headers = map[string]string{"h": "v"}
		case 2:
			r.Form, r.Value, r.Fingerprint = api.Binary, []byte("{\xff"), []byte("own")
		case 3:
			r.Key += strings.Repeat("\x00", i%12)
		}
		r.Stream, r.Seq, r.Offset, r.Commit, r.Time = 1, api.Seq(i), api.Offset(i), 1, record.Micros(1e15).Time()
		writer.Add(&r, &commit)
		want.add(r)
	}
	for _, run := range want.Runs {
		slices.SortFunc(run, func(a, b pack.Entry) int { return a.Compare(&b) })
	}
	data := writer.Finish().Data
	if got, err := decode(data, record.CommitBoundary{}); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("the pack gave other records or runs: %v", err)
	}
	d, _ := pack.ReadDirectory(data, int64(len(data)), record.CommitBoundary{})
	if !d.Blocks[0].ByColumn || !bytes.Contains(residue.Unpacked(data), want.Records[100].Value) {
		t.Error("the rows are not stored by column, or a search for what an erasure has left would miss them")
	}
}

func TestAnAbridgedFingerprintEqualsItsWhole(t *testing.T) {
	sum, other := sha256.Sum256([]byte("a")), sha256.Sum256([]byte("b"))
	abridged := pack.Entry{Fingerprint: sum[:pack.AbridgedBytes], IsAbridged: true}
	for name, c := range map[string]struct {
		entry pack.Entry
		same  bool
	}{
		"itself":                          {abridged, true},
		"the whole":                       {pack.Entry{Fingerprint: sum[:]}, true},
		"another":                         {pack.Entry{Fingerprint: other[:pack.AbridgedBytes], IsAbridged: true}, false},
		"another whole":                   {pack.Entry{Fingerprint: other[:]}, false},
		"a producer's, which is as short": {pack.Entry{Fingerprint: abridged.Fingerprint}, false},
	} {
		if abridged.SameFingerprint(&c.entry) != c.same || c.entry.SameFingerprint(&abridged) != c.same {
			t.Errorf("%s: want %v", name, c.same)
		}
	}
}

func sample() pack.Object {
	writer := pack.NewWriter(true)
	commit := record.Commit{End: record.CommitBoundary{Commit: 1, Offset: 3}, Stream: 1, Records: 3, Message: "m"}
	for i, key := range []string{"b", "a", ""} {
		writer.Add(&api.Record{Key: key, Offset: api.Offset(i), Value: []byte("value"), Headers: map[string]string{"h": "v"}}, &commit)
	}
	return writer.Finish()
}

func TestEveryByteIsUnderAChecksum(t *testing.T) {
	data := sample().Data
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i], slices.Delete(slices.Clone(data), i, i+1)} {
			if _, err := decode(damaged, record.CommitBoundary{}); err == nil {
				t.Fatalf("damage at byte %d of %d went unnoticed", i, len(data))
			}
		}
	}
}

func TestFindKeyGivesTheBlockWhereAKeyStarts(t *testing.T) {
	run := []pack.RunBlock{
		{First: []byte("b")}, {First: []byte("d"), Continues: true}, {First: []byte("d"), Continues: true}, {First: []byte("f")},
	}
	for key, want := range map[string]int{"a": -1, "b": 0, "c": 0, "d": 0, "e": 2, "f": 3, "g": 3} {
		if got := pack.FindKey(run, []byte(key)); got != want {
			t.Errorf("key %s: got block %d, want %d", key, got, want)
		}
	}
}

// FuzzDecode puts its input under good checksums, as a directory and as each kind of block.
func FuzzDecode(f *testing.F) {
	object := sample()
	frames := object.Data[:int64(len(object.Data))-object.Tail]
	good, err := pack.ReadDirectory(object.Data, int64(len(object.Data)), record.CommitBoundary{})
	if err != nil {
		f.Fatal(err)
	}
	for _, stored := range [][]byte{
		object.Data[len(frames) : len(object.Data)-9], frames[good.Blocks[0].Identities.Offset:good.Blocks[0].Identities.End()],
	} {
		content, err := frame.Open(stored)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		directory := frame.Append(nil, content, frame.Plain)
		data := binary.LittleEndian.AppendUint32(slices.Concat(frames, directory), uint32(len(directory)))
		if got, _ := decode(append(data, "SFPK\x04"...), record.CommitBoundary{}); len(got.Records) > 3 {
			t.Fatalf("a directory made %d records out of 3", len(got.Records))
		}
		var payloads pack.Contents
		if err := payloads.Load(&good.Blocks[0], content, nil); err != nil {
			t.Fatal(err)
		}
		block := good.ReadBlock(0, content, &payloads)
		for r := (api.Record{}); block.Next() && block.Record(&r) == nil; {
			if r.Offset < 0 || r.Offset > 2 {
				t.Fatalf("a block gave offset %d, which is in none of its commits", r.Offset)
			}
		}
		var run pack.RunReader
		for run.Reset(good, pack.ByKey, content); run.Next(); {
			if len(run.Entry.Key) > len(content) {
				t.Fatal("a run gave a key longer than its block")
			}
		}
	})
}
