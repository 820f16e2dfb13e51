package api

import (
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

// Form says what a record's payload is, and so how it is written in JSON.
type Form uint8

// The forms of a record.
const (
	Text      Form = iota // UTF-8: a string "value"
	JSON                  // any other "value", as compact JSON text
	Binary                // any bytes: "value_base64"
	Tombstone             // no payload: the key is deleted
	Omitted               // read with payload=false; Size and SHA256 stand for the payload
)

// Record is one entry of a feed. A producer sets the fields down to Fingerprint. The server adds
// the rest, and ignores them in an append.
type Record struct {
	Key         string // empty if it has none
	Version     int64
	HasVersion  bool // send Version even if it is 0, as a feed with require_version needs
	Form        Form
	Value       []byte // the payload
	Headers     map[string]string
	Fingerprint []byte // only if the producer gave one; otherwise the payload's SHA-256 serves

	Stream StreamNum
	Seq    Seq
	Time   time.Time // of the append
	Commit CommitNum // 0 until its stream is sealed
	Offset Offset    // only with a Commit
	Size   int       // of the payload; only with a SHA256
	SHA256 []byte    // of the payload; only from the routes for one record, and with payload=false
}

// Normalize checks that the record can be appended, and puts it in the form in which it is stored:
// a JSON payload loses its white space, and one that is a JSON string becomes Text.
// The error is an [*Error].
func (r *Record) Normalize() error {
	if err := r.normalizeValue(); err != nil {
		return err
	}
	return r.check()
}

func (r *Record) normalizeValue() error {
	switch r.Form {
	case Text:
		if !utf8.Valid(r.Value) {
			return ErrInvalidRecord.Withf("the value is not valid UTF-8: send bytes as value_base64")
		}
	case JSON:
		if compactjson.IsUsual(r.Value) {
			return nil
		}
		if !jsontext.Value(r.Value).IsValid(jsontext.AllowDuplicateNames(true)) {
			return ErrInvalidRecord.Withf("the value is not valid JSON")
		}
		return r.setValue(r.Value)
	case Binary:
	case Tombstone:
		if len(r.Value) > 0 {
			return ErrInvalidRecord.Withf("a tombstone cannot have a value")
		}
	default:
		return errNoPayload()
	}
	return nil
}

func errNoPayload() error {
	return ErrInvalidRecord.Withf(`a record needs a value or a value_base64; to delete a key, send "tombstone": true`)
}

// check tests all but the payload's syntax.
func (r *Record) check() error {
	switch {
	case r.Form == Omitted:
		return errNoPayload()
	case len(r.Key) > MaxKeyBytes:
		return ErrTooLarge.Withf("the key has %d bytes; the limit is %d", len(r.Key), MaxKeyBytes)
	case !utf8.ValidString(r.Key):
		return ErrInvalidRecord.Withf("the key is not valid UTF-8")
	case r.Form == Tombstone && r.Key == "":
		return ErrInvalidRecord.Withf("a tombstone needs the key that it deletes")
	case r.Version < 0:
		return errVersion()
	case len(r.Fingerprint) > MaxFingerprintBytes:
		return errFingerprint()
	case len(r.Value) > MaxPayloadBytes:
		return ErrTooLarge.Withf("the payload has %d bytes; the limit is %d (1 MiB)", len(r.Value), MaxPayloadBytes)
	case len(r.Headers) > MaxHeaders:
		return ErrTooLarge.Withf("the record has %d headers; the limit is %d", len(r.Headers), MaxHeaders)
	}
	headerBytes := 0
	for name, value := range r.Headers {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return ErrInvalidRecord.Withf("header %.40q is not valid UTF-8", name)
		}
		headerBytes += len(name) + len(value)
	}
	if headerBytes > MaxHeaderBytes {
		return ErrTooLarge.Withf("the headers have %d bytes; the limit is %d (16 KiB)", headerBytes, MaxHeaderBytes)
	}
	// Escaping grows a byte to six at most, so only a large record needs measuring.
	if 6*(len(r.Value)+MaxKeyBytes+2*MaxHeaderBytes) > MaxRecordJSONBytes {
		sent := Record{Key: r.Key, Version: r.Version, Form: r.Form, Value: r.Value, Headers: r.Headers, Fingerprint: r.Fingerprint}
		if size := len(sent.AppendJSON(nil)); size > MaxRecordJSONBytes {
			return errRecordSize(size)
		}
	}
	return nil
}

func errVersion() error {
	return ErrInvalidRecord.Withf("version must be an integer from 0 to 9223372036854775807, as a number or a decimal string")
}

func errFingerprint() error {
	return ErrInvalidRecord.Withf("fingerprint must be 1 to %d bytes, in hex", MaxFingerprintBytes)
}

func errRecordSize(size int) error {
	return ErrTooLarge.Withf("the record has %d bytes as JSON; the limit is %d (2 MiB)", size, MaxRecordJSONBytes)
}
