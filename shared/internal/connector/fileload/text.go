package fileload

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// chunkBytes is how much is decoded at a time.
const chunkBytes = 64 << 10

var newline = []byte{'\n'}

type encoding int

const (
	ascii encoding = iota // so far; the first other byte settles it
	unicode8
	unicode16LE
	unicode16BE
	windows1252
)

// textReader decodes a file to UTF-8 with LF line ends. Unlike the decoders of x/text it never
// puts U+FFFD in place of what it cannot read: it fails, and names the line.
type textReader struct {
	in       *bufio.Reader
	encoding encoding
	buffer   []byte
	ready    []byte // the part of buffer that has not been read
	err      error  // what follows ready
	lines    int    // line ends decoded so far
	afterCR  bool
	accented int // Windows-1252 letters outside ASCII in a row
}

func newTextReader(in *bufio.Reader) (*textReader, error) {
	start, err := peek(in, 4096)
	if err != nil {
		return nil, err
	}
	t := &textReader{in: in}
	mark := 0
	switch {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		t.encoding, mark = unicode8, 3
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		t.encoding, mark = unicode16LE, 2
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		t.encoding, mark = unicode16BE, 2
	default:
		if t.encoding, err = unmarkedEncoding(start); err != nil {
			return nil, err
		}
	}
	_, err = in.Discard(mark)
	return t, err
}

// unmarkedEncoding knows UTF-16 by its ASCII characters, whose zero bytes all fall on one side.
func unmarkedEncoding(start []byte) (encoding, error) {
	var zeros [2]int
	controls := 0
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		} else if b < '\t' || b > '\r' && b < 0x1a {
			controls++
		}
	}
	// Text has some NULs at times, as padding, but not in its first line.
	firstLine, _, _ := bytes.Cut(start, newline)
	early := bytes.IndexByte(start[:min(len(firstLine)+2, len(start))], 0) >= 0
	switch many := len(start) / 32; {
	case early && zeros[1] > many && zeros[1] > 8*zeros[0]:
		return unicode16LE, nil
	case early && zeros[0] > many && zeros[0] > 8*zeros[1]:
		return unicode16BE, nil
	case early && zeros[0]+zeros[1] > many, controls > many+2 && !utf8.Valid(start):
		return 0, errorf(0, "the file is not text: give CSV, TSV, NDJSON or a JSON array, in UTF-8, UTF-16 or Windows-1252")
	}
	return ascii, nil
}

func (t *textReader) Read(p []byte) (int, error) {
	for len(t.ready) == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.fill()
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}

func (t *textReader) fill() {
	raw, err := peek(t.in, chunkBytes)
	if err == nil && len(raw) == 0 {
		err = io.EOF
	}
	if t.err = err; err != nil {
		return
	}
	// A character that starts before limit is whole, unless the file itself cuts it short.
	limit := len(raw)
	if limit == chunkBytes {
		limit -= utf8.UTFMax
	}
	var used int
	var fault string
	t.buffer = t.buffer[:0]
	switch t.encoding {
	case ascii:
		used = t.copyASCII(raw, limit)
	case unicode8:
		used, fault = t.copyUTF8(raw, limit)
	case unicode16LE:
		used, fault = t.decodeUTF16(raw, limit, binary.LittleEndian)
	case unicode16BE:
		used, fault = t.decodeUTF16(raw, limit, binary.BigEndian)
	case windows1252:
		used, fault = t.decode1252(raw, limit)
	}
	_, _ = t.in.Discard(used) // They are in its buffer.
	t.ready = t.endLines(t.buffer)
	t.lines += bytes.Count(t.ready, newline)
	if fault != "" {
		t.err = &Error{Line: t.lines + 1, Cause: fault}
	}
}

// copyASCII stops before the first other byte. Called at that byte, it lets what follows vote on
// the encoding. What came before is the same in both, so it may lie at any depth of the file.
func (t *textReader) copyASCII(raw []byte, limit int) (used int) {
	for used < len(raw) && raw[used] < utf8.RuneSelf {
		used++
	}
	if t.buffer = append(t.buffer, raw[:used]...); used > 0 {
		return used
	}
	votes := 0
	for i := 0; i < limit; {
		r, size := utf8.DecodeRune(raw[i:])
		if size > 1 {
			votes++
		} else if r == utf8.RuneError {
			votes--
		}
		i += size
	}
	if t.encoding = unicode8; votes < 0 {
		t.encoding = windows1252
	}
	return 0
}

const mixedEncodings = "the file mixes UTF-8 with another encoding, or is damaged here: save all of it as UTF-8"

func (t *textReader) copyUTF8(raw []byte, limit int) (used int, fault string) {
	for used < limit {
		r, size := utf8.DecodeRune(raw[used:])
		if r == utf8.RuneError && size == 1 {
			fault = mixedEncodings
			break
		}
		used += size
	}
	t.buffer = append(t.buffer, raw[:used]...)
	return used, fault
}

func (t *textReader) decodeUTF16(raw []byte, limit int, order binary.ByteOrder) (used int, fault string) {
	const broken = "the UTF-16 text has half a character here: the file is damaged or was cut short"
	for used < limit {
		if len(raw)-used < 2 {
			return used, broken
		}
		r := rune(order.Uint16(raw[used:]))
		used += 2
		if utf16.IsSurrogate(r) {
			if len(raw)-used < 2 {
				return used, broken
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(raw[used:]))); r == utf8.RuneError {
				return used, broken
			}
			used += 2
		}
		t.buffer = utf8.AppendRune(t.buffer, r)
	}
	return used, ""
}

// decode1252 refuses what Western text never has, since nearly any bytes would pass as this
// encoding: its five unused codes, whole words outside ASCII, and the commonest UTF-8 sequences.
func (t *textReader) decode1252(raw []byte, limit int) (used int, fault string) {
	for ; used < limit; used++ {
		b := raw[used]
		if t.accented++; b < 0xc0 {
			t.accented = 0
		}
		if b < utf8.RuneSelf {
			t.buffer = append(t.buffer, b)
			continue
		}
		if r, size := utf8.DecodeRune(raw[used:]); size > 1 && (r <= 0xff || r >= '‐' && r <= '™') {
			return used, mixedEncodings
		}
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError || t.accented > 4 {
			return used, "the text is not UTF-8, UTF-16 or Windows-1252: save the file as UTF-8, or convert it with iconv"
		}
		t.buffer = utf8.AppendRune(t.buffer, r)
	}
	return used, ""
}

// endLines turns CRLF and CR into LF, in place.
func (t *textReader) endLines(text []byte) []byte {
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
