package api

import "time"

// IDHeader is the header of an answer that has the id of the feed or the subscription that the request named.
// Sent back as the query parameter id, it keeps later requests from reaching another of the same name.
const IDHeader = "Sealfeed-Id"

// Settings are a feed's settings.
type Settings struct {
	Keyed                bool       `json:"keyed"`
	RequireVersion       bool       `json:"require_version"`
	SealAfterMS          int64      `json:"seal_after_ms"`
	Retention            Retention  `json:"retention,omitzero"`
	Compaction           Compaction `json:"compaction,omitzero"`
	HoldForSubscriptions bool       `json:"hold_for_subscriptions"`
	Import               Import     `json:"import,omitzero"`
	Review               bool       `json:"review,omitzero"`         // hold every load for approval; any other write needs the admin scope
	ExpectEveryS         int64      `json:"expect_every_s,omitzero"` // the feed is late if nothing arrives for this many seconds
	IcebergS             int64      `json:"iceberg_s,omitzero"`      // keep an Iceberg table that is at most this many seconds behind
}

// SettingsPatch names the settings to give a new feed or to change. A nil field keeps the default
// or the present value; an empty Retention, Compaction or Import removes that setting.
type SettingsPatch struct {
	Keyed                *bool       `json:"keyed,omitempty"`
	RequireVersion       *bool       `json:"require_version,omitempty"`
	SealAfterMS          *int64      `json:"seal_after_ms,omitempty"`
	Retention            *Retention  `json:"retention,omitempty"`
	Compaction           *Compaction `json:"compaction,omitempty"`
	HoldForSubscriptions *bool       `json:"hold_for_subscriptions,omitempty"`
	Import               *Import     `json:"import,omitempty"`
	Review               *bool       `json:"review,omitempty"`
	ExpectEveryS         *int64      `json:"expect_every_s,omitempty"`
	IcebergS             *int64      `json:"iceberg_s,omitempty"`
}

// Retention drops a feed's oldest commits. 0 means no limit.
type Retention struct {
	MaxAgeS    int64 `json:"max_age_s,omitzero"`
	MaxCommits int64 `json:"max_commits,omitzero"`
	MaxRecords int64 `json:"max_records,omitzero"`
	MaxBytes   int64 `json:"max_bytes,omitzero"`
}

// Compaction keeps only each key's winner of the commits that are older than AfterS seconds and
// not among the newest KeepCommits. With both 0 nothing is compacted.
type Compaction struct {
	AfterS      int64 `json:"after_s,omitzero"`
	KeepCommits int64 `json:"keep_commits,omitzero"`
}

// Feed is a feed's settings and size.
type Feed struct {
	Name string `json:"name"`
	ID   string `json:"id"` // tells it from all other feeds of that name, past and future
	Settings
	Head           CommitNum `json:"head"`
	Floor          CommitNum `json:"floor"`   // the last commit that has left the log
	Records        int64     `json:"records"` // that it still holds
	Bytes          int64     `json:"bytes"`   // of those records' keys, headers and payloads
	OldestUnsealed time.Time `json:"oldest_unsealed,omitzero"`
	LastError      string    `json:"last_error,omitzero"`
	Source         Source    `json:"source,omitzero"` // if a connector fills the feed

	Schema SchemaSummary `json:"schema,omitzero"` // if it has ever had one
	AsOf   Date          `json:"as_of,omitzero"`  // the head's business date

	LastArrival time.Time    `json:"last_arrival,omitzero"`  // of a load or an append; only with ExpectEveryS
	LastRefusal *LoadRefusal `json:"last_refusal,omitempty"` // if the last load was refused
	EndsLine    bool         `json:"ends_line,omitzero"`     // the last file that it took was text, with a final line end

	// Erasures counts those that have reached the feed. While it is 0, no key is suppressed.
	Erasures int64 `json:"erasures,omitzero"`
	Erasing  bool  `json:"erasing,omitzero"` // the last of them has not removed all its records yet
	// Erased is set if they have taken any records.
	Erased *Erased `json:"erased,omitempty"`

	TrimmedThrough CommitNum `json:"trimmed_through,omitzero"` // the last commit that was dropped; from there to Floor they are compacted
	ForkedFrom     ForkPoint `json:"forked_from,omitzero"`     // if the feed is a fork

	// RetentionCompacts says that the feed is a loaded or mirrored table, whose Retention therefore compacts old commits and drops no row.
	RetentionCompacts bool `json:"retention_compacts,omitzero"`
}

// ForkPoint is where a fork left its parent, which may have been deleted since.
type ForkPoint struct {
	Feed   string    `json:"feed,omitzero"` // empty unless the token covers it
	Commit CommitNum `json:"commit"`
}

// FeedList is a page of feeds, by name.
type FeedList struct {
	Feeds []Feed `json:"feeds"`
	Next  string `json:"next,omitzero"`
}

// FeedHead is the end of a feed.
type FeedHead struct {
	Commit     CommitNum `json:"commit"`
	Cursor     Position  `json:"cursor"`
	NextOffset Offset    `json:"next_offset"`
	Floor      CommitNum `json:"floor"`
}

// Commit describes one sealed stream.
type Commit struct {
	Commit      CommitNum `json:"commit"`
	Stream      StreamNum `json:"stream"`
	FirstOffset Offset    `json:"first_offset"`
	Records     int64     `json:"records"`
	Bytes       int64     `json:"bytes"`
	Time        time.Time `json:"time"`
	Message     string    `json:"message,omitzero"`
	AsOf        Date      `json:"as_of,omitzero"` // its business date, or else the one before it

	// Author is the name of the token that wrote it. Plain appends share a commit, so it may be several, with commas between.
	Author     string `json:"author,omitzero"`
	ApprovedBy string `json:"approved_by,omitzero"` // if it was held for review
}

// Log is a page of commits, oldest first.
type Log struct {
	Commits []Commit `json:"commits"`
	Next    string   `json:"next,omitzero"`
}

// CommitEvent is the detail of the EventBridge event that announces a commit.
type CommitEvent struct {
	Feed        string    `json:"feed"`
	Commit      CommitNum `json:"commit"`
	FirstOffset Offset    `json:"first_offset"`
	Count       int64     `json:"count"`
	Cursor      Position  `json:"cursor"` // just before the commit: read from it, to Commit
}

// TrimRequest names the last commit to trim.
type TrimRequest struct {
	Through Position `json:"through"`
	Force   bool     `json:"force,omitzero"` // trim a loaded or mirrored table, though it loses the rows that have not changed since
}

// ThroughRequest names the last commit to compact.
type ThroughRequest struct {
	Through Position `json:"through"`
}

// ForkRequest asks for a new feed with another's history through At, by default its head.
type ForkRequest struct {
	Name string   `json:"name"`
	At   Position `json:"at,omitzero"`
}

// Verification is one step of checking a feed's stored data.
type Verification struct {
	Checked  int64    `json:"checked"` // stored bytes checked so far
	Total    int64    `json:"total"`   // stored bytes in all
	Problems []Damage `json:"problems"`
	Next     string   `json:"next,omitzero"`
}

// Damage is a stored object or item that is missing or wrong.
type Damage struct {
	Object string `json:"object"`
	Detail string `json:"detail"`
}
