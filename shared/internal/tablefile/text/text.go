// Package text turns the bytes of a text file into UTF-8 with LF line ends.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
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
	decoder     transform.Transformer // nil while all has been ASCII
	fault       string                // what to say of bytes that the decoder cannot read
	replacement []byte                // a U+FFFD that is really in the file, if its encoding has one
	Assumed1252 bool

	buffer  []byte
	ready   []byte // the part of buffer that has not been read
	err     error  // what follows ready
	lines   int    // line ends decoded so far
	last    byte   // of the text so far
	afterCR bool
}

// NewReader takes the encoding from a byte order mark, else from name, else from the bytes.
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
	if name == "" {
		return t, nil
	}
	return t, t.use(name)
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

const (
	mixedEncodings = "the file mixes UTF-8 with another encoding, or is damaged here: save all of it as UTF-8, or give --encoding"
	notWestern     = "the text is not UTF-8, UTF-16 or Windows-1252: name its encoding with --encoding"
)

func (t *Reader) use(name string) error {
	charset, err := htmlindex.Get(name)
	if err != nil {
		return CheckEncoding(name)
	}
	t.decoder = charset.NewDecoder()
	t.replacement, _ = charset.NewEncoder().Bytes([]byte("\ufffd"))
	switch name, _ = htmlindex.Name(charset); name {
	case "utf-8":
		t.decoder, t.fault = encoding.UTF8Validator, mixedEncodings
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
	if t.decoder == nil {
		// ASCII is the same in both encodings, so the choice waits for the first other byte, at any depth.
		if other := slices.IndexFunc(raw, func(b byte) bool { return b >= utf8.RuneSelf }); other > 0 {
			return copy(t.buffer, raw[:other]), other, ""
		} else if other < 0 {
			return copy(t.buffer, raw), len(raw), ""
		}
		if t.Assumed1252 = !mostlyUTF8(raw); t.Assumed1252 {
			_ = t.use("windows-1252")
			t.fault = notWestern
		} else {
			_ = t.use("utf-8")
		}
	}
	if t.Assumed1252 {
		raw, fault = cutUnlike1252(raw)
	}
	size, used, err := t.decoder.Transform(t.buffer, raw, atEnd)
	if err != nil && !errors.Is(err, transform.ErrShortSrc) && !errors.Is(err, transform.ErrShortDst) {
		return size, used, t.fault
	}
	inFile := len(t.replacement) > 0 && bytes.Contains(raw[:used], t.replacement)
	if replaced := bytes.Index(t.buffer[:size], []byte("\ufffd")); replaced >= 0 && !inFile {
		return replaced, used, t.fault
	}
	return size, used, fault
}

// mostlyUTF8 reports whether raw has no more invalid bytes than valid characters outside ASCII.
func mostlyUTF8(raw []byte) bool {
	votes := 0
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if size > 1 {
			votes++
		} else if r == utf8.RuneError {
			votes--
		}
		raw = raw[size:]
	}
	return votes >= 0
}

// cutUnlike1252 cuts raw before what Western text never has, since nearly any bytes would pass as
// Windows-1252: whole words outside ASCII, and the commonest UTF-8 sequences.
func cutUnlike1252(raw []byte) (_ []byte, fault string) {
	limit, accented := len(raw), 0
	if lineEnd := bytes.LastIndexAny(raw, "\r\n"); len(raw) == ChunkBytes && lineEnd >= 0 {
		limit = lineEnd + 1 // Neither is then split between two chunks.
	}
	for i, b := range raw[:limit] {
		if accented++; b < 0xc0 {
			accented = 0
		} else if r, size := utf8.DecodeRune(raw[i:]); size > 1 && (r <= 0xff || (r >= '‐' && r <= '™')) {
			return raw[:i], mixedEncodings
		} else if accented > 4 {
			return raw[:i], notWestern
		}
	}
	return raw[:limit], ""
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

// Notes says whether the encoding was assumed.
func (t *Reader) Notes() []string {
	if !t.Assumed1252 {
		return nil
	}
	return []string{"the file is not UTF-8, and was read as Windows-1252: if its text looks wrong, give --encoding"}
}
