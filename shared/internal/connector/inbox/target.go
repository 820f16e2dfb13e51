package inbox

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
)

// localFeed is a [load.Target] on the engine. It addresses its feed by id: once that feed is deleted, every
// call fails with feed_not_found, even if a new feed has the same name and streams with the same numbers.
type localFeed struct {
	engine *engine.Engine
	id     catalog.Identity
}

// maxAsks bounds how often a large stream that is with the sealer is asked after. Each time, the writer watches it for a while.
const maxAsks = 40

func (f localFeed) SealPending(ctx context.Context) error {
	for range maxAsks {
		if done, err := f.engine.Writer.SealPending(ctx, f.id); done || err != nil {
			return err
		}
	}
	return api.ErrUnavailable.Withf("earlier appends to feed %q are still being sealed", f.id.Name)
}

func (f localFeed) Feed(ctx context.Context) (api.Feed, error) {
	return f.engine.Reader.Feed(f.pinned(ctx), f.id.Name)
}

func (f localFeed) Schema(ctx context.Context, at api.Position) (api.Schema, error) {
	return f.engine.Schemas.Get(f.pinned(ctx), f.id.Name, at)
}

func (f localFeed) Page(ctx context.Context, query api.PageQuery) (api.Page, error) {
	return f.engine.Reader.Page(f.pinned(ctx), f.id.Name, query)
}

func (f localFeed) pinned(ctx context.Context) context.Context {
	return catalog.WithPin(ctx, f.id.Name, catalog.NewPin(string(f.id.ID)))
}

func (f localFeed) Open(ctx context.Context, request api.OpenRequest) (api.StreamNum, error) {
	feed, err := f.engine.Catalog.FeedByID(ctx, f.id)
	if err != nil {
		return 0, err
	}
	stream, err := f.engine.Writer.OpenIn(ctx, feed, time.Duration(request.TTLS)*time.Second, "", catalog.Opening{Inbox: true})
	if err != nil {
		return 0, err
	}
	return stream.Number, nil
}

func (f localFeed) Append(ctx context.Context, stream api.StreamNum, at api.Seq, records []api.Record) error {
	_, err := f.engine.Writer.Append(ctx, ingest.Batch{
		Feed: f.id.Name, FeedID: f.id.ID, Records: records, Stream: stream, ExpectSeq: &at, ByServer: true,
	})
	return err
}

func (f localFeed) Seal(ctx context.Context, n api.StreamNum, request api.SealRequest) (api.Stream, error) {
	for range maxAsks {
		feed, stored, err := f.engine.Writer.Stream(ctx, f.id, n)
		if err != nil {
			return api.Stream{}, err
		}
		if err := f.engine.Writer.CheckErasures(ctx, feed, stored, request); err != nil {
			return api.Stream{}, err
		}
		stream, err := f.engine.Writer.SealStream(ctx, stored, request)
		if err != nil || stream.State == api.StreamSealed {
			return stream, err
		}
		if err := f.engine.Ports.Clock.Sleep(ctx, time.Second); err != nil {
			return stream, err
		}
	}
	return api.Stream{}, api.ErrUnavailable.Withf("stream %d of feed %q is still being sealed", n, f.id.Name)
}

func (f localFeed) Abort(ctx context.Context, n api.StreamNum) error {
	_, stream, err := f.engine.Writer.Stream(ctx, f.id, n)
	if err != nil {
		return err
	}
	return f.engine.Writer.AbortStream(ctx, stream, false)
}

func (f localFeed) Suppressed(ctx context.Context, keys []string) ([]string, error) {
	feed, err := f.engine.Catalog.FeedByID(ctx, f.id)
	if err != nil {
		return nil, err
	}
	return f.engine.Ledgers.Suppressed(ctx, feed, keys)
}
