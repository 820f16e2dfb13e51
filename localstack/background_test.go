//go:build aws

package localstack_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// watch records the functions' calls until the test ends, each as "function action resource body",
// and fails those that have all the words of one of broken. It returns a function that waits for a call.
func (s *site) watch(t *testing.T, broken ...string) (await func(words ...string)) {
	var mu sync.Mutex
	var calls []string
	t.Cleanup(s.Intercept(func(call rig.Call, send func() []byte) {
		text := call.Function + " " + call.Needs[0].Action + " " + call.Needs[0].Resource + " " + string(call.Body)
		if !slices.ContainsFunc(broken, func(words string) bool { return hasAll(text, strings.Fields(words)) }) {
			send()
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, text)
		}
	}))
	return func(words ...string) {
		t.Helper()
		eventually(t, "the call "+strings.Join(words, " "), func() bool {
			mu.Lock()
			defer mu.Unlock()
			return slices.ContainsFunc(calls, func(text string) bool { return hasAll(text, words) })
		})
	}
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// testCommitters has each function that can commit make a feed's eighth commit, after which there is
// most to do. The faults leave the commit to the function that takes over.
func (s *site) testCommitters(t *testing.T) {
	base := newFeed(t, s.client, "seven")
	for i := range 7 {
		must(base.Append(t.Context(), records(fmt.Sprint(i)), client.Sealed()))(t)
	}
	must(base.Fork(t.Context(), "seven-more", api.Head))(t)
	must(s.client.Feed("seven-more").Append(t.Context(), largeRecords("new"), client.Sealed()))(t)
	for i := 7; i < 31; i++ {
		must(base.Append(t.Context(), records(fmt.Sprint(i)), client.Sealed()))(t)
	}

	appendSealed := func(t *testing.T, feed *client.Feed) {
		must(feed.Append(t.Context(), largeRecords("new"), client.Sealed()))(t)
	}
	merge := func(t *testing.T, feed *client.Feed) {
		must(s.client.Merge(t.Context(), api.MergeRequest{Left: feed.Name(), Right: "seven-more"}))(t)
	}
	upload := func(t *testing.T, feed *client.Feed) {
		must(feed.Update(t.Context(), api.SettingsPatch{Import: &api.Import{Key: "id"}}))(t)
		must(s.Invoke(t.Context(), "janitor", s.upload(t, "inbox/"+feed.Name()+"/rows.csv", "id,n\nnew,"+largeValue()+"\n")))(t)
	}
	// The importer commits only a small message, which has no object, and only on a stack that announces nothing.
	enqueue := func(t *testing.T, feed *client.Feed) {
		s.Stack.Function("importer").Env["SEALFEED_EVENT_BUS"] = ""
		s.Recycle("importer")
		must(feed.Update(t.Context(), api.SettingsPatch{SealAfterMS: new(int64(0))}))(t)
		s.enqueue(t, fmt.Sprintf(`{"feed": %q, "records": [{"key": "new", "value": 1}]}`, feed.Name()))
	}
	for name, c := range map[string]struct {
		committer string
		write     func(*testing.T, *client.Feed)
		broken    []string
	}{
		"ingest":               {"ingest", appendSealed, nil},
		"sealer-after-ingest":  {"sealer", appendSealed, []string{"ingest PutObject /pack/"}},
		"admin":                {"admin", merge, nil},
		"janitor-after-admin":  {"janitor", merge, []string{"admin PutObject /wal/"}},
		"sealer-after-janitor": {"sealer", merge, []string{"admin PutObject /wal/", "janitor PutObject /pack/"}},
		"janitor":              {"janitor", upload, nil},
		"importer":             {"importer", enqueue, nil},
	} {
		t.Run(name, func(t *testing.T) {
			head := api.CommitNum(7)
			if c.committer == "importer" { // Small commits ask for maintenance less often.
				head = 31
			}
			must(base.Fork(t.Context(), name, api.AtCommit(head)))(t)
			feed := s.client.Feed(name)
			must(feed.Poll(t.Context(), api.PageQuery{From: api.Head}, 300*time.Millisecond))(t) // stays registered
			pushed := pushTo(t, feed, api.PushSettings{}, http.StatusOK)
			await := s.watch(t, c.broken...)
			c.write(t, feed)
			await(c.committer, "sqs:SendMessage", "_wake_")
			await(c.committer, "sqs:SendMessage", "-upkeep")
			if c.committer != "importer" {
				await(c.committer, "events:PutEvents")
				await(c.committer, "s3:DeleteObject", "/wal/")
			}
			await(c.committer, "lambda:InvokeFunction")
			awaitBacklog(t, pushed)
			if got := keysOf(t, feed, api.PageQuery{From: api.AtCommit(head)}); !slices.Equal(got, []string{"new"}) {
				t.Errorf("the last commit holds %q", got)
			}
		})
	}
}

// testEmptySeals leaves seals that make no commit to the functions that take over.
func (s *site) testEmptySeals(t *testing.T) {
	await := s.watch(t, "ingest ConditionCheckItem", "admin dynamodb TransactItems sealing")
	feed := newFeed(t, s.client, "empty")
	stream := must(feed.Open(t.Context(), api.OpenRequest{}))(t)
	if sealed := must(stream.Seal(t.Context(), api.SealRequest{}))(t); sealed.State != api.StreamSealed || sealed.Commit != nil {
		t.Errorf("the empty stream is %+v", sealed)
	}
	await("sealer", "ConditionCheckItem")

	must(feed.Fork(t.Context(), "empty-fork", api.Head))(t)
	for _, name := range []string{"empty", "empty-fork"} { // the same change on both sides
		must(s.client.Feed(name).Append(t.Context(), records("k"), client.Sealed()))(t)
	}
	must(s.client.Merge(t.Context(), api.MergeRequest{Left: "empty", Right: "empty-fork"}))(t)
	await("janitor", "ConditionCheckItem")
	if head := must(feed.Head(t.Context()))(t).Commit; head != 1 {
		t.Errorf("a merge that took nothing moved the head to %d", head)
	}
}

// testDeadlines shows two ways in which a stream is sealed without the message that its first append sent.
func (s *site) testDeadlines(t *testing.T) {
	await := s.watch(t, "ingest SendMessage")
	feed := s.client.Feed("deadlines")
	must(feed.Create(t.Context(), api.SettingsPatch{SealAfterMS: new(int64(30_000))}))(t)
	must(feed.Append(t.Context(), records("k")))(t)
	s.sweep(t, "sealer")
	await("sealer", "sqs:SendMessage", "-seal") // the lost message, sent again

	must(feed.Update(t.Context(), api.SettingsPatch{SealAfterMS: new(int64(0))}))(t)
	await("admin", "sqs:SendMessage", "-seal")
	awaitHead(t, feed, 1)
}

// testFilters has the filter of a range stored by one function, and used by others.
func (s *site) testFilters(t *testing.T) {
	await := s.watch(t)
	feed := newFeed(t, s.client, "filtered")
	must(feed.Append(t.Context(), records("a", "b", "a", "c"), client.Sealed()))(t)
	q := api.PageQuery{Mode: api.Latest, Limit: 1}
	first := must(feed.Poll(t.Context(), q, time.Second))(t)
	await("waiter", "s3:PutObject", "/filters/")
	q.From = first.End
	if got := keysOf(t, feed, q); first.Records[0].Key != "b" || !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("the pages hold %q and then %q", first.Records[0].Key, got)
	}
	await("read", "s3:GetObject", "/filters/")
	must(feed.Page(t.Context(), api.PageQuery{Mode: api.Changes, Limit: 1}))(t)
	await("read", "s3:PutObject", "/filters/")
	must(feed.Compact(t.Context(), api.Head))(t)
	await("admin", "s3:GetObject", "/filters/")
	check(t, feed.Delete(t.Context()))
	await("janitor", "s3:DeleteObject", "/filters/")

	// To compare a snapshot with a feed of more keys than a page holds takes a filter too.
	large := s.client.Feed("snapshots")
	must(large.Create(t.Context(), api.SettingsPatch{Import: &api.Import{Key: "id", Snapshot: true}}))(t)
	table := []byte("id,n\n")
	for i := range api.MaxPageRecords + 1 {
		table = fmt.Appendf(table, "%d,1\n", i)
	}
	for _, content := range []string{string(table), string(table) + "99999,1\n"} {
		must(s.Invoke(t.Context(), "janitor", s.upload(t, "inbox/snapshots/table.csv", content)))(t)
	}
	await("janitor", "s3:PutObject", "/filters/")
	if got := keysOf(t, large, api.PageQuery{From: api.AtCommit(1)}); !slices.Equal(got, []string{"99999"}) {
		t.Errorf("the second snapshot wrote %q", got)
	}
}

// lateClock is behind the real time by as much as it holds.
type lateClock struct{ atomic.Int64 }

func (c *lateClock) Now() time.Time { return time.Now().Add(-time.Duration(c.Load())) }

func (*lateClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// testGarbage runs the functions' code in this process as of some hours ago, and leaves what that
// makes for the real janitor's schedule to find.
func (s *site) testGarbage(t *testing.T) {
	var clock lateClock
	earlier := func(function string) *client.Client {
		config := readConfig(t, s.Environment(function))
		config.Clock = &clock
		return inProcess(t, config)
	}
	clock.Store(int64(6 * time.Hour))
	feed := newFeed(t, earlier("admin"), "garbage")
	await := s.watch(t, "janitor dynamodb:") // it must not start before the scene is set

	waiter := earlier("waiter").Feed("garbage")
	must(waiter.Poll(t.Context(), api.PageQuery{}, 300*time.Millisecond))(t)
	clock.Add(int64(-40 * time.Minute))
	must(waiter.Poll(t.Context(), api.PageQuery{}, 300*time.Millisecond))(t)
	await("waiter", "TransactItems") // it has put off its queue's deletion, and is then never heard of again

	must(earlier("ingest").Feed("garbage").Append(t.Context(), largeRecords("trimmed"), client.Sealed()))(t)
	must(feed.Trim(t.Context(), api.Head))(t)
	must(feed.Maintain(t.Context()))(t)

	queues := func() int {
		return len(must(s.sqs.ListQueues(t.Context(), &sqs.ListQueuesInput{QueueNamePrefix: new(s.Stack.Stack + "_wake_")}))(t).QueueUrls)
	}
	before := queues()
	await = s.watch(t)
	s.sweep(t, "janitor")
	await("janitor", "sqs:DeleteQueue")
	await("janitor", "s3:DeleteObject", "/pack/")
	if after := queues(); after != before-1 {
		t.Errorf("%d of %d wake-up queues are left, though one was abandoned", after, before)
	}
}
