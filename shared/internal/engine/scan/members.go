package scan

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/table"
)

// splitter finds the members of payloads. Each name has a number, from 0.
type splitter struct {
	names   []string
	numbers map[string]int
	learns  bool // it gives a number to each new name; otherwise it passes over such members

	cells  []jsontext.Value // of the last row, by number; nil where it has no such member
	found  []int            // the numbers of the last row's members, in its order
	labels table.Labels
}

func newSplitter(names []string, learns bool) *splitter {
	s := &splitter{numbers: make(map[string]int, len(names)), learns: learns}
	s.labels.Number = s.numberOf
	for _, name := range names {
		s.add(name)
	}
	return s
}

func (s *splitter) add(name string) int {
	s.numbers[name] = len(s.names)
	s.names, s.cells = append(s.names, name), append(s.cells, nil)
	return len(s.names) - 1
}

// split takes a record apart. It is no row, and has no cells, unless it is an object with each name once.
func (s *splitter) split(r *api.Record) (isRow bool) {
	s.forget()
	if r.Form != api.JSON || r.Value[0] != '{' {
		return false
	}
	for label, value := range s.labels.Members(r.Value) {
		if label.Number < 0 {
			continue
		}
		if s.cells[label.Number] != nil {
			s.forget()
			return false
		}
		s.cells[label.Number] = value
		s.found = append(s.found, label.Number)
	}
	return true
}

func (s *splitter) forget() {
	for _, number := range s.found {
		s.cells[number] = nil
	}
	s.found = s.found[:0]
}

// numberOf returns -1 for a member that is passed over.
func (s *splitter) numberOf(name []byte) int {
	if number, ok := s.numbers[string(name)]; ok {
		return number
	}
	if s.learns {
		return s.add(string(name))
	}
	return -1
}
