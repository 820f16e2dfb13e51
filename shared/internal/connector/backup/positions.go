package backup

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
)

// A consumer may write to any feed. So a restored subscription must stand no further than it did when the oldest of the
// feeds that are restored with it was captured, or what it wrote to that feed in between would be missing for good.

// FeedPositions is a feed's subscriptions as of one backup, by the feed's id.
type FeedPositions map[string][]api.SubscriptionImage

// positions returns where the backup knows subscriptions to have stood.
func (b *Backup) positions() FeedPositions {
	all := FeedPositions{}
	maps.Copy(all, b.Pruned)
	for _, feed := range b.Feeds {
		all[feed.ID] = feed.Subscriptions
	}
	return all
}

// precedes reports whether a backup read its subscriptions before another, or itself, held its feeds.
// Numbers alone do not say so, since backups can overlap, and a recovered one is of an earlier time.
func (b *Backup) precedes(other *Backup) bool {
	return b.Number <= other.Number && !cmp.Or(b.Captured, b.Time).After(cmp.Or(other.Captured, other.Time))
}

// rewind moves back the subscriptions of the choices that come from a later backup than some other does.
func rewind(ctx context.Context, place Place, choices []Choice) error {
	var sources []*Backup
	for _, choice := range choices {
		if !slices.Contains(sources, choice.source) {
			sources = append(sources, choice.source)
		}
	}
	precedesAll := func(b *Backup) bool {
		return !slices.ContainsFunc(sources, func(source *Backup) bool { return !b.precedes(source) })
	}
	ahead := map[string]*Choice{}
	for i := range choices {
		if choice := &choices[i]; len(choice.Subscriptions) > 0 && !precedesAll(choice.source) {
			ahead[choice.ID] = choice
		}
	}
	if len(ahead) == 0 {
		return nil
	}
	for b, err := range List(ctx, place) {
		if isDamage(err) || (err == nil && !precedesAll(b)) {
			continue
		} else if err != nil {
			return err
		}
		for id, earlier := range b.positions() {
			if choice := ahead[id]; choice != nil {
				choice.rewindTo(earlier)
				delete(ahead, id)
			}
		}
	}
	for _, choice := range ahead {
		choice.rewindTo(nil)
	}
	return nil
}

// rewindTo puts each subscription where an earlier backup has it, or else at the feed's start. Its push stays as it is.
func (c *Choice) rewindTo(earlier []api.SubscriptionImage) {
	c.Subscriptions = slices.Clone(c.Subscriptions)
	for i, now := range c.Subscriptions {
		then := c.atStart(now)
		if at := slices.IndexFunc(earlier, func(s api.SubscriptionImage) bool { return isSame(s, now) }); at >= 0 {
			then = earlier[at]
		}
		if !isAhead(now, then) {
			continue
		}
		now.Segments, now.Acks, now.Properties, now.AdvancedAt = then.Segments, then.Acks, then.Properties, then.AdvancedAt
		c.Subscriptions[i] = now
		c.Rewound = append(c.Rewound, now.Name)
	}
}

func (c *Choice) atStart(s api.SubscriptionImage) api.SubscriptionImage {
	start := cursor.Cursor{Feed: c.ID, Commit: c.Trimmed.Commit, Offset: c.Trimmed.Offset}
	if c.Trimmed.Offset < c.Floor.Offset {
		start.Gen = c.Generation
	}
	at := api.SegmentPosition{Segments: "0-127", Position: start.Position(), NextOffset: start.Offset}
	return api.SubscriptionImage{Segments: []api.SegmentPosition{at}, Properties: s.Properties}
}

// isSame tells a subscription from another of its name. The backups of an earlier release have no ids.
func isSame(a, b api.SubscriptionImage) bool {
	return a.Name == b.Name && (a.ID == b.ID || a.ID == "" || b.ID == "")
}

// isAhead reports whether a subscription may have passed a record now that it had not passed then.
func isAhead(now, then api.SubscriptionImage) bool {
	if slices.Equal(now.Segments, then.Segments) && slices.Equal(now.Acks, then.Acks) {
		return false
	}
	byOffset := func(a, b api.SegmentPosition) int { return cmp.Compare(a.NextOffset, b.NextOffset) }
	return len(now.Acks) > 0 || slices.MaxFunc(now.Segments, byOffset).NextOffset > slices.MinFunc(then.Segments, byOffset).NextOffset
}

// keepPositions hands the positions that a prune drops to the next backup that stays, if a later one has their feed.
// Both lists are newest first.
func keepPositions(before, after []*Backup) {
	lastIn := map[string]int{}
	for i, b := range slices.Backward(after) {
		for _, feed := range b.Feeds {
			lastIn[feed.ID] = i
		}
	}
	dropped := FeedPositions{}
	for i, b := range slices.Backward(after) {
		maps.Copy(dropped, before[i].positions())
		if len(b.Feeds) == 0 {
			continue
		}
		for _, feed := range b.Feeds {
			delete(dropped, feed.ID)
		}
		b.Pruned = FeedPositions{}
		for id, subscriptions := range dropped {
			if last, stays := lastIn[id]; stays && last < i {
				b.Pruned[id] = subscriptions
			}
		}
		dropped = FeedPositions{}
	}
}
