//go:build deploy

package deployed

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/apitest"
	"github.com/sealfeed/sealfeed/shared/client"
)

// lastRelease is the commit that wrote format version 2.
const lastRelease = "c6372574e266b39fe859cbc8366c3e037100468f"

func TestDeployments(t *testing.T) {
	today := build(t, "../..")
	t.Run("new", func(t *testing.T) {
		s := deploy(t, "new", today, "EnableIngestQueue=true", "AllowPushTo=127.0.0.1/32")
		t.Run("tour", s.testTour)
		t.Run("long-poll", s.testLongPoll)
		t.Run("webhook", s.testWebhook)
		t.Run("inbox", s.testInbox)
		t.Run("queue", s.testQueue)
		t.Run("maintenance", s.testMaintenance)
		t.Run("iceberg", s.testIceberg)
		t.Run("backup-and-erasure", s.testBackupAndErasure)
	})
	t.Run("update", func(t *testing.T) { testUpdate(t, today) })
	t.Run("permission", func(t *testing.T) { testARoleLacksAPermission(t, today) })
}

func (s *stack) testTour(t *testing.T) {
	tour := regexp.MustCompile("(?s)## A tour.*?```sh\n(.*?)```").FindSubmatch(must(os.ReadFile("../../README.md"))(t))
	if printed := s.sh(t, string(tour[1])); !strings.Contains(printed, `"change":"deleted","key":"plum"`) {
		t.Errorf("the tour printed\n%s", printed)
	}
	s.expect(t, "sealfeed table prices --format csv", s.sh(t, "cat monday.csv"))
	s.expect(t, "head -c 4 monday.parquet", "PAR1")
}

func (s *stack) newFeed(t *testing.T, name string) *client.Feed {
	feed := s.client.Feed(name)
	must(feed.Create(t.Context(), api.SettingsPatch{}))(t)
	return feed
}

// The append is not sealed by its request, so the commit is the sealer's.
func (s *stack) testLongPoll(t *testing.T) {
	feed := s.newFeed(t, "polled")
	s.sh(t, "sealfeed feed update polled --seal-after-ms 3000")
	must(feed.Append(t.Context(), []api.Record{{Key: "late", Value: []byte("x")}}))(t)
	eventually(t, "a poll to give the record", func() bool {
		page := must(feed.Poll(t.Context(), api.PageQuery{}, 20*time.Second))(t)
		return len(page.Records) == 1 && page.Records[0].Key == "late"
	})
}

func (s *stack) testWebhook(t *testing.T) {
	bodies := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	defer receiver.Close()
	feed := s.newFeed(t, "pushed")
	must(feed.Subscription("hook", api.Earliest).SetPush(t.Context(), api.PushRequest{PushSettings: api.PushSettings{URL: receiver.URL}}))(t)
	must(feed.Append(t.Context(), []api.Record{{Key: "for-the-hook", Value: []byte("x")}}, client.Sealed()))(t)
	eventually(t, "the webhook", func() bool { return len(bodies) > 0 })
	if body := <-bodies; !strings.Contains(body, "for-the-hook") {
		t.Errorf("the webhook got %s", body)
	}
}

func (s *stack) testInbox(t *testing.T) {
	s.sh(t, `printf 'id,n\na,1\n' > first.csv; sealfeed load vendor first.csv --key id`)
	s.upload(t, "inbox/vendor/_temporary/0/attempt.csv", "id,n\na,9\n")
	s.upload(t, "inbox/vendor/week 1+2.csv", "id,n\na,1\nb,2\n")
	s.await(t, "sealfeed table vendor --format csv", "a,1\nb,2\n")
	s.upload(t, "inbox/vendor/bad.csv", "id,n\na,n/a\nb,2\n")
	s.await(t, "sealfeed status", "reports/vendor/bad.csv")
	if head := must(s.client.Feed("vendor").Head(t.Context()))(t).Commit; head != 2 {
		t.Errorf("the feed has %d commits", head)
	}
}

func (s *stack) testQueue(t *testing.T) {
	s.newFeed(t, "queued")
	must(sqs.NewFromConfig(asUser()).SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: &s.outputs.IngestQueueURL, MessageBody: new(`{"feed": "queued", "records": [{"key": "by-queue", "value": 1}]}`),
	}))(t)
	s.await(t, "sealfeed read queued", "by-queue")
}

// Nothing asks for the trim, so it is the janitor's.
func (s *stack) testMaintenance(t *testing.T) {
	feed := s.newFeed(t, "kept")
	for range 3 {
		must(feed.Append(t.Context(), []api.Record{{Value: []byte("x")}}, client.Sealed()))(t)
	}
	s.sh(t, "sealfeed feed update kept --max-records 1")
	eventually(t, "retention", func() bool { return must(feed.Describe(t.Context()))(t).Floor == 2 })
	s.sh(t, "sealfeed maintain kept; sealfeed verify kept")
}

func (s *stack) testIceberg(t *testing.T) {
	s.sh(t, `printf 'id\na\nb\n' > lake.csv
		sealfeed load shop.lake lake.csv --key id
		sealfeed feed update shop.lake --iceberg 1h
		sealfeed iceberg refresh shop.lake`)
	// Without the stage's name in front, the emulator would answer from an Iceberg catalog of its own.
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/$default/iceberg/v1/namespaces/shop/tables/lake", nil))(t)
	request.Header.Set("Authorization", "Bearer "+rootToken)
	response := must(http.DefaultClient.Do(request))(t) //nolint:bodyclose // The linter loses track of it in must.
	defer response.Body.Close()
	var table apitest.LoadedTable
	if err := json.NewDecoder(response.Body).Decode(&table); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("the catalog answered %s: %v", response.Status, err)
	}
	if rows := must(table.Rows(1, s.download))(t); !slices.Equal(rows, []string{"a", "b"}) {
		t.Errorf("the snapshot has %q", rows)
	}
}

func (s *stack) testBackupAndErasure(t *testing.T) {
	s.sh(t, `printf 'id,name\n1,Ada\n2,Grace\n' > people.csv
		sealfeed load people people.csv --key id
		sealfeed backup s3://deployed-code/backups people
		sealfeed erase people 2 --yes`)
	s.expect(t, "sealfeed table people --at 1 --format csv", "id,name\n1,Ada\n")
	s.sh(t, "sealfeed restore s3://deployed-code/backups people --as people.again")
	s.expect(t, "sealfeed table people.again --format csv", "id,name\n1,Ada\n")
}

func testUpdate(t *testing.T, today release) {
	source := t.TempDir()
	output(t, exec.Command("sh", "-ec", `git -C ../.. archive "$0" | tar -x -C "$1"`, lastRelease, source))
	old := deploy(t, "old", build(t, source))
	old.sh(t, `printf 'sku,price\napple,1.20\npear,0.90\n' > 1.csv; printf 'sku,price\napple,1.35\npear,0.90\nfig,3.00\n' > 2.csv
		sealfeed load prices 1.csv --key sku
		sealfeed load prices 2.csv
		sealfeed fork prices draft --at 1
		sealfeed feed create events
		sealfeed append events --record '{"key": "a", "value": 1}' --record '{"key": "gone", "value": 2}'
		sealfeed erase events gone --yes`)
	const reads = "sealfeed read prices; sealfeed read events; sealfeed table draft --format csv; sealfeed diff prices --values"
	before, cursor := old.sh(t, reads), must(old.client.Feed("prices").Page(t.Context(), api.PageQuery{Limit: 2}))(t).End

	s := deploy(t, "old", today)
	s.expect(t, reads, before)
	if rest := must(s.client.Feed("prices").Page(t.Context(), api.PageQuery{From: cursor}))(t).Records; len(rest) != 2 {
		t.Errorf("the old cursor gives %+v", rest)
	}
	s.upload(t, "inbox/prices/3.csv", "sku,price\napple,1.50\npear,0.90\nfig,3.00\n")
	s.await(t, "sealfeed table prices --format csv", "apple,1.50")
	s.sh(t, "sealfeed verify prices")
}

// If this passed without the permission, the other tests would say nothing of the policies.
func testARoleLacksAPermission(t *testing.T, today release) {
	s := deploy(t, "lacking", today, "--revoke", "ReadRole", "dynamodb:GetItem")
	s.newFeed(t, "f")
	once := must(client.New(s.url, client.WithToken(rootToken), client.WithRetries(0)))(t)
	defer once.Close()
	_, err := once.Feed("f").Head(t.Context())
	if problem, ok := errors.AsType[*api.Error](err); !ok || problem.Status < http.StatusInternalServerError {
		t.Errorf("a read gave %v", err)
	}
}
