package backup

import (
	"context"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// version is what decides a feed's records as of a snapshot.
type version struct {
	head     api.CommitNum
	headTime record.Micros // tells the commit from another of that number, after the table has been put back in time
	kept     int64         // the compaction
	keptAt   record.Micros
	erased   int64
}

func versionOf(v *view.View) version {
	return version{v.Head.Commit, v.Head.Time, v.Floor.Kept.ID, v.Floor.Kept.At, v.Floor.Erased.Rev}
}

func (n version) token(feed catalog.FeedID) string {
	numbers := []int64{int64(n.head), int64(n.headTime), n.kept, int64(n.keptAt), n.erased}
	return cursor.ListPosition{Numbers: numbers}.Token(cursor.KindSnapshot, string(feed))
}

// parseVersion returns false for anything but a version of that feed.
func parseVersion(token string, feed catalog.FeedID) (version, bool) {
	position, err := cursor.ParseListPosition(token, cursor.KindSnapshot, string(feed), 5)
	if err != nil {
		return version{}, false
	}
	n := position.Numbers
	return version{api.CommitNum(n[0]), record.Micros(n[1]), n[2], record.Micros(n[3]), n[4]}, true
}

// unchangedSince returns the offsets at which the feed has just what it had at an earlier version, or has nothing
// as it had nothing. No range crosses the floor. A version of another feed has none.
func unchangedSince(ctx context.Context, v *view.View, token string) (ranges []api.OffsetRange, err error) {
	was, ok := parseVersion(token, v.ID)
	if !ok || was.erased > v.Floor.Erased.Rev {
		return nil, nil
	}
	lo, hi := v.Floor.Log.Offset, v.Floor.Log.Offset
	if was.kept == v.Floor.Kept.ID && was.keptAt == v.Floor.Kept.At {
		lo = v.Floor.Trimmed.Offset
	}
	end, err := v.Search(ctx, func(b record.CommitBoundary) bool { return b.Commit <= was.head })
	if err != nil {
		return nil, err
	}
	if end.Commit == was.head && end.Time == was.headTime {
		hi = max(hi, end.Offset)
	}
	packs, err := v.Between(ctx, lo, hi)
	for _, p := range packs {
		if p.Erased > was.erased {
			continue
		}
		last := min(p.To, hi) - 1
		if n := len(ranges); n > 0 && ranges[n-1][1]+1 == p.From && p.From != v.Floor.Log.Offset {
			ranges[n-1][1] = last
		} else {
			ranges = append(ranges, api.OffsetRange{p.From, last})
		}
	}
	return ranges, err
}
