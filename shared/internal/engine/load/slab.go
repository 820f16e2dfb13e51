package load

// slab makes many small copies with few allocations. A copy keeps its neighbours in memory, so they should be dropped at
// about the same time.
type slab struct {
	buffer []byte
	total  int // of the copies since the last reset
}

func (s *slab) clone(b []byte) []byte {
	const slabBytes = 32 << 10
	if len(b) > cap(s.buffer)-len(s.buffer) {
		s.buffer = make([]byte, 0, max(len(b), slabBytes))
	}
	start := len(s.buffer)
	s.buffer, s.total = append(s.buffer, b...), s.total+len(b)
	if b == nil {
		return nil
	}
	return s.buffer[start:len(s.buffer):len(s.buffer)]
}

// reset ends the life of all the copies. As many again, and some more, will need no allocation.
func (s *slab) reset() {
	if s.total > cap(s.buffer) {
		s.buffer = make([]byte, 0, s.total+s.total/8)
	}
	s.buffer, s.total = s.buffer[:0], 0
}
