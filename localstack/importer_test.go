//go:build aws

package localstack_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// receive takes the messages that a queue has now. They stay hidden for the rest of the test.
func (s *site) receive(t *testing.T, queue string) []types.Message {
	t.Helper()
	return must(s.sqs.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: &queue, MaxNumberOfMessages: 10, VisibilityTimeout: 3600, MessageAttributeNames: []string{"All"},
	}))(t).Messages
}

// enqueue sends a message to the ingest queue.
func (s *site) enqueue(t *testing.T, body string) (id string) {
	queue := s.Stack.Function("importer").Env["SEALFEED_INGEST_QUEUE"]
	return *must(s.sqs.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: &queue, MessageBody: &body}))(t).MessageId
}

func (s *site) testIngestQueue(t *testing.T) {
	env := s.Stack.Function("importer").Env
	feed := newFeed(t, s.client, "queued")
	message := func(feed, key string) string {
		return fmt.Sprintf(`{"feed": %q, "records": [{"key": %q, "value": %q}]}`, feed, key, payload)
	}

	// The first try to store a batch fails, so that one good message has to come twice.
	var failed atomic.Bool
	defer s.Intercept(func(call rig.Call, send func() []byte) {
		if call.Function != "importer" || !call.Is("dynamodb:PutItem") || !bytes.Contains(call.Body, []byte(`"wal/`)) || failed.Swap(true) {
			send()
		}
	})()
	bad := map[string]string{
		payload:                 "invalid_request",
		message("missing", "k"): "feed_not_found",
		`{"feed": "queued", "records": [{"key": "no value"}]}`: "invalid_record",
	}
	large := fmt.Sprintf(`{"feed": "queued", "records": [{"key": "a", "value": %q}]}`, largeValue()) // It needs an object.
	first := s.enqueue(t, large)
	for body := range bad {
		s.enqueue(t, body)
	}
	second := s.enqueue(t, message("queued", "b"))

	dead := map[string]string{}
	eventually(t, "the dead letters", func() bool {
		for _, m := range s.receive(t, env["SEALFEED_INGEST_DEAD_QUEUE"]) {
			dead[*m.Body], _, _ = strings.Cut(aws.ToString(m.MessageAttributes["error"].StringValue), ":")
		}
		return len(dead) >= len(bad)
	})
	if diff := cmp.Diff(bad, dead); diff != "" {
		t.Error("dead letters:", diff)
	}
	eventually(t, "the good messages", func() bool { return len(keysOf(t, feed, api.PageQuery{})) >= 2 })

	// SQS delivers each again, after its seal, to two functions at once.
	s.deliverTwice(t, "importer", first, large)
	s.deliverTwice(t, "importer", second, message("queued", "b"))
	must(feed.Append(t.Context(), records("last"), client.Sealed()))(t)
	if got := slices.Sorted(slices.Values(keysOf(t, feed, api.PageQuery{}))); !slices.Equal(got, []string{"a", "b", "last"}) {
		t.Errorf("the feed holds %q", got)
	}
}

// deliverTwice gives a function one message twice, side by side.
func (s *site) deliverTwice(t *testing.T, function, id, body string) {
	event := must(json.Marshal(events.SQSEvent{Records: []events.SQSMessage{{EventSource: "aws:sqs", MessageId: id, Body: body}}}))(t)
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			if answer, err := s.Invoke(t.Context(), function, event); err != nil || string(answer) != `{"batchItemFailures":[]}` {
				t.Errorf("the %s answered %s, %v", function, answer, err)
			}
		})
	}
	both.Wait()
}

var uploads atomic.Int64

// upload puts a file in the bucket, and returns the event that S3 would send. `make test-deploy` has the bucket send it.
func (s *site) upload(t *testing.T, key, content string) []byte {
	t.Helper()
	put := must(s.s3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: strings.NewReader(content)}))(t)
	return must(json.Marshal(events.S3Event{Records: []events.S3EventRecord{{
		EventSource: "aws:s3", EventName: "ObjectCreated:Put", EventTime: time.Now(),
		S3: events.S3Entity{Bucket: events.S3Bucket{Name: s.bucket}, Object: events.S3Object{
			Key: strings.ReplaceAll(url.QueryEscape(key), "%2F", "/"), Size: int64(len(content)),
			ETag: strings.Trim(*put.ETag, `"`), VersionID: aws.ToString(put.VersionId), Sequencer: fmt.Sprintf("%016X", uploads.Add(1)),
		}},
	}}}))(t)
}

func (s *site) testInbox(t *testing.T) {
	const key = "inbox/vendor/week 1+2 é.csv"
	feed := s.client.Feed("vendor")
	must(feed.Create(t.Context(), api.SettingsPatch{Import: &api.Import{Key: "id", Snapshot: true}}))(t)
	load := func(event []byte, head api.CommitNum, keys ...string) {
		t.Helper()
		s.deliverTwice(t, "janitor", "1", string(event))
		awaitHead(t, feed, head)
		must(s.Invoke(t.Context(), "janitor", event))(t) // and once more, after the commit
		got := keysOf(t, feed, api.PageQuery{})
		if now := must(feed.Head(t.Context()))(t).Commit; now != head || !slices.Equal(got, keys) {
			t.Fatalf("at commit %d the feed holds %q; want %q at %d", now, got, keys, head)
		}
	}

	// The second file replaces the first before that has been read.
	first := s.upload(t, key, "id,note\na,"+payload+"\nb,1\nc,1\n")
	second := s.upload(t, key, "id,note\na,"+payload+"\nb,2\nc,1\n")
	load(first, 1, "a", "b", "c")
	load(second, 2, "a", "b", "c", "b")

	s.deliverTwice(t, "janitor", "2", `{"Service": "Amazon S3", "Event": "s3:TestEvent"}`)

	// A file that fails for a passing reason comes again long before the queue would bring it.
	await := s.watch(t, "janitor GetObjectVersion /unread.csv")
	must(s.sqs.SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl:    new(s.Stack.Function("janitor").Env["SEALFEED_UPKEEP_QUEUE"]),
		MessageBody: new(string(s.upload(t, "inbox/sample/unread.csv", ""))),
	}))(t)
	await("janitor", "sqs:ChangeMessageVisibility")

	load(s.upload(t, "inbox/vendor/ragged.csv", "id,note\na,1\nb,2,3\n"), 2, "a", "b", "c", "b")
	reports := must(s.s3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: new("reports/vendor/")}))(t).Contents
	if len(reports) != 1 {
		t.Fatalf("a refused file left %d reports", len(reports))
	}
	report := must(s.s3.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &s.bucket, Key: reports[0].Key}))(t)
	defer report.Body.Close()
	if text := string(must(io.ReadAll(report.Body))(t)); !strings.Contains(text, `"line": 3`) {
		t.Errorf("the report does not name the line: %s", text)
	}
	if got := must(feed.Describe(t.Context()))(t).LastError; !strings.Contains(got, *reports[0].Key) {
		t.Errorf("the feed's last_error does not name the report: %q", got)
	}
}
