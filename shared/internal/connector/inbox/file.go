package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
)

const (
	// streamTTL ends the stream of a delivery that died. No function runs that long.
	streamTTL = time.Hour
	// maxLoads bounds how often one delivery starts again because the feed's head has moved.
	maxLoads = 3
)

// File is one upload to the inbox.
type File struct {
	Key string // of the object: inbox/<feed>/…
	ID  string // the same at each delivery of the upload's event, and different for a new upload
	// Open reads that very upload, or returns [storage.ErrNotFound] if it is gone.
	Open func(context.Context) (io.ReadCloser, error)
}

func (f File) upload() string { return f.Key + "\n" + f.ID }

// File loads an upload as one commit. It returns nil once the file is loaded or, if it is refused,
// reported. After any error the event should be delivered again.
func (im *Importer) File(ctx context.Context, file File) error {
	// Consoles mark a folder with an empty object, and Spark and Hadoop a finished job.
	if strings.HasSuffix(file.Key, "/") || path.Base(file.Key) == "_SUCCESS" {
		return nil
	}
	rest, inInbox := strings.CutPrefix(file.Key, "inbox/")
	name, _, inFolder := strings.Cut(rest, "/")
	if !inInbox || !inFolder {
		return im.report(ctx, file, "", nil, &tablefile.Error{Cause: "the file is in no feed's folder: put it in inbox/<feed>/"})
	}
	feed, err := im.engine.Catalog.Feed(ctx, name)
	if err == nil {
		err = im.load(ctx, feed, file)
	}
	if refusal := refusalIn(err); refusal != nil {
		return im.report(ctx, file, name, feed, refusal)
	}
	return err
}

// load lets each delivery fill a stream of its own. The one that is first to name its stream in
// the catalog has the file, and every delivery then seals that stream. Only an aborted one is ever
// replaced, so at most one is committed. A crash before the naming leaves a stream for its TTL to
// end; a crash after it leaves one that the next delivery seals.
func (im *Importer) load(ctx context.Context, feed *catalog.Feed, file File) error {
	target := localFeed{im.engine, feed.Identity}
	var mine api.StreamNum
	for loads := 0; ; loads++ {
		chosen, err := im.engine.Catalog.Import(ctx, feed.ID, file.upload())
		if err != nil {
			return err
		}
		if mine != 0 && (chosen == nil || chosen.Stream != mine) {
			telemetry.Ignore(ctx, telemetry.Cleanup, load.Abort(ctx, target, mine)) // Failing that, its TTL ends it.
		}
		if chosen != nil {
			if done, err := publish(ctx, target, file, *chosen); done || err != nil {
				return err
			}
		}
		if loads == maxLoads {
			return fmt.Errorf("feed %s changed each time that the file was compared with it", feed.Name)
		}
		staged, err := stage(ctx, target, feed.Settings.Import, file)
		if err != nil {
			return err
		}
		// A deleted feed's purge may be over, and would miss what is written under its id now.
		if _, err := im.engine.Catalog.FeedByID(ctx, feed.Identity); err != nil {
			return err
		}
		mine = staged.Stream
		err = im.engine.Catalog.SetImport(ctx, feed.ID, file.upload(), chosen, staged, im.engine.Ports.Clock.Now())
		if err != nil && !errors.Is(err, catalog.ErrConditionFailed) {
			return err
		}
	}
}

func stage(ctx context.Context, target localFeed, settings api.Import, file File) (catalog.Import, error) {
	body, err := file.Open(ctx)
	if errors.Is(err, storage.ErrNotFound) {
		return catalog.Import{}, &tablefile.Error{Cause: "the file was deleted or replaced before it could be read"}
	} else if err != nil {
		return catalog.Import{}, err
	}
	defer body.Close()
	job := load.JobFor(settings, file.Key)
	job.TTL = streamTTL
	result, seal, err := load.Stage(ctx, target, fileload.Source(body), job)
	return catalog.Import{Stream: result.Stream, IfHead: seal.IfHead, IfErasures: seal.IfErasures, Schema: seal.Schema}, err
}

// publish seals the chosen stream. It is not done if that has been aborted.
func publish(ctx context.Context, target localFeed, file File, chosen catalog.Import) (done bool, err error) {
	if chosen.Stream == 0 {
		return true, nil
	}
	message := "Load " + strings.ToValidUTF8(file.Key, "?")
	_, err = target.Seal(ctx, chosen.Stream, api.SealRequest{
		Message: message, IfHead: chosen.IfHead, IfErasures: chosen.IfErasures, Schema: chosen.Schema,
	})
	switch {
	case errors.Is(err, api.ErrHeadMoved), errors.Is(err, api.ErrStreamAborted):
		return false, nil
	case errors.Is(err, api.ErrStreamTruncated): // It was committed, and retention has dropped it since.
		return true, nil
	}
	return err == nil, err
}

// refusalIn returns the reason, if err says that the file can never be loaded as things stand.
func refusalIn(err error) *tablefile.Error {
	if refusal, ok := errors.AsType[*tablefile.Error](err); ok {
		return refusal
	}
	if problem, ok := errors.AsType[*api.Error](err); ok {
		switch problem.Code {
		case api.ErrInvalidRequest, api.ErrInvalidRecord, api.ErrFeedNotFound, api.ErrFeedNotKeyed, api.ErrTooLarge, api.ErrStreamFull:
			return &tablefile.Error{Cause: problem.Detail}
		default:
		}
	}
	return nil
}
