// Package meter counts the storage calls made for a context, which on AWS are the time and the bill.
package meter

import (
	"context"
	"fmt"
	"sync"
)

// Totals is what some calls used. A call counts whether or not it succeeded.
type Totals struct {
	BlobGet, BlobPut, BlobList, BlobDelete int64
	BlobBytes                              int64 // read and written
	TableRead, TableWrite                  int64 // a transaction is one write
	Queue                                  int64

	// DynamoDB's units, as far as a caller can see them. It bills a write on the larger of the old
	// and the new item. So WriteUnits is too low where an item of over 1 KB is deleted, shrinks, or
	// is updated or checked in a transaction, which returns no item back.
	ReadUnits, WriteUnits int64
}

// String returns the value of the Sealfeed-Usage header.
func (t Totals) String() string {
	return fmt.Sprintf("blob_get=%d, blob_put=%d, blob_bytes=%d, table_read=%d, table_write=%d, queue=%d",
		t.BlobGet, t.BlobPut, t.BlobBytes, t.TableRead, t.TableWrite, t.Queue)
}

// Calls is the number of calls of every kind.
func (t Totals) Calls() int64 {
	return t.BlobGet + t.BlobPut + t.BlobList + t.BlobDelete + t.TableRead + t.TableWrite + t.Queue
}

// Add adds more to t.
func (t *Totals) Add(more Totals) {
	t.BlobGet += more.BlobGet
	t.BlobPut += more.BlobPut
	t.BlobList += more.BlobList
	t.BlobDelete += more.BlobDelete
	t.BlobBytes += more.BlobBytes
	t.TableRead += more.TableRead
	t.TableWrite += more.TableWrite
	t.Queue += more.Queue
	t.ReadUnits += more.ReadUnits
	t.WriteUnits += more.WriteUnits
}

// Counts is a running count. It is safe for concurrent use.
type Counts struct {
	outer *Counts

	mu     sync.Mutex
	totals Totals
}

type (
	countsKey struct{}
	gateKey   struct{}
)

// Start counts the calls that metered ports get with the new context, or one derived from it.
// They still add to any count that ctx already had.
func Start(ctx context.Context) (context.Context, *Counts) {
	counts := &Counts{outer: countsOf(ctx)}
	return context.WithValue(ctx, countsKey{}, counts), counts
}

// Totals returns the count so far.
func (c *Counts) Totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.totals
}

// String returns the value of the Sealfeed-Usage header.
func (c *Counts) String() string { return c.Totals().String() }

// WithGate makes metered ports run gate before each call with the new context.
// It is how package usagetest counts rounds.
func WithGate(ctx context.Context, gate func()) context.Context {
	return context.WithValue(ctx, gateKey{}, gate)
}

func countsOf(ctx context.Context) *Counts {
	counts, _ := ctx.Value(countsKey{}).(*Counts)
	return counts
}

// begin counts a call that is about to be made.
func begin(ctx context.Context, call Totals) {
	if gate, ok := ctx.Value(gateKey{}).(func()); ok {
		gate()
	}
	add(ctx, call)
}

func add(ctx context.Context, more Totals) {
	for c := countsOf(ctx); c != nil; c = c.outer {
		c.mu.Lock()
		c.totals.Add(more)
		c.mu.Unlock()
	}
}
