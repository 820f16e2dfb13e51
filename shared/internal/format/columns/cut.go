package columns

import (
	"bytes"

	"github.com/sealfeed/sealfeed/shared/internal/compactjson"
)

// Beyond these, rows have too little in common to gain by columns.
const (
	mostShapes  = 256
	mostColumns = 256
)

// column is the pieces that start with one label.
type column struct {
	label []byte
	cells []span // in the encoder's data, without the label
}

// node is a sequence of columns that some row starts with. The nodes form a tree, whose root is the empty sequence.
type node struct {
	column         int
	label          []byte // the column's
	parent         int
	child, sibling int // 0 for none
	shape          int // its place in the cutter's shapes plus one, if some row ends here
}

// cutter cuts rows into columns.
type cutter struct {
	columns   []column
	byLabel   map[string]int
	nodes     []node
	shapes    []int    // the nodes at which rows end
	rowShapes []uint32 // each row's place in shapes
}

// Two columns have no label.
const (
	headColumn  = iota // what comes before a payload
	wholeColumn        // payloads that are no objects
)

// cut reports whether the rows are alike enough.
func (c *cutter) cut(data []byte, rows []Row) bool {
	if c.byLabel == nil {
		c.byLabel = make(map[string]int)
	}
	clear(c.byLabel)
	c.columns, c.nodes, c.shapes, c.rowShapes = c.columns[:0], append(c.nodes[:0], node{}), c.shapes[:0], c.rowShapes[:0]
	c.addColumn(nil)
	c.addColumn(nil)
	start, objects := 0, 0
	for _, row := range rows {
		at := 0
		if row.Payload > start {
			at = c.addPiece(at, headColumn, start, row.Payload)
		}
		switch {
		case row.Payload == row.End:
		case data[row.Payload] == '{':
			at, objects = c.cutObject(at, data[:row.End], row.Payload), objects+1
		default:
			at = c.addPiece(at, wholeColumn, row.Payload, row.End)
		}
		if c.nodes[at].shape == 0 {
			c.shapes = append(c.shapes, at)
			c.nodes[at].shape = len(c.shapes)
		}
		if len(c.shapes) > min(mostShapes, len(rows)/4) || len(c.columns) > mostColumns {
			return false
		}
		c.rowShapes, start = append(c.rowShapes, uint32(c.nodes[at].shape-1)), row.End
	}
	return 2*objects > len(rows)
}

// cutObject adds the pieces of the object from start to the end of data, and returns the node that they lead to. A label is
// a member's name with the marks on both sides of it, or the closing brace.
func (c *cutter) cutObject(at int, data []byte, start int) int {
	for start < len(data) && len(c.columns) <= mostColumns {
		next := c.nodes[at].child
		for next != 0 && (len(c.nodes[next].label) == 0 || !bytes.HasPrefix(data[start:], c.nodes[next].label)) {
			next = c.nodes[next].sibling
		}
		if next == 0 {
			next = c.child(at, c.columnOf(data[start:min(compactjson.ValueEnd(data, start+1)+1, len(data))]))
		}
		n := &c.nodes[next]
		start += len(n.label)
		end := compactjson.ValueEnd(data, start)
		column := &c.columns[n.column]
		column.cells = append(column.cells, span{uint32(start), uint32(end - start)})
		at, start = next, end
	}
	return at
}

func (c *cutter) addPiece(at, column, start, end int) int {
	c.columns[column].cells = append(c.columns[column].cells, span{uint32(start), uint32(end - start)})
	return c.child(at, column)
}

func (c *cutter) columnOf(label []byte) int {
	if _, found := c.byLabel[string(label)]; !found {
		c.byLabel[string(label)] = len(c.columns)
		c.addColumn(label)
	}
	return c.byLabel[string(label)]
}

// addColumn uses the memory of an earlier list's column again.
func (c *cutter) addColumn(label []byte) {
	var cells []span
	if n := len(c.columns); n < cap(c.columns) {
		cells = c.columns[:n+1][n].cells[:0]
	}
	c.columns = append(c.columns, column{label, cells})
}

// child returns the node that follows another with that column, and adds it if there is none.
func (c *cutter) child(parent, column int) int {
	link := &c.nodes[parent].child
	for ; *link != 0; link = &c.nodes[*link].sibling {
		if c.nodes[*link].column == column {
			return *link
		}
	}
	*link = len(c.nodes)
	c.nodes = append(c.nodes, node{column: column, label: c.columns[column].label, parent: parent})
	return len(c.nodes) - 1
}
