package table

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

// Members yields the quoted names and the values of an object that is valid and compact, as a stored payload is.
// A decoder would check it all again, and take more time than all the rest of writing a table.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for at := len("{"); at < len(object)-len("}"); {
			colon := compactjson.ValueEnd(object, at)
			end := compactjson.ValueEnd(object, colon+1)
			if !yield(object[at:colon], object[colon+1:end]) {
				return
			}
			at = end + len(",")
		}
	}
}

// Labels finds the members of many rows. Each most likely has the same names as the last, in the same order, and then
// those need not be read or looked up again.
type Labels struct {
	Number func(name []byte) int // gives a name its number; it may be asked again
	last   []Label               // at each place in a row
}

// Label is a member's name, and the number that it was given.
type Label struct {
	Number int
	text   []byte // the quoted name and the colon
}

// Name returns the member's name.
func (l *Label) Name() string { return string(Text(l.text[:len(l.text)-len(":")])) }

// Members is [Members] with labels, each of which is good until the next row.
func (l *Labels) Members(object []byte) iter.Seq2[*Label, jsontext.Value] {
	return func(yield func(*Label, jsontext.Value) bool) {
		for place, at := 0, len("{"); at < len(object)-len("}"); place++ {
			if place == len(l.last) || !bytes.HasPrefix(object[at:], l.last[place].text) {
				l.learn(place, object[at:])
			}
			label := &l.last[place]
			start := at + len(label.text)
			end := compactjson.ValueEnd(object, start)
			if !yield(label, object[start:end]) {
				return
			}
			at = end + len(",")
		}
	}
}

// learn notes the label at the start of some text.
func (l *Labels) learn(place int, text []byte) {
	if place == len(l.last) {
		l.last = append(l.last, Label{})
	}
	colon := compactjson.ValueEnd(text, 0)
	l.last[place] = Label{Number: l.Number(Text(text[:colon])), text: append(l.last[place].text[:0], text[:colon+1]...)}
}
