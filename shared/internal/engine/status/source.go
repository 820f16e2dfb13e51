package status

import (
	"context"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
)

// ofSources looks at the sources of some feeds, any of which may be nil. Each is reported once, under the first of its feeds.
func (m *Monitor) ofSources(ctx context.Context, feeds []*catalog.Feed, sight Sight) (items []api.Attention, err error) {
	states, reported := map[string]api.SourceState{}, map[string]bool{}
	for _, f := range feeds {
		if f == nil || f.Source.ID == "" || reported[f.Source.ID] {
			continue
		}
		state, isRead := states[f.Source.ID]
		if !isRead {
			if state, err = m.Catalog.SourceState(ctx, f.Source.ID); err != nil {
				return nil, err
			}
			states[f.Source.ID] = state
		}
		if _, isMember := state.Feed(string(f.ID)); !isMember || state.Activity == api.SourceEnded {
			continue
		}
		reported[f.Source.ID] = true
		items = append(items, ofConnector(f.Name, state, m.Clock.Now())...)
		for _, p := range state.Problems {
			if sight.Feed == nil || sight.Feed(p.Feed) {
				items = append(items, api.Attention{Feed: p.Feed, Kind: api.AttentionNotMirrored, Since: p.Since, Detail: p.Detail})
			}
		}
	}
	return items, nil
}

func ofConnector(feed string, s api.SourceState, now time.Time) []api.Attention {
	item := api.Attention{Feed: feed, Kind: api.AttentionSourceStopped, Since: s.Reported}
	var what string
	switch {
	case s.Activity == api.SourceStopped:
		what = "has stopped"
	case s.ExpectEveryS > 0 && now.Sub(s.Reported).Seconds() > float64(s.ExpectEveryS):
		what = "has been silent for over " + duration(s.ExpectEveryS)
	case s.LagS >= laggingSeconds:
		item.Kind, item.Since = api.AttentionSourceBehind, s.Reported.Add(-time.Duration(s.LagS)*time.Second)
		what = "is " + duration(s.LagS) + " behind"
	default:
		return nil
	}
	item.Detail = fmt.Sprintf("the connector of %.200s %s; at its last report the database held %.1f MB of WAL for it",
		s.Name, what, float64(s.HeldBytes)/1e6)
	return []api.Attention{item}
}
