package wire

import (
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// BatchType is the media type of an append in binary: records one after another, much as a page of
// [PageType] has them. docs/api.md gives the layout.
const BatchType = "application/vnd.sealfeed.records.v1"

// sentVersion takes the flag that in a page is pageDescribed.
const sentVersion = 0b100000

// AppendSent appends what a producer sets of a record, as [BatchType]. The record need not be valid.
func AppendSent(b []byte, r *api.Record) []byte {
	flags := byte(min(r.Form, api.Omitted)) | extrasOf(r) | flagIf(r.HasVersion || r.Version != 0, sentVersion)
	b = frame.AppendBytes(append(b, flags), r.Key)
	if flags&sentVersion != 0 {
		b = frame.AppendSigned(b, r.Version)
	}
	return appendExtras(frame.AppendBytes(b, r.Value), r)
}

// MostSentBytes bounds what [AppendSent] appends for a valid record.
func MostSentBytes(r *api.Record) int {
	const flagsAndLengths, headerLengths = 20, 6
	return int(record.Bytes(r)) + len(r.Fingerprint) + flagsAndLengths + headerLengths*len(r.Headers)
}

// ParseBinary reads an append of [BatchType], into the memory of reused if that has room. The records are normalized, and share
// body's memory.
func ParseBinary(body []byte, reused []api.Record) ([]api.Record, error) {
	const likelyBytes = 64
	records := slices.Grow(reused[:0], min(len(body)/likelyBytes+1, api.MaxAppendRecords))
	for in := frame.NewReader(body); in.More(); {
		i := len(records)
		if err := CheckCount(i + 1); err != nil {
			return nil, err
		}
		records = append(records, api.Record{})
		if err := readSent(&in, &records[i]); err != nil {
			return nil, At(i, err)
		}
	}
	return records, CheckCount(len(records))
}

func readSent(in *frame.Reader, r *api.Record) error {
	flags := in.Byte()
	if flags&^(pageFormMask|pageFingerprint|pageHeaders|sentVersion) != 0 {
		in.Fail()
	}
	r.Form, r.Key = api.Form(flags&pageFormMask), string(in.Bytes())
	if r.HasVersion = flags&sentVersion != 0; r.HasVersion {
		r.Version = in.Signed()
	}
	r.Value = in.Bytes()
	if err := readExtras(in, flags, r); err != nil {
		return err
	}
	return r.Normalize()
}
