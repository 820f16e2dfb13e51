package api

import "time"

// The defaults and limits of a push.
const (
	DefaultPushRecords  = 100
	DefaultPushAttempts = 3
	DefaultPushRetryMS  = 5000

	MaxPushAttempts = 100
	MaxPushRetryMS  = 3_600_000 // also the longest pause between two tries
	MaxPushURLBytes = 2048
	MaxPushBytes    = 1 << 20 // of a request's records, unless it has only one
)

// PushSettings say where and how the server posts a subscription's records. Each zero field takes its default.
type PushSettings struct {
	URL         string `json:"url"`
	Mode        Mode   `json:"mode,omitzero"`
	MaxRecords  int    `json:"max_records,omitzero"`  // in one request
	MaxAttempts int    `json:"max_attempts,omitzero"` // at a record that the receiver rejects, before it is set aside
	RetryMS     int64  `json:"retry_ms,omitzero"`     // the first pause after a failure; each later one is twice as long
	DeadLetter  string `json:"dead_letter,omitzero"`  // the feed for rejected records; without one they are retried for ever
}

// PushRequest starts a push, or replaces its settings and resumes it.
type PushRequest struct {
	PushSettings
	// RotateSecret makes a new secret. For a day each request is signed with the old one too.
	RotateSecret bool `json:"rotate_secret,omitzero"`
}

// PushState says whether a push is working.
type PushState string

// The states of a push.
const (
	PushActive   PushState = "active"
	PushRetrying PushState = "retrying" // its last try failed
	PushPaused   PushState = "paused"   // until its settings are put again
)

// PushStatus is how a push is doing. It holds nothing of the URL, the secret or the receiver's answers but their status codes.
type PushStatus struct {
	State       PushState  `json:"state"`
	Attempts    int        `json:"attempts"` // that have failed in a row
	LastError   string     `json:"last_error"`
	NextAttempt *time.Time `json:"next_attempt"` // nil unless it is retrying
	Redriving   bool       `json:"redriving"`    // dead letters are waiting to be sent again
	// Waiting counts those letters. It is only in the description of a subscription.
	Waiting int64 `json:"waiting,omitzero"`
}

// Push is a subscription's webhook.
type Push struct {
	PushSettings
	Secret string `json:"secret,omitzero"` // only in the answer to the request that made it
	PushStatus
}

// Redrive acknowledges that a subscription's dead letters will be sent again.
type Redrive struct {
	Records int64 `json:"records"`
	// Superseded counts the letters that are left out, since the push is in Latest or Changes mode and their keys have newer records.
	Superseded int64 `json:"superseded"`
}

// Delivery is the body of a request to a webhook.
type Delivery struct {
	Feed         string   `json:"feed"`
	Subscription string   `json:"subscription"`
	Records      []Record `json:"records"`
}
