// Package text turns the bytes of a text file into UTF-8 with LF line ends.
package text

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// ChunkBytes is how much is decoded at a time.
const ChunkBytes = 64 << 10

var newline = []byte{'\n'}

// ByteOrderMarks has the mark of each encoding that has one.
var ByteOrderMarks = map[string]string{"utf-8": "\xef\xbb\xbf", "utf-16le": "\xff\xfe", "utf-16be": "\xfe\xff"}

// CheckEncoding returns an error if name is not that of an encoding.
func CheckEncoding(name string) error {
	if _, err := htmlindex.Get(name); err != nil {
		return tablefile.Errorf(0, "unknown encoding %.40q: use a name such as utf-8, utf-16le, windows-1251, iso-8859-2, shift_jis or gbk", name)
	}
	return nil
}

// Reader decodes a file to UTF-8 with LF line ends. Where a decoder of x/text puts U+FFFD in
// place of what it cannot read, Reader fails and names the line.
type Reader struct {
	in          *bufio.Reader
	decoder     transform.Transformer
	fault       string // what to say of bytes that the decoder cannot read
	replacement []byte // a U+FFFD that is really in the file, if its encoding has one

	buffer  []byte
	ready   []byte // the part of buffer that has not been read
	err     error  // what follows ready
	lines   int    // line ends decoded so far
	last    byte   // of the text so far
	afterCR bool

	fitsUTF8, breaksUTF8 bool // some characters beyond ASCII of a file in another encoding
}

// NewReader takes the encoding from a byte order mark, else from name. Without either the text must be UTF-8 or UTF-16.
func NewReader(in *bufio.Reader, name string) (*Reader, error) {
	start, err := Peek(in, 4096)
	if err != nil {
		return nil, err
	}
	for marked, mark := range ByteOrderMarks {
		if bytes.HasPrefix(start, []byte(mark)) {
			name = marked
			_, _ = in.Discard(len(mark)) // It is in the buffer.
		}
	}
	if name == "" {
		if name, err = unmarkedUTF16(start); err != nil {
			return nil, err
		}
	}
	t := &Reader{in: in, buffer: make([]byte, 3*ChunkBytes)}
	return t, t.use(cmp.Or(name, "utf-8"))
}

// unmarkedUTF16 knows UTF-16 by its ASCII characters, whose zero bytes all fall on one side.
func unmarkedUTF16(start []byte) (name string, err error) {
	var zeros [2]int
	controls := 0
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		} else if b < '\t' || (b > '\r' && b < 0x1a) {
			controls++
		}
	}
	// Text has some NULs at times, as padding, but not in its first line.
	firstLine, _, _ := bytes.Cut(start, newline)
	early := bytes.IndexByte(start[:min(len(firstLine)+2, len(start))], 0) >= 0
	switch many := len(start) / 32; {
	case early && zeros[1] > many && zeros[1] > 8*zeros[0]:
		return "utf-16le", nil
	case early && zeros[0] > many && zeros[0] > 8*zeros[1]:
		return "utf-16be", nil
	case early && zeros[0]+zeros[1] > many, controls > many+2 && !utf8.Valid(start):
		return "", tablefile.Errorf(0, "the file is not text, a workbook or Parquet; if it is text, name its encoding with --encoding")
	}
	return "", nil
}

func (t *Reader) use(name string) error {
	charset, err := htmlindex.Get(name)
	if err != nil {
		return CheckEncoding(name)
	}
	t.decoder = charset.NewDecoder()
	t.replacement, _ = charset.NewEncoder().Bytes([]byte("\ufffd"))
	switch name, _ = htmlindex.Name(charset); name {
	case "utf-8":
		t.decoder, t.fault = encoding.UTF8Validator, "the text is not UTF-8: save the file as UTF-8, or name its encoding with --encoding, "+
			"such as windows-1252 for Excel's CSV in Western Europe and the Americas"
	case "utf-16le", "utf-16be":
		t.fault = "the UTF-16 text has half a character here: the file is damaged or was cut short"
	default:
		t.fault = fmt.Sprintf("the text is not valid %s: name its encoding with --encoding", name)
	}
	return nil
}

func (t *Reader) Read(p []byte) (int, error) {
	for len(t.ready) == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.err = t.fill()
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}

func (t *Reader) fill() error {
	raw, err := Peek(t.in, ChunkBytes)
	if err != nil {
		return err
	} else if len(raw) == 0 {
		return io.EOF
	}
	size, used, fault := t.decode(raw)
	if t.decoder != encoding.UTF8Validator && !t.breaksUTF8 {
		whole := bytes.Trim(raw[:used], string(utf8.RuneError)) // A character may span two chunks.
		t.fitsUTF8, t.breaksUTF8 = t.fitsUTF8 || utf8.RuneCount(whole) < len(whole), !utf8.Valid(whole)
	}
	_, _ = t.in.Discard(used) // They are in its buffer.
	if t.ready = t.endLines(t.buffer[:size]); len(t.ready) > 0 {
		t.lines, t.last = t.lines+bytes.Count(t.ready, newline), t.ready[len(t.ready)-1]
	}
	if fault != "" {
		return &tablefile.Error{Line: t.lines + 1, Cause: fault}
	}
	return nil
}

// decode fills the buffer from raw, as far as the first fault.
func (t *Reader) decode(raw []byte) (size, used int, fault string) {
	atEnd := len(raw) < ChunkBytes
	if t.decoder == encoding.UTF8Validator && utf8.Valid(raw) {
		return copy(t.buffer, raw), len(raw), ""
	}
	size, used, err := t.decoder.Transform(t.buffer, raw, atEnd)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) && !errors.Is(err, transform.ErrShortDst) {
		return size, used, t.fault
	}
	inFile := len(t.replacement) > 0 && bytes.Contains(raw[:used], t.replacement)
	if replaced := bytes.Index(t.buffer[:size], []byte("\ufffd")); replaced >= 0 && !inFile {
		return replaced, used, t.fault
	}
	return size, used, ""
}

// endLines turns CRLF and CR into LF, in place.
func (t *Reader) endLines(text []byte) []byte {
	if !t.afterCR && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	out := text[:0]
	for _, b := range text {
		if b == '\r' {
			out = append(out, '\n')
		} else if b != '\n' || !t.afterCR {
			out = append(out, b)
		}
		t.afterCR = b == '\r'
	}
	return out
}

// Peek returns the next n bytes, or all that are left.
func Peek(in *bufio.Reader, n int) ([]byte, error) {
	next, err := in.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return next, err
}

// EndsLine reports whether the text so far ends in a line end.
func (t *Reader) EndsLine() bool { return t.last == '\n' }

// MisreadsUTF8 reports whether the text so far is valid UTF-8 beyond ASCII, and has been decoded as something else.
func (t *Reader) MisreadsUTF8() bool { return t.fitsUTF8 && !t.breaksUTF8 }
