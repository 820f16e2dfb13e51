package view

import (
	"context"
	"errors"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// Search returns the end of the last commit for which before holds, where it holds for the commits
// up to some point and for none after. If it holds for none that has records left, it returns
// Floor.Trimmed, or Floor.Log if it holds for that.
func (v *View) Search(ctx context.Context, before func(record.CommitBoundary) bool) (record.CommitBoundary, error) {
	if before(v.Head) {
		return v.Head, nil
	}
	found, hi := v.Floor.Trimmed, v.Floor.Log.Offset
	if before(v.Floor.Log) {
		found, hi = v.Floor.Log, v.Head.Offset
	}
	packSlices, err := v.Between(ctx, found.Offset, hi)
	if err != nil {
		return found, err
	}
	i := sort.Search(len(packSlices), func(i int) bool { return !before(packSlices[i].End) })
	if i > 0 && packSlices[i-1].End.Commit > found.Commit {
		found = packSlices[i-1].End
	}
	if i == len(packSlices) || packSlices[i].Commits <= 1 {
		return found, nil
	}
	// A read from the commit boundary may well run into the next pack, so save it a round.
	packs, err := v.Open(ctx, packSlices[i:min(i+2, len(packSlices))])
	if err != nil {
		return found, err
	}
	commits := packSlices[i].Own(packs[0])
	if n := sort.Search(len(commits), func(i int) bool { return !before(commits[i].End) }); n > 0 {
		found = commits[n-1].End
	}
	return found, nil
}

// Own returns the commits in the slice's pack that have offsets in the slice.
func (p PackSlice) Own(opened *Pack) []record.Commit {
	commits := opened.Commits[opened.CommitAt(p.From):]
	return commits[:sort.Search(len(commits), func(i int) bool { return commits[i].First() >= p.To })]
}

// BoundaryAt returns the end of the last commit that lies wholly before an offset.
func (v *View) BoundaryAt(ctx context.Context, offset api.Offset) (record.CommitBoundary, error) {
	return v.Search(ctx, func(m record.CommitBoundary) bool { return m.Offset <= offset })
}

// Cursor returns the plain cursor just before an offset, where commit is the last that lies wholly before it.
func (v *View) Cursor(commit api.CommitNum, offset api.Offset) cursor.Cursor {
	c := cursor.Cursor{Feed: string(v.ID), Commit: commit, Offset: offset}
	if offset < v.Floor.Log.Offset {
		c.Gen = v.Floor.Gen
	}
	return c
}

// At returns the plain cursor at a commit boundary.
func (v *View) At(m record.CommitBoundary) cursor.Cursor { return v.Cursor(m.Commit, m.Offset) }

// Readable reports whether the feed still holds all that it held after the cursor when that was made.
func (v *View) Readable(c cursor.Cursor) bool {
	return c.Offset >= v.Floor.Log.Offset || c.Gen == v.Floor.Gen
}

// FromStart reports whether a cursor is at the start of a feed whose winners are all still there,
// since it has been compacted at most.
func (v *View) FromStart(c cursor.Cursor) bool { return c.Offset == 0 && v.Floor.Trimmed.Offset == 0 }

// Truncated is the error for a position before the floor.
func (v *View) Truncated() error {
	floor := v.Floor.Log.Commit
	err := api.ErrCommitTruncated.Withf(
		"feed %q has dropped or compacted its commits through %d; go on from %d to take what follows, or from earliest for all that is kept",
		v.Name, floor, floor)
	err.Floor = floor
	return err
}

// Resolve finds a position, or fallback if that is empty. The start of the feed, and a cursor, may
// lie before the floor, so the caller checks [View.Readable]. Any other such position is an error.
func (v *View) Resolve(ctx context.Context, position, fallback api.Position) (cursor.Cursor, error) {
	if position == "" {
		position = fallback
	}
	text := string(position)
	date, isDate := position.Date()
	switch {
	case isDate:
		return v.resolveDate(ctx, date)
	case strings.EqualFold(text, string(api.Earliest)):
		return v.At(v.Floor.Trimmed), nil
	case strings.EqualFold(text, string(api.Head)):
		return v.At(v.Head), nil
	case strings.HasPrefix(strings.ToLower(text), headMinus):
		return v.resolveBeforeHead(ctx, text)
	case strings.HasPrefix(text, "offset:"):
		return v.resolveNumber(ctx, "offset", text[len("offset:"):], func(m record.CommitBoundary) int64 { return int64(m.Offset) })
	case timePattern().MatchString(text):
		return v.resolveTime(ctx, text)
	case strings.Trim(text, "0123456789+-.eE") == "":
		return v.resolveNumber(ctx, "commit", text, func(m record.CommitBoundary) int64 { return int64(m.Commit) })
	case strings.Contains(text, "@"):
		return cursor.Cursor{}, api.ErrInvalidRequest.Withf(
			"%.140q is not a position: only a merge takes FEED@COMMIT; here, give what follows the @ alone", text)
	}
	c, err := cursor.Parse(position, string(v.ID))
	if err != nil && len(text) < shortestCursor {
		// It was never a cursor, but programs may rely on this code.
		err = api.ErrInvalidCursor.Withf(
			"%q is not a position: use a commit number, earliest, head, head~N, an RFC 3339 time, asof:DATE, offset:N or a page's end", text)
	}
	if err == nil && max(c.Offset, c.Range.Hi) > v.Head.Offset {
		err = api.ErrPositionAhead.Withf("the cursor is past the head of feed %q, which is commit %d", v.Name, v.Head.Commit)
	}
	return c, err
}

// shortestCursor is a length that every cursor exceeds, since each holds a feed's id and a checksum.
const shortestCursor = 16

var timePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{4}-\d\d-\d\d`) })

func (v *View) resolveNumber(ctx context.Context, kind, digits string, of func(record.CommitBoundary) int64) (cursor.Cursor, error) {
	parsed, err := strconv.ParseUint(digits, 10, 63)
	n := int64(parsed)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		return cursor.Cursor{}, api.ErrInvalidRequest.Withf("%s %.40q is not a whole number from 0 up", kind, digits)
	case n > of(v.Head):
		return cursor.Cursor{}, api.ErrPositionAhead.Withf("%s %.40s is past the head of feed %q, which is at commit %d and offset %d",
			kind, digits, v.Name, v.Head.Commit, v.Head.Offset)
	case n == 0:
		return cursor.Cursor{Feed: string(v.ID)}, nil
	case n < of(v.Floor.Log):
		return cursor.Cursor{}, v.Truncated()
	}
	boundary, err := v.Search(ctx, func(m record.CommitBoundary) bool { return of(m) <= n })
	if kind == "offset" {
		boundary.Offset = api.Offset(n)
	}
	return v.At(boundary), err
}

const headMinus = "head~"

func (v *View) resolveBeforeHead(ctx context.Context, text string) (cursor.Cursor, error) {
	back, ok := api.Position(text).BeforeHead()
	switch {
	case !ok:
		return cursor.Cursor{}, api.ErrInvalidRequest.Withf("%.60q is not a position: head~ takes a number of commits, as in head~1", text)
	case back > v.Head.Commit:
		return cursor.Cursor{}, api.ErrInvalidRequest.Withf("%s is before the start of feed %q, whose head is commit %d",
			text, v.Name, v.Head.Commit)
	}
	return v.Resolve(ctx, api.AtCommit(v.Head.Commit-back), "")
}

func (v *View) resolveTime(ctx context.Context, text string) (cursor.Cursor, error) {
	t, err := parseTime(text)
	if err != nil {
		return cursor.Cursor{}, err
	}
	before := func(m record.CommitBoundary) bool { return m.Commit == 0 || m.Time.Time().Before(t) }
	if !before(v.Floor.Log) {
		return cursor.Cursor{}, v.Truncated()
	}
	boundary, err := v.Search(ctx, before)
	return v.At(boundary), err
}

// ResolveState finds a position at which the keys' winners can be known: in the log, or before all
// that is kept.
func (v *View) ResolveState(ctx context.Context, position, fallback api.Position) (cursor.Cursor, error) {
	c, err := v.Resolve(ctx, position, fallback)
	earliest := c.Offset == v.Floor.Trimmed.Offset && v.Readable(c)
	if err == nil && c.Offset < v.Floor.Log.Offset && !earliest && !v.FromStart(c) {
		err = v.Truncated()
	}
	return c, err
}

// ResolveCommit finds a position that must be the end of a commit of the log, or the floor.
func (v *View) ResolveCommit(ctx context.Context, position, fallback api.Position) (record.CommitBoundary, error) {
	c, err := v.Resolve(ctx, position, fallback)
	if err != nil {
		return record.CommitBoundary{}, err
	}
	if c.Offset < v.Floor.Log.Offset {
		return record.CommitBoundary{}, v.Truncated()
	}
	boundary, err := v.BoundaryAt(ctx, c.Offset)
	if err == nil && boundary.Offset != c.Offset {
		err = api.ErrInvalidRequest.Withf("the position is inside commit %d, and this takes whole commits only: use %d or %d",
			boundary.Commit+1, boundary.Commit, boundary.Commit+1)
	}
	return boundary, err
}
