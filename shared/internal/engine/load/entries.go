package load

import (
	"encoding/binary"
	"fmt"

	"github.com/sealfeed/sealfeed/shared/internal/scratch"
)

// entry is what is remembered of each of the file's keys. There are millions, so it is small and has no pointers.
type entry struct {
	key    keyHash
	digest uint64 // of the row as the file has it, under a new seed for each load; a change is missed once in 2^64
	row    place  // in the comparison's rows
	old    place  // in its olds; 0 if the feed has nothing of the key that matters; or one of these:
}

const (
	identical  place = -1 // the feed has the same bytes, which is true of most rows on most nights
	suppressed place = -2 // the key has been erased
	written    place = -3 // the row was sent on as soon as it was read
)

func (e *entry) isSettled() bool { return e.old < 0 }

const (
	entryBytes    = 40
	pageEntries   = 102 // which fill 4 KiB
	pageBytes     = pageEntries * entryBytes
	residentPages = 160 << 20 / pageBytes
)

type entryPage [pageEntries]entry

// entryList keeps its first pages in memory, and the others in a temporary file, of which one is open at a time.
// They are mostly used in order.
type entryList struct {
	residentPages int
	count         uint32
	err           error // the first of the file's; entries are blank from then on

	resident []*entryPage

	file       *scratch.File
	filePages  int
	openNumber int       // in the file
	open       entryPage // that page
	saved      entryPage // as the file has it
	buffer     [pageBytes]byte
}

func (l *entryList) add(key keyHash) {
	if l.count%pageEntries == 0 && len(l.resident) < l.residentPages {
		l.resident = append(l.resident, new(entryPage))
	}
	l.count++
	l.at(l.count - 1).key = key
}

// at returns an entry, which is good until the next call.
func (l *entryList) at(n uint32) *entry {
	page := int(n / pageEntries)
	if page < len(l.resident) {
		return &l.resident[page][n%pageEntries]
	}
	if page -= len(l.resident); page != l.openNumber && l.err == nil {
		if err := l.turnTo(page); err != nil {
			l.open, l.err = entryPage{}, fmt.Errorf("keep the file's keys in a temporary file: %w", err)
		}
	}
	return &l.open[n%pageEntries]
}

// turnTo saves the open page if it has changed, and opens another.
func (l *entryList) turnTo(page int) (err error) {
	if l.file == nil {
		if l.file, err = scratch.Create(""); err != nil {
			return err
		}
	}
	if l.open != l.saved {
		if _, err := l.file.WriteAt(l.open.encode(l.buffer[:0]), int64(l.openNumber)*pageBytes); err != nil {
			return err
		}
		l.filePages = max(l.filePages, l.openNumber+1)
	}
	if clear(l.buffer[:]); page < l.filePages {
		_, err = l.file.ReadAt(l.buffer[:], int64(page)*pageBytes)
	}
	l.open.decode(l.buffer[:])
	l.saved, l.openNumber = l.open, page
	return err
}

func (p *entryPage) encode(b []byte) []byte {
	for _, e := range p {
		for _, word := range [...]uint64{e.key.Hi, e.key.Lo, e.digest, uint64(e.row), uint64(e.old)} {
			b = binary.LittleEndian.AppendUint64(b, word)
		}
	}
	return b
}

func (p *entryPage) decode(b []byte) {
	for i := range p {
		word := func(n int) uint64 { return binary.LittleEndian.Uint64(b[i*entryBytes+8*n:]) }
		p[i] = entry{key: keyHash{Hi: word(0), Lo: word(1)}, digest: word(2), row: place(word(3)), old: place(word(4))}
	}
}

func (l *entryList) close() {
	if l.file != nil {
		_ = l.file.Close() // Nothing more is wanted of it.
	}
}
