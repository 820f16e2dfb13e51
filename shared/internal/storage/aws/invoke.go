package aws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// invokeDispatcher carries a message of [storage.PushJobs] as an asynchronous invocation, which has no delay.
// An SQS queue with a trigger would cost an idle stack a quarter of a dollar a month.
func (q *Queue) invokeDispatcher(ctx context.Context, body string) error {
	if q.queues.Dispatcher == "" {
		return errors.New("no dispatcher function is configured")
	}
	event, _ := json.Marshal(storage.JobEvent{Job: body}) // A string always encodes.
	_, err := q.lambda.Invoke(ctx, &lambda.InvokeInput{
		FunctionName: &q.queues.Dispatcher, InvocationType: types.InvocationTypeEvent, Payload: event,
	})
	return failure(err, "invoke function %s", q.queues.Dispatcher)
}

// Function returns a Go function that invokes a Lambda function with an event, and waits for its answer.
func Function(cfg aws.Config, name string) func(ctx context.Context, event []byte) ([]byte, error) {
	const longest = 30 * time.Second // that a function which serves routes may run
	client := lambda.NewFromConfig(tune(cfg, longest, longest))
	return func(ctx context.Context, event []byte) ([]byte, error) {
		out, err := client.Invoke(ctx, &lambda.InvokeInput{FunctionName: &name, Payload: event})
		if err != nil {
			return nil, failure(err, "invoke function %s", name)
		}
		if out.FunctionError != nil {
			return nil, fmt.Errorf("function %s failed: %.300s", name, out.Payload)
		}
		return out.Payload, nil
	}
}
