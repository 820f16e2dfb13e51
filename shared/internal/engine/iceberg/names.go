package iceberg

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// holder returns the claim on a name, and the feed that holds it, or nil if the claim no longer counts.
func (t *Tables) holder(ctx context.Context, name api.IcebergName) (catalog.IcebergClaim, *catalog.Feed, error) {
	claim, err := t.Catalog.IcebergClaim(ctx, name)
	if err != nil || claim.Nonce == "" {
		return claim, nil, err
	}
	f, err := t.Catalog.FeedByID(ctx, claim.Feed)
	if errors.Is(err, api.ErrFeedNotFound) || (err == nil && f.Settings.IcebergS == 0) {
		return claim, nil, nil
	}
	return claim, f, err
}

func (t *Tables) newClaim(ctx context.Context, feed catalog.Identity) (*catalog.IcebergClaimChange, error) {
	name := api.IcebergNameOf(feed.Name)
	if err := name.Check(); err != nil {
		return nil, err
	}
	old, other, err := t.holder(ctx, name)
	if other != nil && other.ID != feed.ID { // It goes unnamed, since the caller may have no right to know of it.
		err = api.ErrInvalidRequest.Withf("another feed is the Iceberg table %s, in some letter case: turn that one off, or use another name",
			name)
	}
	return &catalog.IcebergClaimChange{Old: old, New: catalog.IcebergClaim{Feed: feed, Nonce: catalog.NewID(t.Rand)}}, err
}

// ErrNoSchema is the refusal of a feed that has no schema.
func ErrNoSchema(feed string) error {
	return api.ErrInvalidRequest.Withf("feed %q has no schema, and an Iceberg table needs one: load a file into it, "+
		"or run `sealfeed schema set %s --key COLUMN`", feed, feed)
}

// Change returns what must be stored with a new value of a feed's setting, or why that is refused.
func (t *Tables) Change(ctx context.Context, f *catalog.Feed, seconds int64) (change *catalog.IcebergChange, err error) {
	change = &catalog.IcebergChange{Refresh: t.Task(f.Identity, t.now())}
	switch {
	case seconds == 0:
	case f.Schema.Columns == 0:
		return nil, ErrNoSchema(f.Name)
	default:
		change.Claim, err = t.newClaim(ctx, f.Identity)
	}
	return change, err
}

// Claim makes sure that a feed which has the setting also has its table's name.
func (t *Tables) Claim(ctx context.Context, feed catalog.Identity) error {
	if claim, err := t.Catalog.IcebergClaim(ctx, api.IcebergNameOf(feed.Name)); err != nil || claim.Feed.ID == feed.ID {
		return err
	}
	change, err := t.newClaim(ctx, feed)
	if err != nil {
		return err
	}
	return t.Catalog.ChangeIcebergClaim(ctx, *change)
}

// Release gives up a feed's claim, if that no longer counts.
func (t *Tables) Release(ctx context.Context, feed catalog.Identity) error {
	claim, holder, err := t.holder(ctx, api.IcebergNameOf(feed.Name))
	if err != nil || holder != nil || claim.Feed.ID != feed.ID {
		return err
	}
	return t.Catalog.DeleteIcebergClaim(ctx, claim)
}

// Namespaces returns those that have a table of a visible feed, and all that those lie within, in order.
func (t *Tables) Namespaces(ctx context.Context, visible func(feed string) bool) (namespaces []string, _ error) {
	claims, err := t.Catalog.IcebergClaims(ctx)
	for _, claim := range claims {
		if !visible(claim.Feed.Name) {
			continue
		}
		levels := strings.Split(api.IcebergNameOf(claim.Feed.Name).Namespace, ".")
		for i := range levels {
			namespaces = append(namespaces, strings.Join(levels[:i+1], "."))
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), err
}

// List returns the tables of a namespace that have a snapshot, of the feeds that are visible.
func (t *Tables) List(ctx context.Context, namespace string, visible func(feed string) bool) ([]api.IcebergName, error) {
	claims, err := t.Catalog.IcebergClaims(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]api.IcebergName, len(claims))
	err = workgroup.Each(ctx, claims, 32, func(ctx context.Context, i int, claim catalog.IcebergClaim) error {
		name := api.IcebergNameOf(claim.Feed.Name)
		if !strings.EqualFold(name.Namespace, namespace) || !visible(claim.Feed.Name) {
			return nil
		}
		_, err := t.Find(ctx, name, visible)
		if err == nil {
			names[i] = name
		} else if errors.Is(err, api.ErrFeedNotFound) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(names, func(name api.IcebergName) bool { return name.Table == "" }), err
}
