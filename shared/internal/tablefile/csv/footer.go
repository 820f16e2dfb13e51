package csv

import (
	"bufio"
	"bytes"
	"io"

	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// FooterSkipper is a reader of text that holds back its last lines, not counting blank ones.
type FooterSkipper struct {
	in    cellReader
	lines int
	held  []byte
	ends  []int // in held, of each line that is not blank
	ready []byte
}

// SkipFooter returns text without its last lines, not counting blank ones.
func SkipFooter(text io.Reader, lines int) *FooterSkipper {
	return &FooterSkipper{in: cellReader{in: bufio.NewReader(text)}, lines: lines}
}

// ReleaseFooter is for after the end of the text, and makes the lines that were held back follow it.
func (f *FooterSkipper) ReleaseFooter() { f.ready, f.held = f.held, nil }

func (f *FooterSkipper) Read(p []byte) (int, error) {
	for len(f.ready) == 0 {
		line, err := f.in.readLine()
		if err != nil {
			return 0, err
		}
		if f.held = append(append(f.held, line...), '\n'); len(f.held) > 4*tablefile.MaxRowBytes {
			return 0, tablefile.Errorf(f.in.line, "--skip-footer would leave out more than %d MiB", 4*tablefile.MaxRowBytes>>20)
		}
		if len(bytes.Trim(line, " \t,;|\x1a")) > 0 {
			f.ends = append(f.ends, len(f.held))
		}
		if len(f.ends) > f.lines {
			end := f.ends[0]
			f.ready, f.held, f.ends = f.held[:end], f.held[end:], f.ends[1:]
			for i := range f.ends {
				f.ends[i] -= end
			}
		}
	}
	n := copy(p, f.ready)
	f.ready = f.ready[n:]
	return n, nil
}
