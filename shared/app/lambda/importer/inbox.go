package importer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sealfeed/sealfeed/shared/app"
	lambdaapp "github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/internal/connector/inbox"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

// firstFileRetrySeconds makes the upkeep queue's five deliveries span a quarter of an hour.
const firstFileRetrySeconds = 60

// JobsAndInbox serves the janitor. The inbox's events share its queue, whose trigger bounds how many files are loaded at once.
// S3 would invoke a function for all of them, and a queue of their own would take an idle stack past $1 a month.
func JobsAndInbox(s *lambdaapp.Stack, f app.Function) lambda.Handler {
	in, triggers := newImports(s), s.JobTriggers(f)
	job := triggers.Message
	triggers.Object = in.file
	triggers.Message = func(ctx context.Context, m lambdaevent.Message) error {
		if !m.IsFromS3() {
			return job(ctx, m)
		}
		if err := lambdaevent.EachObject(ctx, []byte(m.Body), in.file); err != nil {
			return errors.Join(err, in.bringBack(ctx, in.Config.Resources.Queues.UpkeepURL, m, firstFileRetrySeconds))
		}
		return nil
	}
	return triggers
}

func (in imports) file(ctx context.Context, o lambdaevent.Object) error {
	if o.Bucket != in.Config.Resources.Bucket {
		return fmt.Errorf("the event is of the bucket %q, not of this stack's", o.Bucket)
	}
	open := func(ctx context.Context) (io.ReadCloser, error) {
		body, err := in.Blobs.Open(ctx, aws.Source{Key: o.Key, Version: o.Version, ETag: o.ETag})
		if errors.Is(err, aws.ErrChanged) {
			err = fmt.Errorf("%w: %w", storage.ErrNotFound, err) // what replaced it has an event of its own
		}
		return body, err
	}
	return in.App.Observer.Run(ctx, "import file", func(ctx context.Context) error {
		return in.importer.File(ctx, inbox.File{Key: o.Key, ID: o.Sequencer + "/" + o.ETag, Time: o.Time, Open: open})
	})
}
