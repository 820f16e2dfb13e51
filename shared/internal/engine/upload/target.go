package upload

import (
	"context"
	"iter"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

// target is a [load.RuleKeeper] on the engine. It addresses its feed by id: once that feed is deleted, every
// call fails with feed_not_found, even if a new feed has the same name and streams with the same numbers.
type target struct {
	loader *Loader
	id     catalog.Identity
}

// maxAsks bounds how often a large stream that is with the sealer is asked after. Each time, the writer watches it for a while.
const maxAsks = 40

func (t target) SealPending(ctx context.Context) error {
	for range maxAsks {
		if done, err := t.loader.Writer.SealPending(ctx, t.id); done || err != nil {
			return err
		}
	}
	return api.ErrUnavailable.Withf("earlier appends to feed %q are still being sealed", t.id.Name)
}

func (t target) Feed(ctx context.Context) (api.Feed, error) {
	return t.loader.Reader.Feed(t.pinned(ctx), t.id.Name)
}

func (t target) Schema(ctx context.Context, at api.Position) (api.Schema, error) {
	return t.loader.Schemas.Get(t.pinned(ctx), t.id.Name, at)
}

func (t target) Page(ctx context.Context, query api.PageQuery) (api.Page, error) {
	return t.loader.Reader.Page(t.pinned(ctx), t.id.Name, query)
}

func (t target) Log(ctx context.Context, from api.Position) iter.Seq2[api.Commit, error] {
	return func(yield func(api.Commit, error) bool) {
		for at := from; at != ""; {
			page, err := t.loader.Reader.Log(t.pinned(ctx), t.id.Name, at, api.ListQuery{})
			if err != nil {
				yield(api.Commit{}, err)
				return
			}
			for _, commit := range page.Commits {
				if !yield(commit, nil) {
					return
				}
			}
			at = api.Position(page.Next)
		}
	}
}

func (t target) pinned(ctx context.Context) context.Context {
	return catalog.WithPin(ctx, t.id.Name, catalog.NewPin(string(t.id.ID)))
}

func (t target) Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error) {
	feed, err := t.loader.Catalog.FeedByID(ctx, t.id)
	if err != nil {
		return 0, err
	}
	stream, err := t.loader.Writer.OpenIn(ctx, feed, time.Duration(request.TTLS)*time.Second, "", catalog.Opening{Inbox: true})
	if err != nil {
		return 0, err
	}
	return stream.Number, nil
}

func (t target) Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error {
	_, err := t.loader.Writer.Append(ctx, ingest.Batch{
		Feed: t.id.Name, FeedID: t.id.ID, Records: records, Stream: stream, ExpectSeq: &at, ByServer: true,
	})
	return err
}

func (t target) Seal(ctx context.Context, n api.StreamNum, request api.SealRequest) (api.Stream, error) {
	for range maxAsks {
		feed, stored, err := t.loader.Writer.Stream(ctx, t.id, n)
		if err != nil {
			return api.Stream{}, err
		}
		stream, err := t.loader.Writer.Submit(ctx, feed, stored, request)
		if err != nil || stream.State != api.StreamSealing {
			return stream, err
		}
		if err := t.loader.Clock.Sleep(ctx, time.Second); err != nil {
			return stream, err
		}
	}
	return api.Stream{}, api.ErrUnavailable.Withf("stream %d of feed %q is still being sealed", n, t.id.Name)
}

func (t target) Abort(ctx context.Context, n api.StreamNum) error {
	_, stream, err := t.loader.Writer.Stream(ctx, t.id, n)
	if err != nil {
		return err
	}
	return t.loader.Writer.AbortStream(ctx, stream, false)
}

func (t target) Suppressed(ctx context.Context, keys []string) ([]string, error) {
	feed, err := t.loader.Catalog.FeedByID(ctx, t.id)
	if err != nil {
		return nil, err
	}
	return t.loader.Ledgers.Suppressed(ctx, feed, keys)
}

func (t target) Latest(ctx context.Context, key string, at api.Position) (api.Record, error) {
	return t.loader.Reader.Latest(t.pinned(ctx), t.id.Name, key, at)
}

func (t target) Report(ctx context.Context, report api.LoadReport) error {
	return t.loader.Status.Report(ctx, t.id, report)
}

func (t target) CheckSaving(ctx context.Context) error {
	if !catalog.CallerOf(ctx).MayAdmin(t.id.Name) {
		return api.ErrForbidden.Withf("this load would change the saved rules of feed %q, which needs the admin scope", t.id.Name)
	}
	return nil
}

func (t target) SaveRules(ctx context.Context, rules api.Import) error {
	return t.loader.Feeds.Update(t.pinned(ctx), t.id.Name, api.SettingsPatch{Import: &rules})
}
