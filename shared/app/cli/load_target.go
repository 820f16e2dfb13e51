package cli

import (
	"context"
	"errors"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// remoteFeed is a load's target on a server. It has methods of its own only where those of the client do not fit.
type remoteFeed struct{ *clientFeed }

// clientFeed lets remoteFeed embed a feed and still have a method named Feed.
type clientFeed = client.Feed

func (f remoteFeed) Feed(ctx context.Context) (api.Feed, error) { return f.Describe(ctx) }

func (f remoteFeed) Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error) {
	stream, err := f.clientFeed.Open(ctx, request)
	if err != nil {
		return 0, err
	}
	return stream.Number(), nil
}

func (f remoteFeed) Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error {
	_, err := f.Stream(stream).Append(ctx, records, client.ExpectSeq(at), client.DeferChecks())
	return err
}

func (f remoteFeed) Seal(ctx context.Context, stream api.StreamNum, request api.SealRequest) (api.Stream, error) {
	return f.Stream(stream).Seal(ctx, request)
}

func (f remoteFeed) Abort(ctx context.Context, stream api.StreamNum) error {
	return f.Stream(stream).Abort(ctx)
}

func (f remoteFeed) Report(ctx context.Context, report api.LoadReport) error {
	return f.ReportLoad(ctx, report)
}

func (f remoteFeed) CheckSaving(ctx context.Context) error {
	_, err := f.Update(ctx, api.SettingsPatch{})
	if errors.Is(err, api.ErrForbidden) {
		return withHint(err, "This load would change the feed's saved rules, which needs the admin scope, so nothing was stored.")
	}
	return err
}

func (f remoteFeed) SaveRules(ctx context.Context, rules api.Import) error {
	_, err := f.Update(ctx, api.SettingsPatch{Import: &rules})
	return err
}

// newFeed is the target of a load into a feed that does not exist. It makes the feed only when there is
// something to write, so that a dry run, or a file that is refused at once, leaves nothing behind.
type newFeed struct{ remoteFeed }

func (f newFeed) SealPending(context.Context) error { return nil }

func (f newFeed) Feed(context.Context) (api.Feed, error) {
	return api.Feed{Name: f.Name(), Settings: api.Settings{Keyed: true}}, nil
}

func (f newFeed) Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error) {
	if err := f.create(ctx); err != nil {
		return 0, err
	}
	return f.remoteFeed.Open(ctx, request)
}

// Report has nobody to tell, unless the load got as far as making the feed.
func (f newFeed) Report(ctx context.Context, report api.LoadReport) error {
	if err := f.remoteFeed.Report(ctx, report); !errors.Is(err, api.ErrFeedNotFound) {
		return err
	}
	return nil
}

// CheckSaving makes the feed, which a file with no rows has not done yet.
func (f newFeed) CheckSaving(ctx context.Context) error { return f.create(ctx) }

func (f newFeed) create(ctx context.Context) error {
	_, err := f.Create(ctx, api.SettingsPatch{Keyed: new(true)})
	if errors.Is(err, api.ErrForbidden) {
		return withHint(err, "There is no feed %s, and making one needs the admin scope.", f.Name())
	}
	return err
}
