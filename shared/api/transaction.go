package api

// MaxTransactionFeeds is the most feeds that one transaction appends to. Together its appends have the limits of one.
const MaxTransactionFeeds = 8

// Transaction appends to feeds and advances a subscription, all or nothing. Either part may be left out.
type Transaction struct {
	Appends []Append            `json:"appends,omitempty"`
	Advance *TransactionAdvance `json:"advance,omitempty"`
}

// Append is a transaction's records for one feed. They appear in that feed's next commit.
type Append struct {
	Feed    string   `json:"feed"`
	ID      string   `json:"id,omitzero"` // if set, another feed of that name is not found
	Records []Record `json:"records"`
}

// TransactionAdvance moves a subscription past one of its pages. The transaction gets [ErrPositionConflict]
// unless the page's segments are still where the page began.
type TransactionAdvance struct {
	Subscription string            `json:"subscription"`
	ID           string            `json:"id,omitzero"` // if set, another subscription of that name is not found
	End          Position          `json:"end"`
	Properties   map[string]string `json:"properties,omitempty"`
}

// TransactionResult acknowledges a durable transaction.
type TransactionResult struct {
	Appends      []Receipt     `json:"appends"`                // in the order of the request's
	Subscription *Subscription `json:"subscription,omitempty"` // only with an advance
}
