package api

// TableQuery asks for the rows of a keyed feed.
type TableQuery struct {
	At        Position // by default the head
	Prefix    string   // only the keys that start with this
	NoPayload bool     // give each payload's size and SHA-256 in its place
	Limit     int      // the most records on a page; 0 for the server's default
}

// Table is a page of a feed's present keys, in key order, each with its winning record.
type Table struct {
	Commit  CommitNum `json:"commit"` // as of which; the first page fixes it
	Records []Record  `json:"records"`
	Next    string    `json:"next,omitzero"`
}

// RevertRequest asks for one more commit that undoes earlier ones. Exactly one of To and Commit is set.
type RevertRequest struct {
	To     Position `json:"to,omitzero"`     // make the table what it was here
	Commit Position `json:"commit,omitzero"` // undo this commit alone

	Message string     `json:"message,omitzero"`
	IfHead  *CommitNum `json:"if_head,omitempty"` // refuse with ErrHeadMoved unless this is the head
	// Force deletes the keys whose earlier records may have been trimmed, and writes even if a connector fills the feed.
	Force  bool `json:"force,omitzero"`
	DryRun bool `json:"dry_run,omitzero"` // check and count, but write nothing
}
