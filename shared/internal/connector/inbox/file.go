package inbox

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/engine/upload"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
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

func (im *Importer) load(ctx context.Context, feed *catalog.Feed, file File) error {
	ctx = catalog.WithCaller(ctx, catalog.Caller{Name: "inbox"})
	_, _, err := im.engine.Uploads.Once(ctx, feed.Identity, file.upload(), func(target load.RuleKeeper) (catalog.Import, error) {
		return stage(ctx, target, feed.Settings.Import, file)
	})
	return err
}

func stage(ctx context.Context, target load.Target, settings api.Import, file File) (catalog.Import, error) {
	body, err := file.Open(ctx)
	if errors.Is(err, storage.ErrNotFound) {
		return catalog.Import{}, &tablefile.Error{Cause: "the file was deleted or replaced before it could be read"}
	} else if err != nil {
		return catalog.Import{}, err
	}
	defer body.Close()
	job := load.JobFor(settings, file.Key)
	job.TTL, job.Message = upload.StreamTTL, "Load "+strings.ToValidUTF8(file.Key, "?")
	result, seal, err := load.Stage(ctx, target, fileload.Source(body), job)
	return catalog.Import{Stream: result.Stream, SealRequest: seal}, err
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
