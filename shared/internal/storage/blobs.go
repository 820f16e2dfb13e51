package storage

import (
	"context"
	"time"
)

// ToEnd is the length with which [Blobs.Get] reads the rest of an object.
const ToEnd = -1

// Blobs stores immutable objects. A name is slash-separated parts of a-z, 0-9, ".", "_" and "-",
// and is never the start of another name up to a slash.
type Blobs interface {
	// Put stores an object whole or not at all, replacing any of that name. It does not keep data.
	Put(ctx context.Context, name string, data []byte) error
	// Get reads length bytes (more than 0, or ToEnd) from offset, or as many as there are: none, if
	// offset is at or past the end. The caller owns the result. A missing object is ErrNotFound.
	Get(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// List returns the first objects, in name order, whose names start with prefix and sort after
	// after. The prefix ends in a slash. An empty result means that there are no more.
	List(ctx context.Context, prefix, after string) ([]Object, error)
	// Delete removes any number of objects. One that is already gone is no error.
	Delete(ctx context.Context, names []string) error
}

// MaxListObjects is the most that one [Blobs.List] gives.
const MaxListObjects = 1000

// Object is an entry of a listing.
type Object struct {
	Name     string
	Size     int64
	Modified time.Time
}
