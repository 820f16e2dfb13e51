package subscription

import (
	"hash/crc32"
	"iter"
	"math/bits"
	"strconv"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
)

// segments is a set of segments, one bit each.
type segments [api.SegmentCount / 8]byte

var allSegments = func() (all segments) {
	for n := range api.SegmentCount {
		all.add(n)
	}
	return all
}()

func segmentOf(r *api.Record) int {
	if r.Key == "" {
		return int(r.Offset % api.SegmentCount)
	}
	return int(crc32.ChecksumIEEE([]byte(r.Key)) % api.SegmentCount)
}

// parseSegments reads inclusive ranges, such as "0-15,64-79" or "7". The empty text is the empty set.
func parseSegments(text string) (set segments, err error) {
	if text == "" {
		return set, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 8)
		last, errLast := strconv.ParseUint(to, 10, 8)
		if errFirst != nil || errLast != nil || first > last || last >= api.SegmentCount {
			return segments{}, api.ErrInvalidRequest.Withf(
				"%.40q is not a range of segments: use numbers from 0 to %d, the lower first, as in 0-15,64-79", part, api.SegmentCount-1)
		}
		for n := first; n <= last; n++ {
			set.add(int(n))
		}
	}
	return set, nil
}

func (s segments) String() string {
	var parts []string
	for n := 0; n < api.SegmentCount; n++ {
		if s.has(n) {
			first := n
			for n+1 < api.SegmentCount && s.has(n+1) {
				n++
			}
			parts = append(parts, strconv.Itoa(first)+"-"+strconv.Itoa(n))
		}
	}
	return strings.Join(parts, ",")
}

func (s *segments) add(n int)     { s[n/8] |= 1 << (n % 8) }
func (s *segments) remove(n int)  { s[n/8] &^= 1 << (n % 8) }
func (s segments) has(n int) bool { return s[n/8]&(1<<(n%8)) != 0 }
func (s segments) empty() bool    { return s == segments{} }

func (s segments) count() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

func (s segments) without(other segments) segments {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

func (s segments) among(other segments) segments { return s.without(s.without(other)) }
func (s segments) within(other segments) bool    { return s.without(other).empty() }

// each yields the segments, lowest first.
func (s segments) each() iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range api.SegmentCount {
			if s.has(n) && !yield(n) {
				return
			}
		}
	}
}

// first returns the lowest segment, or -1 if there is none.
func (s segments) first() int {
	for n := range s.each() {
		return n
	}
	return -1
}
