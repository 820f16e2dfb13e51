package view

import (
	"context"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// byTime is for a position that names one state of the feed, and is no end of a range. It replaces a time by the last commit
// made by then, where whole seconds mean the end of that second. It returns any other position as it is.
//
// A time before the first commit is refused: it is more likely a slip than a wish for an empty table.
func (v *View) byTime(ctx context.Context, position api.Position) (api.Position, error) {
	text := string(position)
	if !timePattern().MatchString(text) {
		return position, nil
	}
	t, err := parseTime(text)
	if err != nil {
		return "", err
	}
	if !strings.ContainsAny(text, ".,") {
		t = t.Add(time.Second - time.Nanosecond)
	}
	made := func(m record.CommitBoundary) bool { return m.Commit == 0 || !m.Time.Time().After(t) }
	if !made(v.Floor.Log) {
		return "", v.Truncated()
	}
	last, err := v.Search(ctx, made)
	if err != nil {
		return "", err
	}
	if last.Commit == 0 && v.Head.AsOf != 0 {
		return "", api.ErrInvalidRequest.Withf("%s is before feed %q had its first commit: for the table on that business date, give %s",
			text, v.Name, api.AsOf(api.Date(text[:len(time.DateOnly)])))
	}
	if last.Commit == 0 {
		return "", api.ErrInvalidRequest.Withf("%s is before the first commit of feed %q: give a later time, or 0 for the empty feed",
			text, v.Name)
	}
	return api.AtCommit(last.Commit), nil
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, strings.ToUpper(text))
	if err != nil {
		return t, api.ErrInvalidRequest.Withf("%.60q is not an RFC 3339 time such as 2026-01-31T09:00:00Z; in a URL, write + as %%2B", text)
	}
	return t, nil
}

// StateAt is [View.ResolveState] of [View.byTime], by default at the head.
func (v *View) StateAt(ctx context.Context, position api.Position) (cursor.Cursor, error) {
	position, err := v.byTime(ctx, position)
	if err != nil {
		return cursor.Cursor{}, err
	}
	return v.ResolveState(ctx, position, api.Head)
}

// CommitAt is [View.ResolveCommit] of [View.byTime], by default at the head.
func (v *View) CommitAt(ctx context.Context, position api.Position) (record.CommitBoundary, error) {
	position, err := v.byTime(ctx, position)
	if err != nil {
		return record.CommitBoundary{}, err
	}
	return v.ResolveCommit(ctx, position, api.Head)
}
