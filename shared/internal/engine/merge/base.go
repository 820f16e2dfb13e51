package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// ancestry is what a feed has taken in, by forking and by merging.
type ancestry struct {
	side   side
	merges []catalog.Merged
}

// history returns the feeds whose commits this one shares as of one of its own: itself, then its ancestors.
func (a ancestry) history(at api.CommitNum) []catalog.Tip {
	tips := []catalog.Tip{{Name: a.side.Name, ID: a.side.ID, Commit: at}}
	for _, ancestor := range a.side.ancestors {
		tips = append(tips, catalog.Tip{Name: ancestor.Name, ID: ancestor.ID, Commit: min(ancestor.Commit, at)})
	}
	return tips
}

// knows returns the last commit of a feed that this one has taken in as of one of its own, or -1.
func (a ancestry) knows(at api.CommitNum, id catalog.FeedID) api.CommitNum {
	last := shared(a.history(at), id)
	for _, m := range a.merges {
		if m.Own <= at && m.Other.ID == id {
			last = max(last, m.Other.Commit)
		}
	}
	return last
}

func shared(history []catalog.Tip, id catalog.FeedID) api.CommitNum {
	if i := slices.IndexFunc(history, func(t catalog.Tip) bool { return t.ID == id }); i >= 0 {
		return history[i].Commit
	}
	return -1
}

// relateBase works out which tips have taken in a base that the request named.
func (m *Merger) relateBase(ctx context.Context, c *comparison) error {
	c.baseTip = c.base.tip()
	aliases := ancestry{side: c.base}.history(c.base.at.Commit) // A fork's early commits are its ancestors' too.
	for _, tip := range []*side{&c.left, &c.right} {
		ancestry, err := m.ancestry(ctx, *tip)
		if err != nil {
			return err
		}
		tip.hasBase = slices.ContainsFunc(aliases, func(base catalog.Tip) bool {
			return base.Commit == c.base.at.Commit && ancestry.knows(tip.at.Commit, base.ID) >= base.Commit
		})
	}
	return nil
}

// findBase sets the base to the last point that both tips have taken in and that one of them can read.
func (m *Merger) findBase(ctx context.Context, c *comparison) error {
	sides := []side{c.right, c.left}
	var ancestries [2]ancestry
	for i, s := range sides {
		var err error
		if ancestries[i], err = m.ancestry(ctx, s); err != nil {
			return err
		}
	}
	type candidate struct {
		catalog.Tip
		via int // the side in whose history it is
	}
	var candidates []candidate // each side's own, then its ancestors', the nearest first
	for i, s := range sides {
		for _, tip := range ancestries[i].history(s.at.Commit) {
			if tip.Commit = min(tip.Commit, ancestries[1-i].knows(sides[1-i].at.Commit, tip.ID)); tip.Commit >= 0 {
				candidates = append(candidates, candidate{tip, i})
			}
		}
	}
	if len(candidates) == 0 {
		return api.ErrNoCommonBase.Withf("feeds %q and %q were never forked from one feed or merged: name a base, such as %s@0 for an empty one",
			c.left.Name, c.right.Name, c.left.Name)
	}
	// The last is one that has taken in the others.
	covers := func(a, b candidate) bool { return ancestries[a.via].knows(a.Commit, b.ID) >= b.Commit }
	best := candidates[0]
	for _, other := range candidates {
		if covers(other, best) && !covers(best, other) {
			best = other
		}
	}
	c.baseTip, c.left.hasBase, c.right.hasBase = best.Tip, true, true
	// The side that has been trimmed less knows more of what the base held.
	order := []int{0, 1}
	if sides[1].Floor.Trimmed.Offset < sides[0].Floor.Trimmed.Offset {
		order = []int{1, 0}
	}
	var err error
	for _, i := range order {
		if shared(ancestries[i].history(sides[i].at.Commit), best.ID) >= best.Commit {
			if c.base, err = m.resolve(ctx, sides[i].View, label(best.Tip)); !errors.Is(err, api.ErrCommitTruncated) {
				return err
			}
		}
	}
	if problem, ok := errors.AsType[*api.Error](err); ok {
		// An ancestor goes unnamed, since the caller's token may cover only the two sides.
		base := fmt.Sprintf("commit %d of a feed that both stem from", best.Commit)
		if best.ID == c.left.ID || best.ID == c.right.ID {
			base = label(best.Tip)
		}
		problem.Detail = "the base of this merge, " + base + ", has been trimmed or compacted away: name another base that is in a log"
	}
	return err
}

// ancestry reads what a side has merged, and what the feeds that it merged last had merged by then.
func (m *Merger) ancestry(ctx context.Context, s side) (ancestry, error) {
	const followed = 16
	direct, err := m.Catalog.Merges(ctx, s.ID, s.at.Commit)
	if err != nil {
		return ancestry{}, err
	}
	slices.SortStableFunc(direct, func(a, b catalog.Merged) int { return cmp.Compare(b.Own, a.Own) })
	all := slices.Clone(direct)
	for _, merged := range direct[:min(len(direct), followed)] {
		theirs, err := m.Catalog.Merges(ctx, merged.Other.ID, merged.Other.Commit)
		if err != nil {
			return ancestry{}, err
		}
		for _, indirect := range theirs {
			all = append(all, catalog.Merged{Other: indirect.Other, Own: merged.Own})
		}
	}
	return ancestry{s, all}, nil
}
