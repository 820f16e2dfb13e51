package client

// splitter picks the sizes of pages. After a page fails it halves them, until it has found a record that fails.
type splitter struct {
	largest  int // the size that was asked for
	size     int // of a page while nothing fails; lower after output that was too large
	suspects int // how many of the next records hold a failure; 0 if none is known
	ordered  int // how many of the next records can be one page; 0 if that is not known
}

func newSplitter(size int) splitter { return splitter{largest: size, size: size} }

func (s *splitter) splitting() bool { return s.suspects > 0 }

func (s *splitter) reset() { s.suspects, s.ordered = 0, 0 }

func (s *splitter) limit() int {
	limit := s.size
	if s.splitting() {
		limit = (s.suspects + 1) / 2
	}
	if s.ordered > 0 {
		limit = min(limit, s.ordered)
	}
	return limit
}

// cut notes a page that must end after so many records. Later ones are likely to as well, and a long one is read in vain.
func (s *splitter) cut(records int) {
	s.ordered = records
	s.size = min(s.size, 2*records)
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
	s.ordered = 0
	s.size = min(s.size+s.size/16+1, s.largest)
}

// found notes a record that failed on its own. The next is tried alone too, since failures often come in a row.
func (s *splitter) found() { s.suspects, s.ordered, s.size = 1, 0, s.largest }
