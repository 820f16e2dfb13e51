package record

import (
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
)

// A stored record has two halves, which a pack keeps apart: its identity, which is all that the
// read modes need, and its content.

const (
	formMask       = 0b0011 | byte(Erased)
	hasFingerprint = 0b0100
	hasHeaders     = 0b1000
)

// Identity is the first half of a stored record. Its slices share the memory that it was read from.
type Identity struct {
	Key         []byte
	Version     int64
	Form        api.Form
	Fingerprint []byte // the producer's
	hasHeaders  bool
}

// AppendIdentity appends a normalized record's form, key, version and fingerprint.
func AppendIdentity(b []byte, r *api.Record) []byte {
	flags := byte(r.Form)
	if len(r.Fingerprint) > 0 {
		flags |= hasFingerprint
	}
	if len(r.Headers) > 0 {
		flags |= hasHeaders
	}
	b = frame.AppendBytes(append(b, flags), r.Key)
	if r.Key != "" {
		b = frame.AppendInt(b, r.Version)
	}
	if len(r.Fingerprint) > 0 {
		b = frame.AppendBytes(b, r.Fingerprint)
	}
	return b
}

// Read reads what [AppendIdentity] wrote.
func (id *Identity) Read(in *frame.Reader) {
	flags := in.Byte()
	if flags&^(formMask|hasFingerprint|hasHeaders) != 0 || flags > byte(Erased) {
		in.Fail()
	}
	id.Form, id.hasHeaders = api.Form(flags&formMask), flags&hasHeaders != 0
	id.Key, id.Version, id.Fingerprint = in.Bytes(), 0, nil
	if len(id.Key) > 0 {
		id.Version = in.Int()
	}
	if flags&hasFingerprint != 0 {
		id.Fingerprint = in.Bytes()
	}
}

// Fill makes r the record with this identity, as yet without content.
func (id *Identity) Fill(r *api.Record) {
	*r = api.Record{}
	r.Key, r.Version, r.HasVersion, r.Form, r.Fingerprint = string(id.Key), id.Version, len(id.Key) > 0, id.Form, id.Fingerprint
}

// AppendContent appends a normalized record's headers and payload.
func AppendContent(b []byte, r *api.Record) []byte {
	return frame.AppendBytes(AppendHeaders(b, r), r.Value)
}

// AppendHeaders appends the first part of a record's content, which is nothing if it has no headers.
func AppendHeaders(b []byte, r *api.Record) []byte {
	if len(r.Headers) > 0 {
		b = frame.AppendInt(b, len(r.Headers))
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			b = frame.AppendBytes(frame.AppendBytes(b, name), r.Headers[name])
		}
	}
	return b
}

// ReadContent reads what [AppendContent] wrote for this identity into r, or skips it if r is nil.
// The payload shares the reader's memory.
func (id *Identity) ReadContent(in *frame.Reader, r *api.Record) {
	id.ReadHeaders(in, r)
	if payload := in.Bytes(); r != nil && len(payload) > 0 {
		r.Value = payload
	}
}

// ReadHeaders is [Identity.ReadContent] for what [AppendHeaders] wrote.
func (id *Identity) ReadHeaders(in *frame.Reader, r *api.Record) {
	if !id.hasHeaders {
		return
	}
	if r != nil {
		r.Headers = make(map[string]string)
	}
	for range in.Count() {
		if name, value := in.Bytes(), in.Bytes(); r != nil {
			r.Headers[string(name)] = string(value)
		}
	}
}
