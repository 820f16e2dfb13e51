package aws

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/rules"
)

const (
	maxReceiveMessages   = 10
	wakeRetentionSeconds = "60" // the least that SQS allows
)

// Queues says where the queues are. Using one that is left out is an error.
type Queues struct {
	SealURL, UpkeepURL string
	Dispatcher         string // the name of the function that gets the messages of storage.PushJobs
	// WakePrefix starts the name of each wake-up queue: at most 48 letters, digits, "-" and "_".
	WakePrefix string
}

// Queue is a [storage.Queue] on SQS. The address of a wake-up queue is its URL.
type Queue struct {
	client *sqs.Client
	parked *sqs.Client // for receives, whose replies are late on purpose
	lambda *lambda.Client
	queues Queues
}

// NewQueue uses those queues.
func NewQueue(cfg aws.Config, queues Queues) *Queue {
	const parkTimeout = storage.MaxReceiveWait + replyTimeout
	return &Queue{
		client: sqs.NewFromConfig(Tune(cfg)),
		parked: sqs.NewFromConfig(tune(cfg, parkTimeout, parkTimeout)),
		lambda: lambda.NewFromConfig(Tune(cfg)),
		queues: queues,
	}
}

func (q *Queue) url(address storage.Address) (*string, error) {
	url := string(address)
	switch address {
	case storage.SealJobs:
		url = q.queues.SealURL
	case storage.UpkeepJobs:
		url = q.queues.UpkeepURL
	}
	if url == "" {
		return nil, fmt.Errorf("no URL is configured for queue %q", address)
	}
	return &url, nil
}

// Send implements [storage.Queue].
func (q *Queue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	if err := rules.CheckMessage(body, delay); err != nil {
		return err
	}
	if to == storage.PushJobs {
		return q.invokeDispatcher(ctx, body)
	}
	url, err := q.url(to)
	if err != nil {
		return err
	}
	seconds := int32((max(0, delay) + time.Second - 1) / time.Second)
	_, err = q.client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: &body, DelaySeconds: seconds})
	return failure(markGone(err), "send to queue %q", to)
}

// Receive implements [storage.Queue].
func (q *Queue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	url, err := q.url(from)
	if err != nil {
		return nil, err
	}
	out, err := q.parked.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:            url,
		MaxNumberOfMessages: maxReceiveMessages,
		WaitTimeSeconds:     int32(min(max(0, wait), storage.MaxReceiveWait) / time.Second),
	}, func(o *sqs.Options) {
		o.Retryer = throttlesOnly{o.Retryer} // After a late failure, another try would wait all over again.
	})
	if err != nil {
		return nil, failure(markGone(err), "receive from queue %q", from)
	}
	var bodies []string
	received := &sqs.DeleteMessageBatchInput{QueueUrl: url}
	for i, message := range out.Messages {
		bodies = append(bodies, aws.ToString(message.Body))
		received.Entries = append(received.Entries, types.DeleteMessageBatchRequestEntry{
			Id: new(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle,
		})
	}
	if len(bodies) > 0 {
		_, _ = q.client.DeleteMessageBatch(ctx, received) // At worst they come again, as any message may.
	}
	return bodies, nil
}

// Create implements [storage.Queue].
func (q *Queue) Create(ctx context.Context, name string) (storage.Address, error) {
	name, err := q.wakeName(name)
	if err != nil {
		return "", err
	}
	out, err := q.client.CreateQueue(ctx, &sqs.CreateQueueInput{
		QueueName:  &name,
		Attributes: map[string]string{string(types.QueueAttributeNameMessageRetentionPeriod): wakeRetentionSeconds},
	})
	if err != nil {
		return "", failure(err, "create queue %s", name)
	}
	return storage.Address(aws.ToString(out.QueueUrl)), nil
}

// Delete implements [storage.Queue]. SQS then refuses the name for a minute.
func (q *Queue) Delete(ctx context.Context, name string) error {
	name, err := q.wakeName(name)
	if err != nil {
		return err
	}
	found, err := q.client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if err == nil {
		_, err = q.client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: found.QueueUrl})
	}
	if err != nil && !isGone(err) {
		return failure(err, "delete queue %s", name)
	}
	return nil
}

func (q *Queue) wakeName(name string) (string, error) {
	if q.queues.WakePrefix == "" {
		return "", errors.New("no prefix is configured for the names of wake-up queues")
	}
	return q.queues.WakePrefix + name, rules.CheckQueueName(name)
}

// isGone knows the codes of both of SQS's protocols.
func isGone(err error) bool {
	code := errorCode(err)
	return code == "QueueDoesNotExist" || code == "AWS.SimpleQueueService.NonExistentQueue"
}

func markGone(err error) error {
	if isGone(err) {
		return storage.ErrNotFound
	}
	return err
}
