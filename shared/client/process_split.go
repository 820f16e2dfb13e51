package client

// splitter picks the sizes of pages. After a page fails it halves them, until it has found a record that fails.
type splitter struct {
	largest  int // the size that was asked for
	size     int // of a page while nothing fails; lower after output that was too large
	suspects int // how many of the next records hold a failure; 0 if none is known
}

func newSplitter(size int) splitter { return splitter{largest: size, size: size} }

func (s *splitter) splitting() bool { return s.suspects > 0 }

func (s *splitter) reset() { s.suspects = 0 }

func (s *splitter) limit() int {
	if s.splitting() {
		return (s.suspects + 1) / 2
	}
	return s.size
}

// split notes a page that failed. If its output was too large, that of later pages is likely to be as well.
func (s *splitter) split(records int, tooLarge bool) {
	s.suspects = records
	if tooLarge {
		s.size = (records + 1) / 2
	}
}

// passed notes a page that succeeded. Pages grow back slowly, since one that is too large wastes a run.
func (s *splitter) passed(records int) {
	s.suspects = max(s.suspects-records, 0)
	s.size = min(s.size+s.size/16+1, s.largest)
}

// found notes a record that failed on its own. The next is tried alone too, since failures often come in a row.
func (s *splitter) found() { s.suspects, s.size = 1, s.largest }
