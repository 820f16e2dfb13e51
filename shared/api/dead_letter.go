package api

import (
	"maps"
	"strconv"
	"strings"
	"time"
)

// The headers that a dead letter has besides those of its record.
const (
	HeaderFeed         = "sealfeed-feed"
	HeaderSubscription = "sealfeed-subscription"
	HeaderOffset       = "sealfeed-offset"
	HeaderError        = "sealfeed-error"

	// The ids of that feed and that subscription. A letter of an earlier release has only their names.
	HeaderFeedID         = "sealfeed-feed-id"
	HeaderSubscriptionID = "sealfeed-subscription-id"
)

// DeadLetters says where a subscription's failed records have gone.
type DeadLetters struct {
	Feed    string    `json:"feed,omitzero"` // empty unless the token covers it
	Records int64     `json:"records"`       // that are still there, and have not been redriven
	LastAt  time.Time `json:"last_at"`
	// FirstOffset is where they start in that feed. Those before it have been redriven.
	FirstOffset Offset `json:"first_offset,omitzero"`
}

// MaxFailuresInARow is how many records may fail one after another before the fault is taken to be the consumer's.
const MaxFailuresInARow = 100

const maxErrorBytes = 1024

// LetterSource is where a dead letter comes from.
type LetterSource struct {
	Feed, FeedID                 string
	Subscription, SubscriptionID string
}

// NewDeadLetter is [LetterSource.Letter] for a source whose ids are not known.
func NewDeadLetter(r Record, feed, subscription, cause string) (Record, error) {
	return LetterSource{Feed: feed, Subscription: subscription}.Letter(r, cause)
}

// Letter returns the record to append to a dead-letter feed in place of one that a subscription could not
// handle. It fails only if the record is so near a limit that it has no room for six more headers.
func (s LetterSource) Letter(r Record, cause string) (Record, error) {
	letter := Record{
		Key: r.Key, Version: r.Version, HasVersion: r.Key != "",
		Form: r.Form, Value: r.Value, Fingerprint: r.Fingerprint, Headers: map[string]string{},
	}
	maps.Copy(letter.Headers, r.Headers)
	letter.Headers[HeaderFeed] = s.Feed
	letter.Headers[HeaderSubscription] = s.Subscription
	for name, id := range map[string]string{HeaderFeedID: s.FeedID, HeaderSubscriptionID: s.SubscriptionID} {
		if letter.Headers[name] = id; id == "" {
			delete(letter.Headers, name)
		}
	}
	letter.Headers[HeaderOffset] = strconv.FormatInt(int64(r.Offset), 10)
	letter.Headers[HeaderError] = ""

	room := MaxHeaderBytes
	for name, value := range letter.Headers {
		room -= len(name) + len(value)
	}
	letter.Headers[HeaderError] = strings.ToValidUTF8(cause[:max(min(len(cause), room, maxErrorBytes), 0)], "")
	return letter, letter.check()
}

// IsDeadLetterOf reports whether the record is a dead letter of a subscription and a feed of those names.
func (r *Record) IsDeadLetterOf(feed, subscription string) bool {
	return r.Headers[HeaderSubscription] == subscription && r.Headers[HeaderFeed] == feed
}
