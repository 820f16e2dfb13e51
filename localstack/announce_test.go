//go:build aws

package localstack_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// commitsOfOrders is the rule's pattern in docs/guides/deploy.md.
const commitsOfOrders = `{"source": ["sealfeed"], "detail-type": ["Commit"], "detail": {"feed": ["orders"]}}`

// subscribe sends the events that match a pattern to a new queue, and returns its URL.
func (s *site) subscribe(t *testing.T, pattern string) string {
	name := s.Stack.Stack + "-subscriber"
	queue := must(s.sqs.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: &name}))(t)
	bus := eventbridge.NewFromConfig(template.Emulator(s.Stack.Endpoint))
	must(bus.PutRule(t.Context(), &eventbridge.PutRuleInput{Name: &name, EventPattern: &pattern}))(t)
	target := types.Target{Id: new("queue"), Arn: new(s.Stack.ARN("sqs", name))}
	must(bus.PutTargets(t.Context(), &eventbridge.PutTargetsInput{Rule: &name, Targets: []types.Target{target}}))(t)
	return *queue.QueueUrl
}

func (s *site) testAnnouncements(t *testing.T) {
	if !bytes.Contains(must(os.ReadFile("../docs/guides/deploy.md"))(t), []byte(commitsOfOrders)) {
		t.Error("docs/guides/deploy.md does not show the pattern that is tested here")
	}
	queue := s.subscribe(t, commitsOfOrders)
	feed := newFeed(t, s.client, "orders")

	// expect waits for a commit's event, and reads the commit's records by it.
	heard := map[api.CommitNum]api.CommitEvent{}
	expect := func(commit api.CommitNum, first api.Offset, keys ...string) {
		t.Helper()
		eventually(t, "the event of a commit", func() bool {
			s.sweep(t, "sealer")
			for _, message := range s.receive(t, queue) {
				var event struct{ Detail api.CommitEvent }
				check(t, json.Unmarshal([]byte(*message.Body), &event))
				heard[event.Detail.Commit] = event.Detail
			}
			return heard[commit].Commit == commit
		})
		event := heard[commit]
		got := keysOf(t, feed, api.PageQuery{From: event.Cursor, To: api.AtCommit(commit)})
		if event.Feed != "orders" || event.FirstOffset != first || event.Count != int64(len(keys)) || !slices.Equal(got, keys) {
			t.Errorf("the event %+v leads to %q, want %q from offset %d", event, got, keys, first)
		}
	}

	must(feed.Append(t.Context(), records("inline", "too"), client.Sealed()))(t)
	expect(1, 0, "inline", "too")
	must(feed.Append(t.Context(), records("queued")))(t)
	expect(2, 2, "queued")

	// The sealer dies once its transaction has landed, before it hears of that.
	var killed atomic.Bool
	stop := s.Intercept(func(call rig.Call, send func() []byte) {
		send()
		commits := bytes.Contains(call.Body, []byte("TransactItems")) && bytes.Contains(call.Body, []byte("orders"))
		if call.Function == "sealer" && commits && !killed.Load() {
			if head, err := feed.Head(t.Context()); err == nil && head.Commit == 3 && killed.CompareAndSwap(false, true) {
				call.Kill()
			}
		}
	})
	defer stop()
	must(feed.Append(t.Context(), records("orphaned")))(t)
	eventually(t, "the sealer's death", killed.Load)
	expect(3, 3, "orphaned")

	must(feed.Fork(t.Context(), "orders-fix", api.Head))(t)
	must(s.client.Feed("orders-fix").Append(t.Context(), records("merged"), client.Sealed()))(t)
	must(s.client.Merge(t.Context(), api.MergeRequest{Left: "orders", Right: "orders-fix"}))(t)
	expect(4, 4, "merged")
}
