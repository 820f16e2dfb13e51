package parquet

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/sealfeed/sealfeed/shared/internal/table"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// maxDepth bounds how deeply groups may be nested.
const maxDepth = 200

var errRowTooLong = fmt.Errorf("the row is longer than %d MiB as JSON; a row may have 1 MiB", tablefile.MaxRowBytes>>20)

// node is a field of the schema. It puts its values together from the entries of its leaves.
type node struct {
	name                   string
	repeated               bool
	definition, repetition int // its levels
	firstLeaf              int
	leaves                 []*leaf // all that are below it

	valueType // of a leaf, or of a group that cannot be read
	children  []*node
	isWrapper bool // it stands for its only child, as the outer levels of a list do
	isMap     bool
}

// schemaReader makes a tree of a schema's elements, which are in depth-first order.
type schemaReader struct {
	pages    *pages
	elements []format.SchemaElement
	leaves   []*leaf
}

func (s *schemaReader) children(parent *node, element format.SchemaElement, depth int) error {
	for range element.NumChildren.V {
		if len(s.elements) == 0 || depth > maxDepth {
			return damaged("its schema is not whole, or is nested more than %d deep", maxDepth)
		}
		child, err := s.node(parent, depth+1)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

func (s *schemaReader) node(parent *node, depth int) (*node, error) {
	element := s.elements[0]
	s.elements = s.elements[1:]
	n := &node{name: element.Name, firstLeaf: len(s.leaves), definition: parent.definition, repetition: parent.repetition}
	if element.RepetitionType.V != format.Required {
		n.definition++
	}
	if n.repeated = element.RepetitionType.V == format.Repeated; n.repeated {
		n.repetition++
	}
	switch {
	case !utf8.ValidString(n.name):
		return nil, fmt.Errorf("the column name %.80q is not UTF-8", n.name)
	case len(s.leaves) == tablefile.MaxColumns:
		return nil, fmt.Errorf("it has more than %d columns", tablefile.MaxColumns)
	case element.NumChildren.V > 0:
		if err := s.children(n, element, depth); err != nil {
			return nil, err
		}
		n.annotate(element)
	case !element.Type.Valid:
		return nil, fmt.Errorf("the column %.80q is a struct with no fields", n.name)
	default:
		size, ok := sizeOf(element)
		if !ok {
			return nil, damaged("the column %.80q has no known type", n.name)
		}
		n.valueType = valueTypeOf(element, size)
		s.leaves = append(s.leaves, &leaf{
			pages: s.pages, physical: element.Type.V, size: size, maxDefinition: n.definition, maxRepetition: n.repetition,
		})
	}
	n.leaves = s.leaves[n.firstLeaf:]
	return n, nil
}

// annotate finds out whether a group is a list or a map, by the format's rules for the shapes that older writers gave those.
func (n *node) annotate(element format.SchemaElement) {
	if _, isVariant := element.LogicalType.Value.(*format.VariantType); isVariant {
		n.valueType = lacking("VARIANT")
	}
	if len(n.children) != 1 || !n.children[0].repeated {
		return
	}
	entry := n.children[0]
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch {
	case isList || isConverted(element, deprecated.List):
		isElement := len(entry.children) != 1 || entry.children[0].repeated || entry.name == "array" || entry.name == n.name+"_tuple"
		n.isWrapper, entry.isWrapper = true, entry.isWrapper || !isElement
	case !isMap && !isConverted(element, deprecated.Map) && !isConverted(element, deprecated.MapKeyValue):
	case len(entry.children) == 1: // A map with no values is a list of its keys.
		n.isWrapper, entry.isWrapper = true, true
	default:
		n.isMap = len(entry.children) == 2
	}
}

func isConverted(element format.SchemaElement, to deprecated.ConvertedType) bool {
	return element.ConvertedType.Valid && element.ConvertedType.V == to
}

// columnType returns the type of a top-level field.
func (n *node) columnType() table.Type {
	if n.repeated || n.children != nil {
		return table.Type{Kind: table.KindJSON}
	}
	return n.Type
}

// takeAbsent reports whether the field is null or empty here, and if so takes the mark of that from each of its leaves.
func (n *node) takeAbsent() (isAbsent bool, err error) {
	if first := n.leaves[0]; !first.ended && first.definition >= n.definition {
		return false, nil
	}
	for _, l := range n.leaves {
		if l.ended || l.definition >= n.definition {
			return false, errColumnsDisagree
		}
		if err := l.advance(); err != nil {
			return false, err
		}
	}
	return true, nil
}

// appendField appends the field's next value: null, an array if it is repeated, or one value.
func (n *node) appendField(b []byte) ([]byte, error) {
	if len(b) > tablefile.MaxRowBytes {
		return nil, errRowTooLong
	}
	if n.repeated {
		b, err := n.appendEach(append(b, '['), n.appendValue)
		return append(b, ']'), err
	}
	if isAbsent, err := n.takeAbsent(); isAbsent || err != nil {
		return append(b, "null"...), err
	}
	return n.appendValue(b)
}

// appendEach appends the items of a repeated field, with commas between.
func (n *node) appendEach(b []byte, appendItem func([]byte) ([]byte, error)) ([]byte, error) {
	if isAbsent, err := n.takeAbsent(); isAbsent || err != nil {
		return b, err
	}
	for {
		var err error
		if b, err = appendItem(b); err != nil {
			return nil, err
		}
		if first := n.leaves[0]; first.ended || first.repetition < n.repetition {
			return b, nil
		}
		b = append(b, ',')
	}
}

func (n *node) appendValue(b []byte) (_ []byte, err error) {
	switch {
	case n.lacks != "":
		return nil, errors.New("a feed has no type for " + n.lacks + ": convert the column, or leave it out with --ignore")
	case n.children == nil:
		return n.appendLeaf(b)
	case n.isWrapper:
		return n.children[0].appendField(b)
	case n.isMap:
		b, err = n.children[0].appendEach(append(b, '{'), n.children[0].appendEntry)
		return append(b, '}'), err
	}
	b = append(b, '{')
	for i, child := range n.children {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = child.appendField(append(table.AppendQuoted(b, child.name), ':')); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

func (n *node) appendLeaf(b []byte) ([]byte, error) {
	value, err := n.leaves[0].value()
	if err != nil {
		return nil, err
	}
	if len(b)+len(value) > tablefile.MaxRowBytes {
		return nil, errRowTooLong
	}
	if b, err = n.appendJSON(b, value); err != nil {
		return nil, err
	}
	return b, n.leaves[0].advance()
}

// appendEntry appends a map's entry as a member. A key that is not a string is named by its JSON.
func (n *node) appendEntry(b []byte) ([]byte, error) {
	start := len(b)
	b, err := n.children[0].appendField(b)
	if err != nil {
		return nil, err
	}
	if b[start] != '"' {
		b = table.AppendQuoted(b[:start], string(b[start:]))
	}
	return n.children[1].appendField(append(b, ':'))
}
