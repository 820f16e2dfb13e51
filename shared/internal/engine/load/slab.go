package load

// slab makes many small copies with few allocations. A copy keeps its neighbours in memory, so they should be dropped at
// about the same time.
type slab struct{ free []byte }

func (s *slab) clone(b []byte) []byte {
	const slabBytes = 32 << 10
	if len(b) > len(s.free) {
		s.free = make([]byte, max(len(b), slabBytes))
	}
	clone := s.free[:len(b):len(b)]
	s.free = s.free[copy(clone, b):]
	return clone
}
