package parquet

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// leaves holds the values of one row that have yet to be taken, for each leaf column.
type leaves [][]parquet.Value

// node is a field of the schema.
type node struct {
	name                   string
	repeated               bool
	definition, repetition int // its levels
	firstLeaf, endLeaf     int

	appendLeaf appendFunc // nil for a group
	children   []*node
	isWrapper  bool // it stands for its only child, as the outer levels of a list do
	isMap      bool
}

// schemaReader walks the library's columns beside the file's own elements, which are in the same order.
type schemaReader struct {
	elements []format.SchemaElement
	leaves   int
}

func (s *schemaReader) node(column *parquet.Column) *node {
	element := s.elements[0]
	s.elements = s.elements[1:]
	n := &node{
		name: column.Name(), repeated: column.Repeated(), firstLeaf: s.leaves,
		definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(),
	}
	if column.Leaf() {
		n.appendLeaf = appenderFor(column.Type(), element)
		s.leaves++
	}
	for _, child := range column.Columns() {
		n.children = append(n.children, s.node(child))
	}
	n.endLeaf = s.leaves
	if len(n.children) != 1 || !n.children[0].repeated {
		return n
	}
	entry := n.children[0]
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch {
	case isList || isConverted(element, deprecated.List):
		// Under these two names, older writers put the element itself where the format now has one more level.
		n.isWrapper = true
		entry.isWrapper = len(entry.children) == 1 && entry.name != "array" && !strings.HasSuffix(entry.name, "_tuple")
	case isMap || isConverted(element, deprecated.Map) || isConverted(element, deprecated.MapKeyValue):
		n.isMap = len(entry.children) == 2
	}
	return n
}

func isConverted(element format.SchemaElement, to deprecated.ConvertedType) bool {
	return element.ConvertedType.Valid && element.ConvertedType.V == to
}

// takeAbsent reports whether the field is null or empty here, and if so takes the mark of that from each of its leaves.
func (n *node) takeAbsent(l leaves) bool {
	if l[n.firstLeaf][0].DefinitionLevel() >= n.definition {
		return false
	}
	for i := n.firstLeaf; i < n.endLeaf; i++ {
		l[i] = l[i][1:]
	}
	return true
}

// appendField appends the field's next value: null, an array if it is repeated, or one value.
func (n *node) appendField(b []byte, l leaves) ([]byte, error) {
	if n.repeated {
		b, err := n.appendEach(append(b, '['), l, n.appendValue)
		return append(b, ']'), err
	}
	if n.takeAbsent(l) {
		return append(b, "null"...), nil
	}
	return n.appendValue(b, l)
}

// appendEach appends the items of a repeated field, with commas between.
func (n *node) appendEach(b []byte, l leaves, appendItem func([]byte, leaves) ([]byte, error)) (_ []byte, err error) {
	for more := !n.takeAbsent(l); more; {
		if b, err = appendItem(b, l); err != nil {
			return nil, err
		}
		rest := l[n.firstLeaf]
		if more = len(rest) > 0 && rest[0].RepetitionLevel() >= n.repetition; more {
			b = append(b, ',')
		}
	}
	return b, nil
}

func (n *node) appendValue(b []byte, l leaves) (_ []byte, err error) {
	switch {
	case n.appendLeaf != nil:
		value := l[n.firstLeaf][0]
		l[n.firstLeaf] = l[n.firstLeaf][1:]
		return n.appendLeaf(b, value)
	case n.isWrapper:
		return n.children[0].appendField(b, l)
	case n.isMap:
		b, err = n.children[0].appendEach(append(b, '{'), l, n.children[0].appendEntry)
		return append(b, '}'), err
	}
	b = append(b, '{')
	for i, child := range n.children {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = jsontext.AppendQuote(b, child.name); err != nil {
			return nil, err
		}
		if b, err = child.appendField(append(b, ':'), l); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

// appendEntry appends a map's entry as a member. A key that is not a string is named by its JSON.
func (n *node) appendEntry(b []byte, l leaves) ([]byte, error) {
	key, err := n.children[0].appendField(nil, l)
	if err == nil && key[0] != '"' {
		key, err = jsontext.AppendQuote(nil, key)
	}
	if err != nil {
		return nil, err
	}
	return n.children[1].appendField(append(append(b, key...), ':'), l)
}
