package inbox

import (
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fileload"
	"github.com/sealfeed/sealfeed/shared/internal/engine/load"
	"github.com/sealfeed/sealfeed/shared/internal/engine/upload"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/tablefile"
)

// File is one upload to the inbox.
type File struct {
	Key string // of the object: inbox/<feed>/…
	ID  string // the same at each delivery of the upload's event, and different for a new upload
	// Time is when it was uploaded.
	Time time.Time
	// Open reads that very upload, or returns [storage.ErrNotFound] if it is gone.
	Open func(context.Context) (io.ReadCloser, error)
}

func (f File) upload() string { return f.Key + "\n" + f.ID }

// File loads an upload as one commit. It returns nil once the file is loaded or, if it is refused,
// reported. After any error the event should be delivered again.
func (im *Importer) File(ctx context.Context, file File) error {
	rest, inInbox := strings.CutPrefix(file.Key, "inbox/")
	if isToolsOwn(rest) {
		return nil
	}
	name, _, inFolder := strings.Cut(rest, "/")
	if !inInbox || !inFolder {
		return im.report(ctx, file, "", nil, &tablefile.Error{Cause: "the file is in no feed's folder: put it in inbox/<feed>/"})
	}
	feed, err := im.engine.Catalog.Feed(ctx, name)
	if err == nil {
		err = im.load(ctx, feed, file)
	}
	if errors.Is(err, upload.ErrSuperseded) { // Nothing is wrong with the feed.
		return im.report(ctx, file, name, nil, &tablefile.Error{Cause: "superseded: a snapshot that was uploaded later has already been loaded"})
	}
	if refusal := refusalIn(err); refusal != nil {
		return im.report(ctx, file, name, feed, refusal)
	}
	return err
}

// isToolsOwn reports whether an object is no data, but a part of how a tool writes: a folder's marker, or what Hadoop and Spark
// hide. They write each attempt under _temporary, and then copy the one that worked.
func isToolsOwn(key string) bool {
	for part := range strings.SplitSeq(key, "/") {
		if strings.HasPrefix(part, "_") || strings.HasPrefix(part, ".") ||
			strings.HasSuffix(part, "._COPYING_") || strings.HasSuffix(part, "_$folder$") {
			return true
		}
	}
	return strings.HasSuffix(key, "/")
}

// partOfJob matches the names that Hadoop and Spark give to each task's share of an output.
var partOfJob = regexp.MustCompile(`^part-([mr]-)?\d{5}`)

func (im *Importer) load(ctx context.Context, feed *catalog.Feed, file File) error {
	ctx = catalog.WithCaller(ctx, catalog.Caller{Name: "inbox"})
	settings := feed.Settings.Import
	job := upload.Upload{
		Name:  file.upload(),
		Stage: func(target load.RuleKeeper) (catalog.Import, error) { return stage(ctx, target, settings, file) },
	}
	if settings.Snapshot {
		if partOfJob.MatchString(path.Base(file.Key)) {
			return &tablefile.Error{Cause: "the file is named like one part of a job's output, and as a snapshot it would delete the rows " +
				"of the other parts: write the whole table as one file, and give it another name"}
		}
		job.Rank = &catalog.Rank{Uploaded: max(record.MicrosOf(file.Time), 0)}
		if settings.AsOfName {
			job.Rank.Date, _ = load.DateInName(file.Key) // The load refuses a name that has none.
		}
	}
	_, _, err := im.engine.Uploads.Once(ctx, feed.Identity, job)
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
