// Package format lists the stored formats and their versions. The packages below it encode and decode
// them, with no I/O. docs/formats.md describes the bytes.
//
// Each format has a version of its own. A release reads every version up to its newest, and writes that.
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

// The formats.
var (
	WAL     = Format{"WAL object", First}
	Pack    = Format{"pack", 4}
	Filter  = Format{"filter", First}
	Survey  = Format{"survey", First}
	Refresh = Format{"state of an Iceberg table", First}
	Cursor  = Format{"cursor", First}
	Item    = Format{"table item", int64(CurrentLevel)}
	Segment = Format{"backup segment", 2}
	Backup  = Format{"backup manifest", 2}
	Message = Format{"task message", int64(CurrentLevel)} // so that an older release takes on no work that it would do in part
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
