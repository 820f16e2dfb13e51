package wire

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

// An idempotency key that a client makes up starts with the time, so that the server can store the newest ones side by side.
// That is "sealfeed:", Unix milliseconds as 12 hexadecimal digits, a colon, and something random.
const (
	timedKeyMark = "sealfeed:"
	timeDigits   = 12
)

// NewIdempotencyKey makes up a key.
func NewIdempotencyKey(now time.Time) string {
	return fmt.Sprintf("%s%0*x:%s", timedKeyMark, timeDigits, now.UnixMilli(), rand.Text())
}

// TimeOfKey returns the digits of the time that an idempotency key starts with, or nothing.
func TimeOfKey(key string) string {
	rest, isMarked := strings.CutPrefix(key, timedKeyMark)
	digits, _, hasColon := strings.Cut(rest, ":")
	if !isMarked || !hasColon || len(digits) != timeDigits || strings.Trim(digits, "0123456789abcdef") != "" {
		return ""
	}
	return digits
}
