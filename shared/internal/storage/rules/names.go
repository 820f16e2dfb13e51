package rules

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	maxObjectNameBytes = 1024 // S3's limit
	maxNamePartBytes   = 255  // most file systems' limit
	maxQueueNameBytes  = 32
	maxMessageBytes    = 256 << 10

	lettersAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
)

// CheckObjectName refuses a name that is not safe both as an S3 key and as a relative path.
func CheckObjectName(name string) error {
	if len(name) > maxObjectNameBytes {
		return limitf("an object's name has %d bytes, more than %d", len(name), maxObjectNameBytes)
	}
	for part := range strings.SplitSeq(name, "/") {
		// Refusing a final dot covers "." and "..", and Windows, which drops it.
		if part == "" || len(part) > maxNamePartBytes || strings.HasSuffix(part, ".") ||
			strings.Trim(part, lettersAndDigits+"._-") != "" {
			return limitf("%q cannot name an object", name)
		}
	}
	return nil
}

// CheckObjectNames is [CheckObjectName] for each name.
func CheckObjectNames(names []string) error {
	for _, name := range names {
		if err := CheckObjectName(name); err != nil {
			return err
		}
	}
	return nil
}

// CheckGet refuses the arguments of a [storage.Blobs.Get] that mean nothing.
func CheckGet(name string, offset, length int64) error {
	if offset < 0 || length <= 0 && length != storage.ToEnd {
		return limitf("cannot read %d bytes at %d of object %q", length, offset, name)
	}
	return CheckObjectName(name)
}

// Clip returns the half-open range that a checked Get reads from an object of that size.
func Clip(size, offset, length int64) (start, end int64) {
	start = min(offset, size)
	if length == storage.ToEnd {
		return start, size
	}
	return start, start + min(length, size-start)
}

// CheckPrefix refuses a listing's prefix unless it is an object's name and a slash.
func CheckPrefix(prefix string) error {
	folder, ok := strings.CutSuffix(prefix, "/")
	if !ok {
		return limitf("prefix %q does not end in a slash", prefix)
	}
	return CheckObjectName(folder)
}

// CheckQueueName refuses a name that [storage.Queue.Create] does not allow.
func CheckQueueName(name string) error {
	if name == "" || len(name) > maxQueueNameBytes || strings.Trim(name, lettersAndDigits) != "" {
		return limitf("%q cannot name a queue", name)
	}
	return nil
}

// CheckMessage refuses a message that SQS would.
func CheckMessage(body string, delay time.Duration) error {
	forbidden := func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
	}
	switch {
	case delay > storage.MaxDelay:
		return limitf("a message's delay is %s, more than %s", delay, storage.MaxDelay)
	case body == "" || len(body) > maxMessageBytes:
		return limitf("a message has %d bytes, not 1 to %d", len(body), maxMessageBytes)
	case !utf8.ValidString(body) || strings.ContainsFunc(body, forbidden):
		return limitf("a message holds a control character, or is not UTF-8")
	}
	return nil
}
