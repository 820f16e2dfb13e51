// Package trigger does locally what AWS does for a deployed function: it polls the function's
// queues and fires its schedule.
package trigger

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
)

// Tick is the event of a schedule.
const Tick = `{"version":"0","source":"aws.events","detail-type":"Scheduled Event","resources":[],"detail":{}}`

// batchesAtOnce is how many invocations one queue can have under way.
const batchesAtOnce = 4

// Run invokes handler by f's queues and schedule until ctx ends. It returns once no invocation is
// under way.
func Run(ctx context.Context, d template.Deployment, f *template.Function, handler lambda.Handler, log *slog.Logger) error {
	if f.Schedule != "" && f.Schedule != "rate(1 minute)" {
		return fmt.Errorf("%s: the schedule %q is not supported here", f.ID, f.Schedule)
	}
	t := &triggers{
		deployment: d, sqs: sqs.NewFromConfig(template.Emulator(d.Endpoint)), handler: handler,
		timeout: time.Duration(f.TimeoutSeconds) * time.Second, log: log.With("function", f.Name),
	}
	for _, queue := range f.Queues {
		t.running.Go(func() { t.poll(ctx, queue) })
	}
	for f.Schedule != "" && ctx.Err() == nil {
		_, err := t.invoke(ctx, []byte(Tick))
		t.report(ctx, "schedule", err)
		pause(ctx, time.Minute)
	}
	t.running.Wait()
	return nil
}

type triggers struct {
	deployment template.Deployment
	sqs        *sqs.Client
	handler    lambda.Handler
	timeout    time.Duration
	log        *slog.Logger
	running    sync.WaitGroup
}

func (t *triggers) invoke(ctx context.Context, event []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	return t.handler.Invoke(ctx, event)
}

func (t *triggers) report(ctx context.Context, trigger string, err error) {
	if err != nil && ctx.Err() == nil {
		t.log.Error("trigger failed", "trigger", trigger, "error", err)
	}
}

func (t *triggers) poll(ctx context.Context, queue template.Queue) {
	slots := make(chan struct{}, batchesAtOnce)
	for ctx.Err() == nil {
		received, err := t.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
			QueueUrl: new(t.deployment.QueueURL(queue.ARN)), MaxNumberOfMessages: int32(min(queue.BatchSize, 10)), // SQS gives no more
			WaitTimeSeconds:             1, // moto notices that a delay is over only when a wait ends
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
		})
		if err != nil {
			t.report(ctx, queue.ARN, err)
			pause(ctx, time.Second)
		} else if len(received.Messages) > 0 {
			slots <- struct{}{}
			t.running.Go(func() {
				t.report(ctx, queue.ARN, t.deliver(ctx, queue, received.Messages))
				<-slots
			})
		}
	}
}

// deliver invokes the function with a batch, and deletes the messages that it has dealt with.
func (t *triggers) deliver(ctx context.Context, queue template.Queue, batch []types.Message) error {
	var event events.SQSEvent
	for _, m := range batch {
		event.Records = append(event.Records, events.SQSMessage{
			MessageId: *m.MessageId, ReceiptHandle: *m.ReceiptHandle, Body: *m.Body, Attributes: m.Attributes,
			EventSource: "aws:sqs", EventSourceARN: queue.ARN, AWSRegion: template.Region,
		})
	}
	payload, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if payload, err = t.invoke(ctx, payload); err != nil {
		return err
	}
	var answer events.SQSEventResponse
	if queue.PartialFailures {
		if err := json.Unmarshal(payload, &answer); err != nil {
			return err
		}
	}
	for _, m := range batch {
		if slices.Contains(answer.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: *m.MessageId}) {
			continue
		}
		_, err := t.sqs.DeleteMessage(ctx, &sqs.DeleteMessageInput{
			QueueUrl: new(t.deployment.QueueURL(queue.ARN)), ReceiptHandle: m.ReceiptHandle,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
