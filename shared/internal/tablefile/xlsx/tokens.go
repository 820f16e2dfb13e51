package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"unicode/utf16"
)

// maxElementBytes bounds a row or a string as XML, since the decoder holds a whole token in memory.
const maxElementBytes = 8 << 20

// tokens reads XML without resolving namespaces, which would double the time.
type tokens struct {
	in      *io.LimitedReader
	decoder *xml.Decoder
	depth   int
	started bool
}

func newTokens(part io.Reader) *tokens {
	in := &io.LimitedReader{R: part}
	return &tokens{in: in, decoder: xml.NewDecoder(in)}
}

// next returns io.EOF only after the end of the root element.
func (t *tokens) next() (xml.Token, error) {
	token, err := t.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		t.depth, t.started = t.depth+1, true
	case xml.EndElement:
		t.depth--
	}
	switch {
	case err != nil && t.in.N == 0:
		return nil, errors.New("a row or a cell is too large")
	case errors.Is(err, io.EOF) && (t.depth != 0 || !t.started):
		return nil, errors.New("its XML ends early")
	}
	return token, err
}

// nextStart passes over all before the next element of that name, or of any if the name is empty.
func (t *tokens) nextStart(name string) (xml.StartElement, error) {
	for {
		t.in.N = maxElementBytes
		token, err := t.next()
		if err != nil {
			return xml.StartElement{}, err
		}
		if start, ok := token.(xml.StartElement); ok && (name == "" || start.Name.Local == name) {
			return start, nil
		}
	}
}

// children calls visit at each child of the element that has just started, and stops at that element's end.
// It passes over whatever visit leaves of a child.
func (t *tokens) children(visit func(xml.StartElement) error) error {
	for depth := t.depth; t.depth >= depth; {
		token, err := t.next()
		if err != nil {
			return err
		}
		if start, ok := token.(xml.StartElement); ok && t.depth == depth+1 {
			if err := visit(start); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendText appends the text of the element that has just started.
func (t *tokens) appendText(b []byte) ([]byte, error) {
	start := len(b)
	for depth := t.depth; t.depth >= depth; {
		token, err := t.next()
		if err != nil {
			return nil, err
		}
		if text, ok := token.(xml.CharData); ok {
			b = append(b, text...)
		}
	}
	if bytes.Contains(b[start:], []byte("_x")) {
		b = append(b[:start], escapes.ReplaceAllFunc(b[start:], unescape)...)
	}
	return b, nil
}

// escapes matches how a workbook writes the characters that XML cannot hold, as UTF-16 units.
var escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func unescape(escaped []byte) []byte {
	var units []uint16
	for ; len(escaped) > 0; escaped = escaped[len("_x0000_"):] {
		unit, _ := strconv.ParseUint(string(escaped[2:6]), 16, 16)
		units = append(units, uint16(unit))
	}
	return []byte(string(utf16.Decode(units)))
}

// appendRichText appends the runs of a string, without their phonetic guides.
func (t *tokens) appendRichText(b []byte) ([]byte, error) {
	err := t.children(func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "t":
			b, err = t.appendText(b)
		case "r":
			if t.depth > maxDepth {
				return errors.New("its XML is nested too deeply")
			}
			b, err = t.appendRichText(b)
		}
		return err
	})
	return b, err
}

const maxDepth = 16

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name && attr.Name.Space == "" {
			return attr.Value
		}
	}
	return ""
}
