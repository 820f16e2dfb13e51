// Package status works out what needs a person's attention, and keeps what loads report of themselves.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/query"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Monitor is safe for concurrent use.
type Monitor struct {
	core.Services
	reader        *query.Reader
	subscriptions *subscription.Manager
}

// New makes a monitor.
func New(services core.Services, reader *query.Reader, subscriptions *subscription.Manager) *Monitor {
	return &Monitor{Services: services, reader: reader, subscriptions: subscriptions}
}

// Sight says of which feeds a caller may see the state, and of which the subscriptions.
type Sight struct {
	Feed, Subscriptions func(feed string) bool
}

// The list goes through the feeds and then the subscriptions. Its next is one of these, and where that part has got to.
const (
	amongFeeds         = "feeds/"
	amongSubscriptions = "subscriptions/"
)

// feedsAtOnce is how many feeds one page looks at. The subscriptions' own list decides that for them.
const feedsAtOnce = 500

// List returns a page of what needs attention.
func (m *Monitor) List(ctx context.Context, after string, sight Sight) (status api.Status, err error) {
	part, rest, _ := strings.Cut(cmp.Or(after, amongFeeds), "/")
	switch part + "/" {
	case amongFeeds:
		// A next must not show the name of a feed that the caller may not see.
		names, err := m.reader.VisibleNames(ctx, rest, feedsAtOnce, sight.Feed)
		if err != nil {
			return status, err
		}
		if len(names) >= feedsAtOnce {
			names, status.Next = names[:feedsAtOnce], amongFeeds+names[feedsAtOnce-1]
		}
		if status.Items, err = m.ofFeeds(ctx, names, sight); err != nil || status.Next != "" {
			return status, err
		}
		rest = ""
	case amongSubscriptions:
	default:
		return status, api.ErrInvalidCursor.Withf("after=%.80q is not the next of an earlier page of this list", after)
	}
	list, err := m.subscriptions.List(ctx, "", api.ListQuery{After: rest}, sight.Subscriptions)
	for _, s := range list.Subscriptions {
		status.Items = append(status.Items, ofSubscription(s, m.Clock.Now())...)
	}
	if list.Next != "" {
		status.Next = amongSubscriptions + list.Next
	}
	return status, err
}

func (m *Monitor) ofFeeds(ctx context.Context, names []string, sight Sight) ([]api.Attention, error) {
	found, feeds := make([][]api.Attention, len(names)), make([]*catalog.Feed, len(names))
	err := workgroup.Each(ctx, names, 32, func(ctx context.Context, i int, name string) (err error) {
		if feeds[i], err = m.Catalog.Feed(ctx, name); err == nil {
			found[i], err = m.ofFeed(ctx, feeds[i])
		}
		if errors.Is(err, api.ErrFeedNotFound) {
			return nil // It is being deleted.
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	ofSources, err := m.ofSources(ctx, feeds, sight)
	return append(slices.Concat(found...), ofSources...), err
}

// mostStreams is how many of a feed's unfinished streams are looked at, from the oldest.
const mostStreams = 20

func (m *Monitor) ofFeed(ctx context.Context, f *catalog.Feed) ([]api.Attention, error) {
	streams, err := m.Catalog.UnfinishedExplicit(ctx, f, mostStreams)
	items := ofFeedItem(f, m.Clock.Now())
	for _, s := range streams {
		// A busy connector always has a stream open. Its source says whether it is alive.
		if s.State == api.StreamOpen && !f.Source.Exclusive {
			items = append(items, ofOpenStream(f, s))
		}
	}
	if err != nil || f.Settings.IcebergS == 0 {
		return items, err
	}
	table, err := m.Catalog.IcebergTable(ctx, f.ID)
	return append(items, ofIceberg(f, &table, m.Clock.Now())...), err
}
