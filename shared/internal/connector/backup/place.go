// Package backup copies feeds from a server to a folder or a bucket, and back. It needs only the public routes.
//
// A place holds segments, each in a file named after its SHA-256, and a manifest for each backup that lists
// its feeds and their segments. Backups share the segments that they have in common. The manifest is written
// last and is the commit point, so an interrupted backup leaves only files that nothing lists.
// The feeds' erasures and allowances are files of their own. docs/formats.md specifies all three.
package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/connector/s3client"
)

// Place is where backups are kept. A name is slash-separated, and relative to the place.
type Place interface {
	// Put stores a file whole or not at all, replacing any of that name.
	Put(ctx context.Context, name string, data []byte) error
	// Create is Put for a file that is alone in its folder, and fails with [fs.ErrExist] if another has taken that.
	Create(ctx context.Context, name string, data []byte) error
	// Get reads a file, or fails with [fs.ErrNotExist].
	Get(ctx context.Context, name string) ([]byte, error)
	// List returns the files in a folder and below, of which there may be none.
	List(ctx context.Context, folder string) ([]File, error)
	// Delete removes a file. One that is already gone is no error.
	Delete(ctx context.Context, name string) error
	// Path returns a name as a user would write it.
	Path(name string) string
}

// File is an entry of a listing.
type File struct {
	Name     string
	Size     int64
	Modified time.Time
}

// Open returns the place at a folder's path or at s3://bucket/prefix.
func Open(ctx context.Context, location string) (Place, error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, errors.New("the place of the backups is empty: give a folder or s3://bucket/prefix")
	case !isURL && strings.HasPrefix(strings.ToLower(location), "s3:"):
		return nil, fmt.Errorf("%q would be a local folder: write s3://bucket/prefix, with two slashes", location)
	case !isURL:
		return folder(location), nil
	case scheme != "s3":
		return nil, fmt.Errorf("backups cannot be kept at %s://: give a folder or s3://bucket/prefix", scheme)
	}
	return openBucket(ctx, rest, s3client.Silence)
}

// parallel is how many segments are on their way at once.
const parallel = 4
