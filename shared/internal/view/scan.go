package view

import (
	"bytes"
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/pack"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

const (
	// waveBytes bounds the unpacked blocks that a scan holds at once.
	waveBytes = 32 << 20
	// RecordOverhead is the least that JSON adds to a record.
	RecordOverhead = 80
	// lookupRecords is the most that a scan may expect to need and still count as a lookup.
	lookupRecords = 101
)

// Scan says which records to read.
type Scan struct {
	Lo, Hi       api.Offset
	Only         []api.Offset // if not nil, just these; in order
	IdentityOnly bool         // leave out payloads and headers
	// How many records, and bytes of JSON, the caller expects to stop after; 0 if it does not.
	// So much is fetched at first, and more if the caller goes on.
	Records int
	Bytes   int64

	placeholders bool // yield those of erased records too
}

// count is how many records the scan takes from [lo, hi), where there are at most held.
func (s *Scan) count(lo, hi api.Offset, held int64) int64 {
	lo, hi = max(lo, s.Lo), min(hi, s.Hi)
	if s.Only == nil {
		return max(min(held, int64(hi-lo)), 0)
	}
	first, _ := slices.BinarySearch(s.Only, lo)
	end, _ := slices.BinarySearch(s.Only, hi)
	return int64(max(end-first, 0))
}

// tally adds up what a wave of a scan is expected to give.
type tally struct {
	scan           *Scan
	records, bytes int64
}

// add counts n records out of a part that holds so many records and bytes.
func (t *tally) add(n, records, bytes int64) {
	t.records += n
	t.bytes += n * (bytes/max(records, 1) + RecordOverhead)
}

func (t *tally) enough() bool {
	return t.bytes >= waveBytes || t.scan.Records > 0 && t.records >= int64(t.scan.Records) || t.scan.Bytes > 0 && t.bytes > t.scan.Bytes
}

type plannedBlock struct {
	pack                *Pack
	index               int
	lo, hi              api.Offset // what the scan takes of its pack
	sparse              bool
	isWhole             bool // the view has all of it
	compressed          bool // its frames have not been opened
	identities, content []byte
	contents            *pack.Contents
	picked              []picked // if not nil, all that the scan takes of it
}

// Scan calls yield with records in offset order until it returns false. The next call overwrites
// the record, but not the memory that its fields refer to, which yield may keep and must not change.
func (v *View) Scan(ctx context.Context, scan Scan, yield func(*api.Record, *record.Commit) bool) error {
	keep := scan.Records > 0 && scan.Records <= lookupRecords
	for scan.Lo < scan.Hi {
		blocks, end, err := v.planWave(ctx, &scan)
		if err != nil {
			return err
		}
		var frames []wanted
		compressed := !keep && !scan.IdentityOnly
		for i, b := range blocks {
			blocks[i].compressed = compressed
			frames = append(frames, wanted{
				pack: b.pack, span: b.pack.Blocks[b.index].Identities, into: &blocks[i].identities, compressed: compressed,
			})
		}
		for i, b := range blocks {
			if !scan.IdentityOnly {
				frames = append(frames, wanted{pack: b.pack, span: b.pack.Blocks[b.index].Contents, into: &blocks[i].content, compressed: compressed})
			}
		}
		if err := v.fetch(ctx, frames, keep); err != nil {
			return err
		}
		if !scan.IdentityOnly {
			if err := openBlocks(blocks, scan); err != nil {
				return err
			}
		}
		for i := range blocks {
			if more, err := blocks[i].read(&scan, yield); !more || err != nil {
				return err
			}
		}
		scan.Lo, scan.Records, scan.Bytes = end, min(2*scan.Records, waveBytes), min(2*scan.Bytes, waveBytes)
	}
	return nil
}

// planWave picks the next blocks to fetch, and returns the offset where the wave after starts.
func (v *View) planWave(ctx context.Context, scan *Scan) ([]plannedBlock, api.Offset, error) {
	candidates, err := v.Between(ctx, scan.Lo, scan.Hi)
	if err != nil {
		return nil, 0, err
	}
	var packSlices []PackSlice
	end, expected := scan.Hi, tally{scan: scan}
	for _, p := range candidates {
		if expected.enough() {
			end = p.From
			break
		}
		if n := scan.count(p.From, p.To, p.Records); n > 0 {
			packSlices = append(packSlices, p)
			expected.add(n, p.Records, p.Bytes)
		}
	}
	packs, err := v.Open(ctx, packSlices)
	if err != nil {
		return nil, 0, err
	}
	var blocks []plannedBlock
	var unpacked int64
	expected = tally{scan: scan}
	for i, p := range packs {
		from, to := max(packSlices[i].From, scan.Lo), min(packSlices[i].To, scan.Hi)
		for j := p.BlockAt(from); j < len(p.Blocks) && p.Blocks[j].First < to; j++ {
			block := &p.Blocks[j]
			if expected.enough() || unpacked >= waveBytes {
				return blocks, max(block.First, from), nil
			}
			if n := scan.count(max(block.First, from), min(block.Last+1, to), int64(block.Records)); n > 0 {
				blocks = append(blocks, plannedBlock{
					pack: p, index: j, lo: from, hi: to, sparse: 4*n < int64(block.Records),
					isWhole: block.First >= packSlices[i].From && block.Last < packSlices[i].To,
				})
				expected.add(n, int64(block.Records), block.Bytes)
				unpacked += block.Bytes
			}
		}
	}
	return blocks, end, nil
}

func (b *plannedBlock) read(scan *Scan, yield func(*api.Record, *record.Commit) bool) (more bool, err error) {
	if b.picked != nil {
		for i := range b.picked {
			if !yield(&b.picked[i].record, b.picked[i].commit) {
				return false, nil
			}
		}
		return true, nil
	}
	var r api.Record
	in := b.pack.ReadBlock(b.index, b.identities, b.contents)
	for in.Next() && in.Offset < b.hi {
		if !b.takes(scan, in.Offset) {
			continue
		}
		if in.Record(&r) != nil {
			break
		}
		if r.Form == record.Erased && !scan.placeholders {
			continue
		}
		if b.sparse { // A few records must not keep a whole block in memory.
			r.Value, r.Fingerprint = bytes.Clone(r.Value), bytes.Clone(r.Fingerprint)
		}
		if !yield(&r, in.Commit()) {
			return false, nil
		}
	}
	if err := in.Err(); err != nil {
		return false, b.pack.corrupt(b.pack.Blocks[b.index].Identities, err)
	}
	return true, nil
}

// Records returns the records at those offsets, which are in order, as far as the feed holds them.
func (v *View) Records(ctx context.Context, offsets []api.Offset, yield func(*api.Record, *record.Commit) bool) error {
	if len(offsets) == 0 {
		return nil
	}
	return v.Scan(ctx, Scan{Lo: offsets[0], Hi: offsets[len(offsets)-1] + 1, Only: offsets, Records: len(offsets)}, yield)
}
