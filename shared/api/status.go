package api

import "time"

// AttentionKind is a kind of [Attention].
type AttentionKind string

// The kinds. The last five are about a subscription.
const (
	AttentionLate           AttentionKind = "late"            // nothing has arrived within the feed's ExpectEveryS
	AttentionRefused        AttentionKind = "refused"         // its last load was
	AttentionHeld           AttentionKind = "held"            // a load waits for a review
	AttentionFeedFailing    AttentionKind = "feed_failing"    // it has a LastError
	AttentionIcebergFailing AttentionKind = "iceberg_failing" // its Iceberg table cannot be refreshed, or is far behind
	AttentionOpenLoad       AttentionKind = "open_load"       // an explicit stream is open
	AttentionSourceStopped  AttentionKind = "source_stopped"  // the connector that fills it has
	AttentionSourceBehind   AttentionKind = "source_behind"
	AttentionNotMirrored    AttentionKind = "not_mirrored" // that connector has left out a table, or some of its rows
	AttentionTruncated      AttentionKind = "truncated"
	AttentionWebhookFailing AttentionKind = "webhook_failing"
	AttentionWebhookPaused  AttentionKind = "webhook_paused" // by a restore
	AttentionLagging        AttentionKind = "lagging"
	AttentionDeadLetters    AttentionKind = "dead_letters"
)

// Attention is something that a person should look at.
type Attention struct {
	Feed         string        `json:"feed"`
	Kind         AttentionKind `json:"kind"`
	Since        time.Time     `json:"since"`
	Detail       string        `json:"detail"`
	Stream       StreamNum     `json:"stream,omitzero"`
	Subscription string        `json:"subscription,omitzero"`
}

// Status is a page of what needs attention. A page may be empty and still have a Next.
type Status struct {
	Items []Attention `json:"items"`
	Next  string      `json:"next,omitzero"`
}
