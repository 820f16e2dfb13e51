package frame

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format"
)

// StampSize is the length of a stamp in an object.
const StampSize = 5

// Stamp marks an object with its format: four letters, and the version in one byte.
type Stamp struct {
	Letters string
	Format  format.Format
}

// Append appends the stamp, with the format's newest version.
func (s Stamp) Append(b []byte) []byte { return append(append(b, s.Letters...), byte(s.Format.Newest)) }

// Cut checks and removes the stamp at the start of b.
func (s Stamp) Cut(b []byte) ([]byte, error) {
	if len(b) < StampSize || string(b[:len(s.Letters)]) != s.Letters {
		return nil, fmt.Errorf("the %s stamp is missing", s.Letters)
	}
	// No checksum covers a stamp. So that one flipped bit reads as damage and not as a later release, no
	// object format will have a version that is one bit from an earlier one: after 1 come 2, 4, 7 and 8.
	version := b[len(s.Letters)]
	if bits.OnesCount8(version^byte(s.Format.Newest)) == 1 {
		return nil, fmt.Errorf("the version in the %s stamp is damaged", s.Letters)
	}
	return b[StampSize:], s.Format.Check(int64(version))
}

// Unreadable reports that a stored object or item cannot be read, and why: it is damaged, unless the
// cause is [format.ErrNewer].
func Unreadable(object string, cause error) error {
	if errors.Is(cause, format.ErrNewer) {
		return api.ErrUpgradeRequired.Withf("%s cannot be read: %v", object, cause)
	}
	return api.ErrCorrupt.Withf("%s cannot be read: %v; `sealfeed verify` finds all the damage, and a backup repairs it", object, cause)
}
