package wire

import (
	"encoding/base64"

	"github.com/sealfeed/sealfeed/shared/api"
)

// JSONSize is the length of what [api.Record.AppendJSON] gives for a record read from the store,
// worked out without writing it.
func JSONSize(r *api.Record) int {
	size := len(`{"stream":,"seq":,"time":"2006-01-02T15:04:05Z"}`) + digits(r.Stream) + digits(r.Seq)
	if fraction := r.Time.Nanosecond(); fraction != 0 {
		for size += len(".000000000"); fraction%10 == 0; fraction /= 10 {
			size--
		}
	}
	if r.Commit != 0 {
		size += len(`,"offset":,"commit":`) + digits(r.Offset) + digits(r.Commit)
	}
	if r.Key != "" {
		size += len(`,"key":,"version":`) + quoted(r.Key) + digits(r.Version)
	}
	size += payloadSize(r.Form, r.Value)
	if len(r.Headers) > 0 {
		size += len(`,"headers":{`)
		for name, value := range r.Headers {
			size += quoted(name) + quoted(value) + len(`:,`)
		}
	}
	if len(r.Fingerprint) > 0 {
		size += len(`,"fingerprint":""`) + 2*len(r.Fingerprint)
	}
	if len(r.SHA256) > 0 {
		size += len(`,"size":,"sha256":""`) + digits(r.Size) + 2*len(r.SHA256)
	}
	return size
}

func payloadSize(form api.Form, value []byte) int {
	switch form {
	case api.Text:
		return len(`,"value":`) + quoted(value)
	case api.JSON:
		return len(`,"value":`) + len(value)
	case api.Binary:
		return len(`,"value_base64":""`) + base64.StdEncoding.EncodedLen(len(value))
	case api.Tombstone:
		return len(`,"tombstone":true`)
	default:
		return 0
	}
}

func digits[N ~int | ~int64](n N) int {
	count := 1
	for ; n >= 10; n /= 10 {
		count++
	}
	return count
}

// escapeGrowth is how many bytes escaping adds to each byte of a JSON string.
var escapeGrowth = func() (growth [256]uint8) {
	for c := range ' ' {
		growth[c] = uint8(len(`\u0000`) - 1)
	}
	for _, c := range "\"\\\b\f\n\r\t" {
		growth[c] = 1
	}
	return growth
}()

func quoted[S string | []byte](s S) int {
	size := len(s) + len(`""`)
	for i := range len(s) {
		size += int(escapeGrowth[s[i]])
	}
	return size
}
