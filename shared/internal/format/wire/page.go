package wire

import (
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// PageType is the media type of a page in binary, which holds what the page in JSON would and takes
// a fraction of the time to read. docs/api.md gives the layout. It shares nothing with a stored
// record's, so that either can get a new version alone.
const PageType = "application/vnd.sealfeed.page.v1"

const (
	pageFormMask    = 0b000111
	pageFingerprint = 0b001000
	pageHeaders     = 0b010000
	pageDescribed   = 0b100000
)

// place is the numbers that the server adds to a record. A page has each as its step from the record before.
type place [5]int64

func placeOf(r *api.Record) place {
	return place{int64(r.Offset), int64(r.Commit), int64(r.Stream), int64(r.Seq), int64(record.MicrosOf(r.Time))}
}

// AppendPage appends a page as [PageType].
func AppendPage(b []byte, page *api.Page) []byte {
	start := len(b)
	b = frame.AppendInt(appendPageStart(b, page), len(page.Records))
	var before place
	for i := range page.Records {
		at := placeOf(&page.Records[i])
		for j := range at {
			b = frame.AppendSigned(b, at[j]-before[j])
		}
		b, before = appendPageRecord(b, &page.Records[i]), at
	}
	return frame.AppendChecksum(b, start)
}

func appendPageStart(b []byte, page *api.Page) []byte {
	return append(frame.AppendInt(frame.AppendInt(frame.AppendBytes(b, page.End), page.Commit), page.Head), flagIf(page.More, 1))
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func appendPageRecord(b []byte, r *api.Record) []byte {
	flags := byte(r.Form) | extrasOf(r) | flagIf(len(r.SHA256) > 0, pageDescribed)
	b = frame.AppendBytes(frame.AppendInt(frame.AppendBytes(append(b, flags), r.Key), r.Version), r.Value)
	if b = appendExtras(b, r); flags&pageDescribed != 0 {
		b = frame.AppendBytes(frame.AppendInt(b, r.Size), r.SHA256)
	}
	return b
}

// extrasOf returns the flags for what appendExtras writes.
func extrasOf(r *api.Record) byte {
	return flagIf(len(r.Fingerprint) > 0, pageFingerprint) | flagIf(len(r.Headers) > 0, pageHeaders)
}

// appendExtras appends a record's fingerprint and headers, if it has them.
func appendExtras(b []byte, r *api.Record) []byte {
	if len(r.Fingerprint) > 0 {
		b = frame.AppendBytes(b, r.Fingerprint)
	}
	if len(r.Headers) > 0 {
		b = frame.AppendInt(b, len(r.Headers))
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			b = frame.AppendBytes(frame.AppendBytes(b, name), r.Headers[name])
		}
	}
	return b
}

// readExtras reads what appendExtras wrote. Its error covers the fields before those too.
func readExtras(in *frame.Reader, flags byte, r *api.Record) error {
	if flags&pageFingerprint != 0 {
		r.Fingerprint = in.Bytes()
	}
	if flags&pageHeaders == 0 {
		return in.Err()
	}
	count := in.Count()
	if count > api.MaxHeaders {
		return api.ErrTooLarge.Withf("the record has %d headers; the limit is %d", count, api.MaxHeaders)
	}
	r.Headers = make(map[string]string, count)
	for range count {
		name, value := in.Bytes(), in.Bytes()
		r.Headers[string(name)] = string(value)
	}
	if in.Err() == nil && len(r.Headers) < count {
		return api.ErrInvalidRecord.Withf("a header is there twice")
	}
	return in.Err()
}

// ParsePage reads what [AppendPage] wrote. The records' bytes share body's memory.
func ParsePage(body []byte) (api.Page, error) {
	started, err := StartPage(body)
	if err != nil {
		return api.Page{}, err
	}
	return started.Finish()
}

// StartedPage is a page whose records may be still to read. Its other fields are enough to ask for
// the next page, so the server can work on that one meanwhile.
type StartedPage struct {
	Page     api.Page
	records  frame.Reader
	inBlocks bool
}

// StartPage is the first half of [ParsePage].
func StartPage(body []byte) (StartedPage, error) {
	content, err := frame.CutChecksum(body)
	if err != nil {
		return StartedPage{}, err
	}
	in := frame.NewReader(content)
	page := api.Page{End: api.Position(in.Bytes()), Commit: api.CommitNum(in.Int()), Head: api.CommitNum(in.Int()), More: in.Byte() != 0}
	if !in.More() {
		in.Fail()
	}
	return StartedPage{Page: page, records: in}, in.Err()
}

// Finish returns the page with its records.
func (p StartedPage) Finish() (_ api.Page, err error) {
	page, in := p.Page, p.records
	if !in.More() {
		return page, nil // It came whole.
	}
	if p.inBlocks {
		page.Records, err = readBlocks(&in)
		return page, err
	}
	count := in.Count()
	page.Records = make([]api.Record, 0, min(count, api.MaxPageRecords))
	var at place
	for len(page.Records) < count && in.Err() == nil {
		for j := range at {
			at[j] += in.Signed()
		}
		page.Records = append(page.Records, api.Record{
			Offset: api.Offset(at[0]), Commit: api.CommitNum(at[1]), Stream: api.StreamNum(at[2]), Seq: api.Seq(at[3]),
			Time: record.Micros(at[4]).Time(),
		})
		readPageRecord(&in, &page.Records[len(page.Records)-1])
	}
	if err := in.Close(); err != nil {
		return api.Page{}, err
	}
	return page, nil
}

func readPageRecord(in *frame.Reader, r *api.Record) {
	flags := in.Byte()
	r.Form, r.Key, r.Version = api.Form(flags&pageFormMask), string(in.Bytes()), in.Int()
	r.HasVersion = r.Key != ""
	if r.Form > api.Omitted || flags&^(pageFormMask|pageFingerprint|pageHeaders|pageDescribed) != 0 {
		in.Fail()
	}
	if payload := in.Bytes(); len(payload) > 0 {
		r.Value = payload
	}
	if readExtras(in, flags, r) != nil {
		in.Fail()
	}
	if flags&pageDescribed != 0 {
		r.Size, r.SHA256 = int(in.Int()), in.Bytes()
	}
}
