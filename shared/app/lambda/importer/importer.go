// Package importer is the handler of the importer function, which alone links the readers of files.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	lambdaapp "github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/internal/connector/inbox"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

const (
	// messageTimeout keeps a batch of messages that hangs from being held for as long as a file may take.
	messageTimeout = time.Minute
	// firstRetrySeconds is doubled for each delivery: the queue's ten then span about 85 minutes.
	firstRetrySeconds = 10
	maxMessageBytes   = 1 << 20 // SQS's limit, attributes included
	maxReasonBytes    = 1000
)

// Handler serves the S3 inbox and the ingest queue.
func Handler(s *lambdaapp.Stack, _ app.Function) lambda.Handler {
	in := imports{
		config: s.Config(), app: s.App(), blobs: s.Blobs(),
		importer: inbox.New(s.App().Engine), sqs: sqs.NewFromConfig(aws.Tune(s.Config().AWS)),
	}
	return lambdaevent.Triggers{Log: in.config.App.Log, Messages: in.messages, Object: in.file}
}

type imports struct {
	config   lambdaapp.Config
	app      *app.App
	blobs    *aws.Blobs
	importer *inbox.Importer
	sqs      *sqs.Client
}

func (in imports) file(ctx context.Context, o lambdaevent.Object) error {
	if o.Bucket != in.config.Resources.Bucket {
		return fmt.Errorf("the event is of the bucket %q, not of this stack's", o.Bucket)
	}
	open := func(ctx context.Context) (io.ReadCloser, error) {
		body, err := in.blobs.Open(ctx, aws.Source{Key: o.Key, Version: o.Version, ETag: o.ETag})
		if errors.Is(err, aws.ErrChanged) {
			err = fmt.Errorf("%w: %w", storage.ErrNotFound, err) // what replaced it has an event of its own
		}
		return body, err
	}
	return in.app.Observe(ctx, "import file", func(ctx context.Context) error {
		return in.importer.File(ctx, inbox.File{Key: o.Key, ID: o.Sequencer + "/" + o.ETag, Open: open})
	})
}

func (in imports) messages(ctx context.Context, batch []lambdaevent.Message) []error {
	messages := make([]inbox.Message, len(batch))
	for i, m := range batch {
		messages[i] = inbox.Message{ID: m.ID, Body: m.Body}
	}
	var errs []error
	_ = in.app.Observe(ctx, "import messages", func(ctx context.Context) error {
		appending, cancel := context.WithTimeout(ctx, messageTimeout)
		defer cancel()
		errs = in.importer.Messages(appending, messages)
		return nil // Each failure is reported below.
	})
	for i, err := range errs {
		if err != nil {
			errs[i] = in.failed(ctx, batch[i], err)
		}
	}
	return errs
}

// failed does not leave a failure to the queue, whose visibility timeout is 90 minutes because the
// same function loads files. It sets a refused message aside at once, and brings any other back soon.
func (in imports) failed(ctx context.Context, m lambdaevent.Message, err error) error {
	err = in.app.Observe(ctx, "import message", func(ctx context.Context) error {
		if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusInternalServerError &&
			problem.Code != api.ErrThrottled {
			return in.setAside(ctx, m, problem)
		}
		return err
	})
	if err == nil {
		return nil
	}
	_, hastening := in.sqs.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &in.config.IngestQueue, ReceiptHandle: &m.Receipt, VisibilityTimeout: firstRetrySeconds << min(m.Delivery-1, 8),
	})
	return errors.Join(err, hastening)
}

// setAside copies a message to the dead-letter queue, with the reason beside it if there is room.
func (in imports) setAside(ctx context.Context, m lambdaevent.Message, problem *api.Error) error {
	in.config.App.Log.WarnContext(ctx, "message refused", "message_id", m.ID, "code", problem.Code)
	dead := &sqs.SendMessageInput{QueueUrl: &in.config.IngestDeadQueue, MessageBody: &m.Body}
	if len(m.Body) < maxMessageBytes-2*maxReasonBytes {
		reason := problem.Error()
		reason = strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
		dead.MessageAttributes = map[string]types.MessageAttributeValue{"error": {DataType: new("String"), StringValue: &reason}}
	}
	if _, err := in.sqs.SendMessage(ctx, dead); err != nil {
		return fmt.Errorf("moving a refused message to the dead-letter queue: %w", err)
	}
	return nil
}
