package catalog

import (
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// FeedID is a feed's random id. Its data lives under this, so a new feed of the same name shares nothing.
type FeedID string

var nonceEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// NewID returns a fresh name of 100 random bits.
func NewID(rand storage.Rand) string {
	bits := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, rand.Uint64()), rand.Uint64())
	return nonceEncoding.EncodeToString(bits)[:20]
}

// Epoch dates an object's name. A feed or stream refuses to take up an object of an epoch before its
// own, which is what makes it safe to delete the older objects that nothing references.
type Epoch int64

// EpochLength is how long an epoch lasts. A writer that stalls for longer may have to start again.
const EpochLength = time.Hour

// EpochAt returns the epoch of a time.
func EpochAt(t time.Time) Epoch { return Epoch(t.Unix() / int64(EpochLength/time.Second)) }

// Start is when the epoch begins.
func (e Epoch) Start() time.Time { return time.Unix(int64(e)*int64(EpochLength/time.Second), 0) }

// WriteEpoch returns the epoch for an object written to the feed now. A slow clock does not hold it back.
func (f *Feed) WriteEpoch(now time.Time) Epoch { return max(EpochAt(now), f.Epoch) }

// NewBaseName returns a fresh last part of an object's name.
func NewBaseName(rand storage.Rand, epoch Epoch) string {
	return fmt.Sprintf("%d-%s", epoch, NewID(rand))
}

// EpochOf returns the epoch in an object's name, or false if Sealfeed did not name it.
func EpochOf(object string) (Epoch, bool) {
	digits, _, found := strings.Cut(path.Base(object), "-")
	epoch, err := strconv.ParseInt(digits, 10, 64)
	return Epoch(epoch), found && err == nil
}

// FilterRoot starts the name of every stored filter. Any of them may be deleted at any time.
const FilterRoot = "filters/"

// WALPrefix starts the names of the feed's WAL objects.
func (id FeedID) WALPrefix() string { return "feeds/" + string(id) + "/wal/" }

// PackPrefix starts the names of the packs that the feed wrote. Its forks may name them too.
func (id FeedID) PackPrefix() string { return "feeds/" + string(id) + "/pack/" }

// IcebergPrefix starts the names of the files of the feed's Iceberg table. Its readers may get all of them.
func (id FeedID) IcebergPrefix() string { return "feeds/" + string(id) + "/iceberg/" }

// FilterPrefix starts the names of the feed's stored filters.
func (id FeedID) FilterPrefix() string { return FilterRoot + string(id) + "/" }
