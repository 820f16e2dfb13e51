package httpapi

import (
	"regexp"
	"sync"

	"github.com/sealfeed/sealfeed/shared/api"
)

// A feed refers to others: its parent, what it has merged, and where its dead letters go.
// These functions take out of an answer the names of those that the token does not cover.

func (c *call) hideInFeed(f *api.Feed) {
	if !c.grant.Covers(f.ForkedFrom.Feed) {
		f.ForkedFrom.Feed = ""
	}
	f.LastError = c.hideMerged(f.LastError)
}

// mergedFeed finds the feed in the server's own message for a merge's commit, and in its note of a merge that it gave up.
var mergedFeed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(merge |the merge of )([\w.-]+)@\d+($| was given up)`)
})

func (c *call) hideMerged(text string) string {
	if parts := mergedFeed().FindStringSubmatch(text); parts != nil && !c.grant.Covers(parts[2]) {
		return parts[1] + "another feed" + parts[3]
	}
	return text
}

// hideInLineage puts ids in place of names. A restore goes by the ids.
func (c *call) hideInLineage(lineage *api.Lineage) {
	for i, ancestor := range lineage.Ancestors {
		if !c.grant.Covers(ancestor.Name) {
			lineage.Ancestors[i].Name = ancestor.ID
		}
	}
	for i, merged := range lineage.Merges {
		if !c.grant.Covers(merged.Name) {
			lineage.Merges[i].Name = merged.ID
		}
	}
}

func (c *call) hideInSubscription(s *api.Subscription) {
	if s != nil && s.DeadLetters != nil && !c.grant.Covers(s.DeadLetters.Feed) {
		s.DeadLetters.Feed = ""
	}
}

// subscriptionReply is [ok] for a subscription.
func (c *call) subscriptionReply(s api.Subscription, err error) (reply, error) {
	c.hideInSubscription(&s)
	return ok(s, err)
}
