package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// bodyKind is what a route's request body holds.
type bodyKind uint8

const (
	noBody bodyKind = iota
	jsonBody
	recordsBody
)

// unpackedLimit is the most that a body of this kind may hold. On the wire all have an append's limit.
func (k bodyKind) unpackedLimit() int {
	switch k {
	case recordsBody:
		return api.MaxAppendUnpackedBytes
	case jsonBody:
		return api.MaxAppendWireBytes
	default:
		return 4 << 10 // room for a needless {}, and to name a misplaced field
	}
}

// readBody takes the memory that the call needs, and sets c.body.
func (c *call) readBody() error {
	if c.request.ContentLength == 0 {
		c.bodyRead = true
		return c.hold(c.route.memory)
	}
	encoding, err := parseContentEncoding(c.request.Header)
	if err != nil {
		return err
	}
	if c.body, err = c.readWire(); err != nil {
		return err
	}
	if encoding == identity {
		err = c.hold(c.route.memory + bodyCopies*int64(len(c.body)))
	} else {
		err = c.unpackBody(encoding)
	}
	if err != nil || c.route.body != noBody {
		return err
	}
	if c.decode(&struct{}{}) != nil {
		return errNoBody()
	}
	return nil
}

func errNoBody() error {
	return api.ErrInvalidRequest.Withf("this route takes no body: its parameters go in the query")
}

func (c *call) unpackBody(encoding encoding) error {
	// Only unpacking tells the size, so hold enough for the largest until then.
	limit := c.route.body.unpackedLimit()
	if err := c.hold(c.route.memory + bodyCopies*int64(limit)); err != nil {
		return err
	}
	buffer := c.buffer(min(4*len(c.body), limit))
	var err error
	switch *buffer, err = encoding.unpack(*buffer, c.body, limit); {
	case errors.Is(err, errOverLimit):
		return api.ErrTooLarge.Withf("the body unpacks to more than the limit of %d bytes (%d MiB): split it", limit, limit>>20)
	case errors.Is(err, errWindow):
		return api.ErrTooLarge.Withf("the zstd window is over the limit of %d MiB: compress without --long or --ultra", maxWindow>>20)
	case err != nil && c.mediaType() != ndjson && c.mediaType() != wire.BatchType:
		return api.ErrInvalidRequest.Withf("the body is not valid %s: %v; API Gateway mangles compressed bytes that are labelled "+
			"as JSON or text, so send them as %s, one record a line", encoding, err, ndjson)
	case err != nil:
		return api.ErrInvalidRequest.Withf("the body is not valid %s: %v", encoding, err)
	}
	c.body = *buffer
	c.work.shrink(c.route.memory + bodyCopies*int64(len(c.body)))
	return nil
}

var errOverLimit = errors.New("over the limit")

// readAtMost appends all of r to an empty buffer, or stops with errOverLimit one byte past the limit.
func readAtMost(buffer []byte, r io.Reader, limit int) ([]byte, error) {
	for {
		if len(buffer) == cap(buffer) {
			buffer = slices.Grow(buffer, min(max(len(buffer), 512), limit+1-len(buffer)))
		}
		n, err := r.Read(buffer[len(buffer):min(cap(buffer), limit+1)])
		switch buffer = buffer[:len(buffer)+n]; {
		case len(buffer) > limit:
			return buffer, errOverLimit
		case err == io.EOF:
			return buffer, nil
		case err != nil:
			return buffer, err
		}
	}
}

const ndjson = "application/x-ndjson"

func (c *call) mediaType() string {
	given := c.request.Header.Get("Content-Type")
	if given == ndjson || given == wire.BatchType {
		return given
	}
	if media, _, _ := mime.ParseMediaType(given); media != "" {
		return media
	}
	return given
}

// records parses the body as an append. They are good until the call has answered.
func (c *call) records() ([]api.Record, error) {
	media := c.mediaType()
	if media == wire.BatchType {
		return wire.ParseBinary(c.body, c.roomForRecords())
	}
	if err := c.requireUnpacked(); err != nil {
		return nil, err
	}
	switch media {
	case ndjson, "application/ndjson", "application/jsonl":
		return wire.ParseNDJSON(c.body)
	case "", "application/json", "application/x-www-form-urlencoded", "text/plain": // The last two are curl's and fetch's defaults.
		return wire.ParseJSON(c.body)
	default:
		return nil, api.ErrInvalidRequest.Withf("records cannot be sent as %.80q: use application/json or %s", media, ndjson)
	}
}

// requireUnpacked refuses a compressed body that did not say so.
func (c *call) requireUnpacked() error {
	if packed := sniff(c.body); packed != identity {
		return api.ErrInvalidRequest.Withf("the body looks like %s: send the header Content-Encoding: %[1]s", packed)
	}
	return nil
}

// decode parses the body into a request's struct. No body leaves that as it is.
func (c *call) decode(into any) error { return decodeObject(c.body, into) }

func decodeObject(body []byte, into any) error {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(text) == 0 {
		return nil
	}
	if text[0] != '{' {
		return api.ErrInvalidRequest.Withf("the body must be a JSON object")
	}
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), json.WithUnmarshalers(stringsOnly))
	if err == nil {
		return nil
	}
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return api.ErrInvalidRequest.Withf("the body is not valid JSON: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	field := strings.Join(slices.Collect(fault.JSONPointer.Tokens()), ".")
	if errors.Is(err, json.ErrUnknownName) {
		return api.ErrInvalidRequest.Withf("unknown field %.80q: the fields are %s", field, fieldsOf(fault.GoType))
	}
	return api.ErrInvalidRequest.Withf("field %.80q must be %s", field, describeType(fault.GoType))
}

// stringsOnly refuses a null among names and values, which would otherwise be stored as "".
var stringsOnly = json.UnmarshalFunc(func(text []byte, into *map[string]string) error {
	var values map[string]*string
	if err := json.Unmarshal(text, &values); err != nil {
		return errors.New("not strings")
	}
	*into = map[string]string{}
	for name, value := range values {
		if value == nil {
			return errors.New("a null")
		}
		(*into)[name] = *value
	}
	return nil
})

func fieldsOf(t reflect.Type) string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func describeType(t reflect.Type) string {
	switch {
	case t == nil:
		return "of another type"
	case t == reflect.TypeFor[api.Position]():
		return "a position: a number or a string"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number that fits 64 bits"
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "an array"
	case reflect.Array:
		return fmt.Sprintf("an array of %d", t.Len())
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.Map:
		return "an object of strings"
	default:
		return "an object"
	}
}

// skipBody reads off the body of a request that was refused before that. Many clients read no answer
// until they have sent everything, and would see a broken pipe in place of the reason.
func skipBody(control *http.ResponseController, body io.Reader) {
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(2*time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, body, 64<<20)
	}
}
