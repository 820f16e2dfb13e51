package load

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// TombstoneVersion returns the version at which to delete a key whose winner has the given one.
//
// The source of a feed with require_version may send a change twice, and the repeat would win a tie, so there
// the tombstone goes one higher. Nothing is higher than the largest version: see [NoteAtLargestVersion].
// On any other feed the versions stay equal, so that a plain append can bring the key back.
func TombstoneVersion(winner int64, requireVersion bool) int64 {
	if requireVersion && winner < math.MaxInt64 {
		return winner + 1
	}
	return winner
}

// NoteAtLargestVersion is the remark for keys whose tombstones could not go above their winners.
func NoteAtLargestVersion(keys int64) string {
	return fmt.Sprintf("%s had the largest version, so the tombstone could go no higher: a repeat of that version would undo the delete",
		tablefile.Counted(keys, "deleted key"))
}

// notes returns the remarks on rows whose versions are below those in the feed.
func (c Changes) notes(fileHasVersions bool) []string {
	var notes []string
	switch {
	case c.Stale > 0 && fileHasVersions:
		notes = append(notes, tablefile.Counted(c.Stale, "stale row")+" would change nothing, because the feed has a higher version of the key")
	case c.Stale > 0:
		notes = append(notes, tablefile.Counted(c.Stale, "stale row")+" would change nothing, because the feed has a higher version of the key; "+
			"a row with no version counts as 0, so name the version column with --version")
	case c.Raised > 0 && !fileHasVersions:
		notes = append(notes, fmt.Sprintf("the snapshot raises the version of %s to that of the key in the feed: "+
			"if the file has a version column, name it with --version", tablefile.Counted(c.Raised, "row")))
	}
	return notes
}

const noteVersionsInFeed = "the feed has records with versions, and a row with no version counts as 0 and loses to them: " +
	"name the version column with --version; --dry-run counts the stale rows"

// noteVersions warns that rows with no version may lose. It looks for a version above 0 in two pages: the feed's first, and
// the first of its last commit. Reading every key would make a plain load as slow as a snapshot. A token that may only append
// finds none, and a check that fails is no reason to refuse the file.
func (l *loader) noteVersions(ctx context.Context) {
	if !l.feed.Keyed || l.feed.Records == 0 {
		return
	}
	starts := []api.Position{api.Earliest}
	if l.feed.Head > max(l.feed.Floor, 1) {
		starts = append(starts, api.AtCommit(l.feed.Head-1))
	}
	for _, from := range starts {
		switch page, err := l.target.Page(ctx, api.PageQuery{From: from, NoPayload: true}); {
		case err != nil:
			l.result.Notes = append(l.result.Notes, "could not check the feed for versions, to which these rows would lose: "+err.Error())
			return
		case slices.ContainsFunc(page.Records, func(r api.Record) bool { return r.Version > 0 }):
			l.result.Notes = append(l.result.Notes, noteVersionsInFeed)
			return
		}
	}
}
