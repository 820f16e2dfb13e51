package api

import "time"

// The limits of one erasure.
const (
	MaxEraseKeys  = 10_000
	MaxEraseBytes = 3 << 20 // of its keys together
)

// EraseRequest removes every record of some keys from a feed, and from all that are related to it by forks.
type EraseRequest struct {
	Keys   []string `json:"keys"`
	KeyToo bool     `json:"key_too,omitzero"` // leave no tombstones, so that mirrors are not told
	DryRun bool     `json:"dry_run,omitzero"` // only count the records
	Allow  bool     `json:"allow,omitzero"`   // erase nothing, and let loads write the keys again
}

// ErasureState says how far an erasure has come.
type ErasureState string

// The states of an erasure.
const (
	ErasureRunning ErasureState = "running"
	ErasureDone    ErasureState = "done"
	ErasureDryRun  ErasureState = "dry_run"
)

// Erasure describes an erasure. It never holds the keys.
type Erasure struct {
	ID       string       `json:"id"` // empty for a dry run
	State    ErasureState `json:"state"`
	Feeds    []string     `json:"feeds"`
	Records  int64        `json:"records"` // in all the feeds together; while it is running, those found so far
	Keys     int          `json:"keys"`
	KeyToo   bool         `json:"key_too"`
	Allow    bool         `json:"allow,omitzero"` // it is an allowance
	Token    string       `json:"token"`          // the name of the token that asked for it; empty for the root token
	Time     time.Time    `json:"time"`
	Finished time.Time    `json:"finished,omitzero"`

	// These are known once it is done, and for a dry run.
	DeadLetters  int64    `json:"dead_letters,omitzero"`  // that it has taken out of other feeds
	Outputs      []string `json:"outputs,omitempty"`      // the feeds that transactions have written from its feeds, which it does not reach
	OtherOutputs int      `json:"other_outputs,omitzero"` // how many more there are, on which the token lacks admin
}

// ErasureList is a page of erasures, oldest first.
type ErasureList struct {
	Erasures []Erasure `json:"erasures"`
	Next     string    `json:"next,omitzero"`
}

// Erased is what any reader of a feed may know of its erasures. It never says which keys they had.
type Erased struct {
	Records   int64     `json:"records"`
	LastAt    time.Time `json:"last_at,omitzero"`
	Uncounted bool      `json:"uncounted,omitzero"` // others may have been erased by a restore, or by an earlier release
}
