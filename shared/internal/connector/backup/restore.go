package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Restored is the outcome of a restore for one feed.
type Restored struct {
	Feed          string        `json:"feed"`
	Backup        int           `json:"backup"`
	Commit        api.CommitNum `json:"commit"`
	Already       bool          `json:"already_restored"`      // an earlier run had finished it
	Subscriptions []string      `json:"subscriptions"`         // that it has
	Skipped       []string      `json:"skipped_subscriptions"` // whose names are taken
	Paused        []string      `json:"paused_pushes"`
	Rewound       []string      `json:"rewound_subscriptions,omitempty"` // to where they stood at the oldest backup that was used
}

// Restore restores the chosen feeds. One that fails leaves nothing behind and does not stop the others, so there may
// be results beside the error. Progress is told the size of each segment that is sent.
func Restore(ctx context.Context, server *client.Client, place Place, choices []Choice, progress func(bytes int64)) ([]Restored, error) {
	r := restoring{server: server, place: place, progress: progress}
	for _, choice := range choices {
		r.feeds = append(r.feeds, &feedRestore{Choice: choice, handle: server.Feed(choice.Name).Restore(choice.origin)})
	}
	// Feeds of one family are neighbours, parents first.
	slices.SortFunc(r.feeds, func(a, b *feedRestore) int {
		return cmp.Or(strings.Compare(a.root(), b.root()), len(a.Lineage.Ancestors)-len(b.Lineage.Ancestors), strings.Compare(a.Name, b.Name))
	})
	err := r.run(ctx)
	slices.SortFunc(r.results, func(a, b Restored) int { return strings.Compare(a.Feed, b.Feed) })
	return r.results, errors.Join(append(r.failures, err)...)
}

type restoring struct {
	server   *client.Client
	place    Place
	progress func(bytes int64)
	feeds    []*feedRestore
	results  []Restored
	failures []error
}

type feedRestore struct {
	Choice
	handle *client.Restore
	state  api.Restore
	failed bool
}

// root is the id of the feed that all of a family stem from.
func (f *Feed) root() string {
	if n := len(f.Lineage.Ancestors); n > 0 {
		return f.Lineage.Ancestors[n-1].ID
	}
	return f.ID
}

// run first opens every restore, since a feed's lineage needs the new ids of the others. Then, a family
// at a time, it sends all the segments before any feed appears.
func (r *restoring) run(ctx context.Context) error {
	err := r.each(ctx, r.feeds, func(f *feedRestore) (err error) {
		f.state, err = f.handle.Begin(ctx, f.FeedImage)
		return err
	})
	for rest := r.feeds; len(rest) > 0 && err == nil; {
		n := 1
		for n < len(rest) && rest[n].root() == rest[0].root() {
			n++
		}
		err, rest = r.restoreFamily(ctx, rest[:n]), rest[n:]
	}
	return err
}

// each calls do for the feeds that have not failed. It stops at an error that would meet them all, and that running
// the restore again may get past. After any other it gives that feed up.
func (r *restoring) each(ctx context.Context, feeds []*feedRestore, do func(*feedRestore) error) error {
	for _, f := range feeds {
		if f.failed {
			continue
		}
		err := do(f)
		problem, refused := errors.AsType[*api.Error](err)
		switch {
		case err == nil:
			continue
		case !isDamage(err) && (!refused || problem.Code == api.ErrUnavailable || problem.Code == api.ErrThrottled):
			return err
		case f.state.FeedID != "" && !f.state.Finished:
			_ = f.handle.Abort(ctx) // Otherwise it expires.
		}
		f.failed, r.failures = true, append(r.failures, fmt.Errorf("%s is not restored: %w", f.Name, err))
	}
	return nil
}

func (r *restoring) restoreFamily(ctx context.Context, family []*feedRestore) error {
	if err := r.each(ctx, family, func(f *feedRestore) error { return r.sendSegments(ctx, f) }); err != nil {
		return err
	}
	var relative string
	if i := slices.IndexFunc(family, func(f *feedRestore) bool { return f.state.Finished }); i >= 0 {
		relative = family[i].Name
	}
	return r.each(ctx, family, func(f *feedRestore) error {
		if err := r.finish(ctx, f, relative); err != nil {
			return err
		}
		relative = cmp.Or(relative, f.Name)
		return r.report(ctx, f)
	})
}

func (r *restoring) sendSegments(ctx context.Context, f *feedRestore) error {
	if !f.state.Finished {
		if err := r.sendLedger(ctx, f); err != nil {
			return err
		}
	}
	return workgroup.Each(ctx, f.Segments, parallel, func(ctx context.Context, _ int, s Segment) error {
		if f.state.Finished || s.within(f.state.Stored) {
			r.progress(s.Size)
			return nil
		}
		data, err := s.read(ctx, r.place)
		if err != nil {
			return err
		}
		err = f.handle.AddSegment(ctx, data)
		if problem, ok := errors.AsType[*api.Error](err); ok && problem.Code == api.ErrInvalidRequest {
			return &Damage{r.place.Path(s.name()), problem.Detail}
		}
		r.progress(s.Size)
		return err
	})
}

func (r *restoring) finish(ctx context.Context, f *feedRestore, relative string) error {
	if f.state.Finished {
		return nil
	}
	for _, subscription := range f.Subscriptions {
		if err := f.handle.AddSubscription(ctx, subscription); err != nil && !errors.Is(err, api.ErrSubscriptionExists) {
			return err
		}
	}
	_, err := f.handle.Finish(ctx, api.FinishRestoreRequest{Lineage: r.lineageOf(f), Relative: relative})
	return err
}

// lineageOf returns a feed's lineage in terms of the feeds that are restored with it. Their backups may end before
// a commit that it names, and they will give that number to another.
func (r *restoring) lineageOf(f *feedRestore) api.Lineage {
	find := func(id string) *feedRestore {
		if i := slices.IndexFunc(r.feeds, func(other *feedRestore) bool { return other.ID == id && !other.failed }); i >= 0 {
			return r.feeds[i]
		}
		return nil
	}
	lineage := f.Lineage
	lineage.Ancestors, lineage.Merges = slices.Clone(lineage.Ancestors), slices.Clone(lineage.Merges)
	for i, a := range lineage.Ancestors {
		if other := find(a.ID); other != nil {
			lineage.Ancestors[i] = api.Ancestor{
				Name: other.Name, ID: other.state.FeedID, Commit: min(a.Commit, other.Head.Commit), Offset: min(a.Offset, other.Head.Offset),
			}
		}
	}
	for i, m := range lineage.Merges {
		if other := find(m.ID); other != nil {
			lineage.Merges[i] = api.Merge{Name: other.Name, ID: other.state.FeedID, Commit: min(m.Commit, other.Head.Commit), Into: m.Into}
		}
	}
	return lineage
}

// report asks the server which subscriptions the feed has, since a name can be taken until the moment that it appears.
func (r *restoring) report(ctx context.Context, f *feedRestore) error {
	has := map[string]bool{}
	for s, err := range r.server.Subscriptions(ctx, f.Name) {
		if err != nil {
			return err
		}
		has[s.Name] = true
	}
	result := Restored{Feed: f.Name, Backup: f.Backup, Commit: f.Head.Commit, Already: f.state.Finished, Rewound: f.Rewound}
	for _, s := range f.Subscriptions {
		if !has[s.Name] {
			result.Skipped = append(result.Skipped, s.Name)
			continue
		}
		if result.Subscriptions = append(result.Subscriptions, s.Name); s.Push != nil && !result.Already {
			result.Paused = append(result.Paused, s.Name)
		}
	}
	r.results = append(r.results, result)
	return nil
}
