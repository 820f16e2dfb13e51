// Package importer has the handlers of the ingest queue and the S3 inbox. Only the functions that use it link the readers of files.
package importer

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/sealfeed/sealfeed/shared/internal/storage/aws"
	"github.com/sealfeed/sealfeed/shared/internal/transport/lambdaevent"
)

const (
	// messageTimeout leaves time to report on a batch of messages that hangs.
	messageTimeout = time.Minute
	// firstRetrySeconds makes the ingest queue's ten deliveries span about 85 minutes.
	firstRetrySeconds = 10
	maxMessageBytes   = 1 << 20 // SQS's limit, attributes included
	maxReasonBytes    = 1000
)

// Handler serves the ingest queue.
func Handler(s *lambdaapp.Stack, _ app.Function) lambda.Handler {
	return lambdaevent.Triggers{Log: s.Config.App.Log, Messages: newImports(s).messages}
}

func newImports(s *lambdaapp.Stack) imports {
	return imports{Stack: s, importer: inbox.New(s.App.Engine), sqs: sqs.NewFromConfig(aws.Tune(s.Config.AWS))}
}

type imports struct {
	*lambdaapp.Stack
	importer *inbox.Importer
	sqs      *sqs.Client
}

func (in imports) messages(ctx context.Context, batch []lambdaevent.Message) []error {
	messages := make([]inbox.Message, len(batch))
	for i, m := range batch {
		messages[i] = inbox.Message{ID: m.ID, Body: m.Body}
	}
	var errs []error
	_ = in.App.Observer.Run(ctx, "import messages", func(ctx context.Context) error {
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

// failed sets a refused message aside at once, and brings any other back soon.
func (in imports) failed(ctx context.Context, m lambdaevent.Message, err error) error {
	err = in.App.Observer.Run(ctx, "import message", func(ctx context.Context) error {
		if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusInternalServerError &&
			problem.Code != api.ErrThrottled {
			return in.setAside(ctx, m, problem)
		}
		return err
	})
	if err == nil {
		return nil
	}
	return errors.Join(err, in.bringBack(ctx, in.Config.IngestQueue, m, firstRetrySeconds))
}

// bringBack has a message delivered again sooner than its queue would. The pause doubles with each delivery.
func (in imports) bringBack(ctx context.Context, queue string, m lambdaevent.Message, firstSeconds int32) error {
	_, err := in.sqs.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &queue, ReceiptHandle: &m.Receipt, VisibilityTimeout: firstSeconds << min(m.Delivery-1, 8),
	})
	return err
}

// setAside copies a message to the dead-letter queue, with the reason beside it if there is room.
func (in imports) setAside(ctx context.Context, m lambdaevent.Message, problem *api.Error) error {
	in.Config.App.Log.WarnContext(ctx, "message refused", "message_id", m.ID, "code", problem.Code)
	dead := &sqs.SendMessageInput{QueueUrl: &in.Config.IngestDeadQueue, MessageBody: &m.Body}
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
