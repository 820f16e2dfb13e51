package httpapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

// maxMetricLabels is how many feeds, and how many subscriptions, get series of their own: the first by name.
const maxMetricLabels = 1000

func getMetrics(c *call) (reply, error) {
	feeds, moreFeeds, err := firstOfList(func(q api.ListQuery) ([]api.Feed, string, error) {
		list, err := c.Engine.Reader.Feeds(c.ctx, q, c.allows(api.ScopeRead))
		return list.Feeds, list.Next, err
	})
	subscriptions, moreSubscriptions, subscriptionsErr := firstOfList(func(q api.ListQuery) ([]api.Subscription, string, error) {
		list, err := c.Engine.Subscriptions.List(c.ctx, "", q, c.allows(api.ScopeConsume))
		return list.Subscriptions, list.Next, err
	})
	// The process's own metrics matter most when its storage fails.
	err = errors.Join(err, subscriptionsErr)
	telemetry.Ignore(c.ctx, telemetry.MetricsListing, err)

	var text bytes.Buffer
	c.Metrics(&text)
	writeGauges(&text, feeds, feedGauges(c.Engine.Clock.Now()), func(f api.Feed) string { return fmt.Sprintf("feed=%q", f.Name) })
	writeGauges(&text, subscriptions, subscriptionGauges, func(s api.Subscription) string {
		return fmt.Sprintf("feed=%q,subscription=%q", s.Feed, s.Name)
	})
	incomplete := moreFeeds || moreSubscriptions || err != nil
	fmt.Fprintf(&text, "# TYPE sealfeed_series_incomplete gauge\nsealfeed_series_incomplete %d\n", oneIf(incomplete))
	return reply{http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", text.Bytes()}, nil
}

// allows returns a test of whether the token has a scope on a feed.
func (c *call) allows(scope api.Scope) func(feed string) bool {
	return func(feed string) bool { return c.grant.Allows(scope, feed) }
}

// firstOfList returns the first maxMetricLabels entries of a list, and whether it has more.
func firstOfList[T any](page func(api.ListQuery) ([]T, string, error)) (all []T, more bool, _ error) {
	for after := ""; len(all) < maxMetricLabels; {
		entries, next, err := page(api.ListQuery{After: after, Limit: maxMetricLabels - len(all)})
		if err != nil {
			return all, false, err
		}
		if all, after = append(all, entries...), next; next == "" {
			return all, false, nil
		}
	}
	return all, true, nil
}

// gauge is a metric with one series for each T.
type gauge[T any] struct {
	name  string
	value func(T) int64
}

func feedGauges(now time.Time) []gauge[api.Feed] {
	isLate := func(f api.Feed) bool {
		return f.ExpectEveryS > 0 && now.Sub(f.LastArrival).Seconds() > float64(f.ExpectEveryS)
	}
	return []gauge[api.Feed]{
		{"sealfeed_feed_head", func(f api.Feed) int64 { return int64(f.Head) }},
		{"sealfeed_feed_records", func(f api.Feed) int64 { return f.Records }},
		{"sealfeed_feed_late", func(f api.Feed) int64 { return oneIf(isLate(f)) }},
		{"sealfeed_feed_refused", func(f api.Feed) int64 { return oneIf(f.LastRefusal != nil) }},
	}
}

var subscriptionGauges = []gauge[api.Subscription]{
	{"sealfeed_subscription_backlog", func(s api.Subscription) int64 { return s.Backlog }},
	{"sealfeed_subscription_lag_seconds", func(s api.Subscription) int64 { return s.LagS }},
	{"sealfeed_subscription_push_failing", func(s api.Subscription) int64 { return oneIf(s.Push != nil && s.Push.State != api.PushActive) }},
}

func writeGauges[T any](w io.Writer, values []T, gauges []gauge[T], labels func(T) string) {
	for _, g := range gauges {
		fmt.Fprintf(w, "# TYPE %s gauge\n", g.name)
		for _, value := range values {
			fmt.Fprintf(w, "%s{%s} %d\n", g.name, labels(value), g.value(value))
		}
	}
}

func oneIf(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
