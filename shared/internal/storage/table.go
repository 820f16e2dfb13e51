package storage

import (
	"context"
	"fmt"
)

// DynamoDB's limits, which every backend enforces with [ErrLimit].
const (
	MaxItemBytes        = 400 << 10
	MaxPartitionBytes   = 2048 // of a partition key
	MaxSortBytes        = 1024 // of a sort key
	MaxTransactionItems = 100
	MaxTransactionBytes = 4 << 20
	MaxQueryBytes       = 1 << 20 // a query's page ends once it has read this much
)

// Table stores small items, and is where everything is decided. All reads are strongly consistent.
type Table interface {
	// Get returns an item, or ErrNotFound.
	Get(ctx context.Context, key Key) (Item, error)
	// Query returns one page of a partition, in byte order of the sort keys. It is not a snapshot: it
	// may show a part of a transaction.
	Query(ctx context.Context, q Query) (Page, error)
	// Write applies one Put, Update or Delete if its conditions hold. For an Update it returns the
	// item as it then is.
	Write(ctx context.Context, w Write) (Item, error)
	// Transact applies all the writes or none. Each is on an item of its own.
	Transact(ctx context.Context, writes []Write) error
}

// Query names a range of one partition.
type Query struct {
	Partition string
	From, To  string // the first and last sort keys, both included; empty for no bound
	After     string // resume after this sort key, which is within the bounds: an earlier Page.Next
	Limit     int    // 0 for as many as fit a page
}

// Page is part of a query's answer.
type Page struct {
	Items []Item
	Next  string // empty if nothing is left; otherwise there may be more, even if Items is empty
}

// Op is what a [Write] does.
type Op uint8

// The kinds of write.
const (
	Put    Op = iota + 1 // replace the item with Set
	Update               // change the item, or make it, by Set and Add
	Delete
	Check // only test If; for transactions
)

// Write changes one item.
type Write struct {
	Op  Op
	Key Key
	Set []Attr
	Add []Attr // a number is added and a list appended; a missing attribute counts as 0 or empty
	If  []Cond // all must hold
}

// Test is what a [Cond] asks.
type Test uint8

// The tests. On a missing attribute, TestIs and TestAtMost fail, and TestLacks holds.
const (
	TestAbsent Test = iota + 1
	TestExists
	TestIs
	TestAtMost
	TestLacks
)

// Cond is a condition on an item.
type Cond struct {
	Test Test
	Attr Attr
}

// Absent holds if there is no such item.
func Absent() Cond { return Cond{Test: TestAbsent} }

// Exists holds if there is such an item.
func Exists() Cond { return Cond{Test: TestExists} }

// Is holds if the item has this number or text.
func Is(attr Attr) Cond { return Cond{Test: TestIs, Attr: attr} }

// AtMost holds if the item's number of that name is n or less.
func AtMost(name string, n int64) Cond { return Cond{Test: TestAtMost, Attr: Int(name, n)} }

// Lacks holds unless the item's list of that name has this element.
func Lacks(name, element string) Cond { return Cond{Test: TestLacks, Attr: Text(name, element)} }

// ConditionError reports a write whose conditions did not hold.
type ConditionError struct {
	Index int   // of the first such write in its transaction
	Item  *Item // the item that was tested, or nil if there was none
}

func (e *ConditionError) Error() string {
	return fmt.Sprintf("the condition of write %d does not hold", e.Index)
}
