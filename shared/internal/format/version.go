// Package format lists the stored formats and their versions. The packages below it encode and decode
// them, with no I/O. docs/formats.md describes the bytes.
//
// Each format has a version of its own, and a release reads every version up to its newest. It writes
// the oldest version that can hold what it has to say, so that a rollback can open as much as possible.
package format

import (
	"errors"
	"fmt"
)

// Format is one kind of stored data.
type Format struct {
	Name   string
	Newest int64 // version that this release reads
}

// First is the version of every format in the first release.
const First = 1

// MarkedItem is the version of a feed's or a subscription's item once that uses anything which the
// first release would misread, or drop when it rewrites the item. The first release refuses it.
const MarkedItem = 2

// The formats.
var (
	WAL     = Format{"WAL object", First}
	Pack    = Format{"pack", First}
	Filter  = Format{"filter", First}
	Cursor  = Format{"cursor", First}
	Item    = Format{"table item", MarkedItem}
	Segment = Format{"backup segment", First}
	Backup  = Format{"backup manifest", First}
	Message = Format{"task message", First}
)

// ErrNewer is wrapped by the error for data that only a later release can read.
var ErrNewer = errors.New("from a newer release of Sealfeed: upgrade to read it")

// Check refuses a version that this release cannot read.
func (f Format) Check(version int64) error {
	switch {
	case version > f.Newest:
		return fmt.Errorf("it is a %s of format version %d, %w", f.Name, version, ErrNewer)
	case version < First:
		return fmt.Errorf("no %s has format version %d", f.Name, version)
	}
	return nil
}
