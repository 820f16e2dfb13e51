package api

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Position is a point in a feed: a commit number, "earliest", "head", "head~N", an RFC 3339 time,
// "asof:DATE", "offset:N", or a cursor, which is an opaque position that the server gave out.
// The zero value stands for the default of whatever takes it.
type Position string

// The named positions.
const (
	Earliest Position = "earliest" // before all that the feed still holds
	Head     Position = "head"     // after the newest commit
)

// AtCommit is the position just after commit n.
func AtCommit(n CommitNum) Position { return Position(strconv.FormatInt(int64(n), 10)) }

// AtOffset is the position just before the record at offset o.
func AtOffset(o Offset) Position { return "offset:" + Position(strconv.FormatInt(int64(o), 10)) }

// AtTime is the position at a time. In a range, a seek or a trim it comes before a commit made at t. Where it names one
// state, as in a table, a fork or a revert, it includes that commit, and for a t of whole seconds those of that second.
func AtTime(t time.Time) Position { return Position(t.UTC().Format(time.RFC3339Nano)) }

// BeforeHead returns how many commits before the head the position is, if it is "head" or "head~N".
func (p Position) BeforeHead() (_ CommitNum, ok bool) {
	name, count, hasCount := strings.Cut(string(p), "~")
	if !strings.EqualFold(name, string(Head)) {
		return 0, false
	}
	n, err := strconv.ParseUint(count, 10, 63)
	return CommitNum(n), !hasCount || err == nil
}

// UnmarshalJSON takes a string or a number.
func (p *Position) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && (data[0] == '-' || data[0] >= '0' && data[0] <= '9') {
		*p = Position(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(p)) != nil {
		return fmt.Errorf("a position is a number or a string, not %.40s", data)
	}
	return nil
}
