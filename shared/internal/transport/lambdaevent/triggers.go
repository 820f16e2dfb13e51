package lambdaevent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/telemetry"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// Triggers says what a function does for each kind of event. A kind left nil is refused.
type Triggers struct {
	// Message handles one message of an SQS batch, side by side with the others. After an error
	// SQS delivers that message again, and only that one.
	Message func(context.Context, Message) error
	// Messages, in place of Message, handles a whole batch. It returns each message's error.
	Messages func(context.Context, []Message) []error
	// Job handles a message that came as an invocation of its own.
	Job func(ctx context.Context, body string) error
	// Schedule handles a tick of an EventBridge schedule.
	Schedule func(context.Context) error
	// Object handles a new S3 object. After an error the event comes again.
	Object func(context.Context, Object) error
	// Log is told of failed messages, whose errors are in no answer.
	Log *slog.Logger
}

// Message is one delivery of an SQS message.
type Message struct {
	ID       string // the same in every delivery
	Body     string
	Receipt  string // names this delivery
	Delivery int    // from 1
}

// Object is an S3 object as it was created.
type Object struct {
	Bucket, Key string
	Version     string // empty in a bucket without versioning
	ETag        string
	Sequencer   string // differs between two uploads to one key
	Size        int64
	Time        time.Time
}

// Invoke tells the kind of event by its shape, and handles it. It makes Triggers a lambda.Handler.
func (t Triggers) Invoke(ctx context.Context, event []byte) ([]byte, error) {
	ctx, cancel := withMargin(ctx)
	defer cancel()
	if invocation, ok := lambdacontext.FromContext(ctx); ok {
		ctx = telemetry.WithID(ctx, invocation.AwsRequestID)
	}

	var shape struct {
		storage.JobEvent
		DetailType string `json:"detail-type"`
		Records    []struct {
			EventSource string `json:"eventSource"`
		}
	}
	if err := json.Unmarshal(event, &shape); err != nil {
		return nil, fmt.Errorf("reading the event: %w", err)
	}
	kind := shape.DetailType
	if len(shape.Records) > 0 {
		kind = shape.Records[0].EventSource
	}
	switch {
	case shape.Job != "" && t.Job != nil:
		return []byte("null"), t.Job(ctx, shape.Job)
	case kind == "aws:sqs" && (t.Message != nil || t.Messages != nil):
		return t.messages(ctx, event)
	case kind == "aws:s3" && t.Object != nil:
		return []byte("null"), EachObject(ctx, event, t.Object)
	case kind == "Scheduled Event" && t.Schedule != nil:
		return []byte("null"), t.Schedule(ctx)
	}
	return nil, fmt.Errorf("this function takes no event of the kind %.40q", kind)
}

func (t Triggers) messages(ctx context.Context, payload []byte) ([]byte, error) {
	var event events.SQSEvent
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, fmt.Errorf("reading the SQS event: %w", err)
	}
	batch := make([]Message, len(event.Records))
	for i, record := range event.Records {
		delivery, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"])
		batch[i] = Message{ID: record.MessageId, Body: record.Body, Receipt: record.ReceiptHandle, Delivery: max(delivery, 1)}
	}
	handle := t.Messages
	if handle == nil {
		handle = t.sideBySide
	}
	errs := handle(ctx, batch)

	answer := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for i, err := range errs {
		if err != nil {
			id := event.Records[i].MessageId
			t.Log.ErrorContext(ctx, "message failed", "message_id", id, "error", err)
			answer.BatchItemFailures = append(answer.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
		}
	}
	return json.Marshal(answer)
}

func (t Triggers) sideBySide(ctx context.Context, batch []Message) []error {
	errs := make([]error, len(batch))
	var handlers sync.WaitGroup
	for i, m := range batch {
		// A crash would send the whole batch to the dead-letter queue for one message's fault.
		handlers.Go(func() { errs[i] = workgroup.Call(func() error { return t.Message(ctx, m) }) })
	}
	handlers.Wait()
	return errs
}

// IsFromS3 reports whether a message is an event of S3, or the test that S3 sends when it is told of a queue.
func (m Message) IsFromS3() bool {
	var shape struct {
		Event   string
		Records []json.RawMessage
	}
	return json.Unmarshal([]byte(m.Body), &shape) == nil && (len(shape.Records) > 0 || shape.Event == "s3:TestEvent")
}

// EachObject handles the objects of an S3 event.
func EachObject(ctx context.Context, payload []byte, handle func(context.Context, Object) error) error {
	var event events.S3Event
	if err := json.Unmarshal(payload, &event); err != nil {
		return fmt.Errorf("reading the S3 event: %w", err)
	}
	var errs []error
	for _, record := range event.Records {
		object := record.S3.Object
		errs = append(errs, handle(ctx, Object{
			Bucket: record.S3.Bucket.Name, Key: object.URLDecodedKey,
			Version: object.VersionID, ETag: object.ETag, Sequencer: object.Sequencer, Size: object.Size, Time: record.EventTime,
		}))
	}
	return errors.Join(errs...)
}
