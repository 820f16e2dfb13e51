//go:build aws

package localstack_test

import (
	"crypto/rand"
	"encoding/hex"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/localstack/internal/trigger"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/apitest"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/client"
)

const allowedOrigin = "https://app.example"

// TestStack shares one stack among its steps, so that the last two can judge all that the functions did.
func TestStack(t *testing.T) {
	stack := createStack(t)
	binaries := t.TempDir()
	run(t, "..", "go", "build", "-tags", "lambda.norpc", "-ldflags=-s -w", "-o", binaries+"/", "./functions/...", "./cmd/sealfeed")
	r := rig.Start(t, stack, binaries, setting(t, "SEALFEED_EMULATOR"))
	s := &site{
		Rig: r, client: connect(t, r.URL), bucket: stack.Functions[0].Env["SEALFEED_BUCKET"],
		sqs: sqs.NewFromConfig(template.Emulator(stack.Endpoint)),
		s3:  s3.NewFromConfig(template.Emulator(stack.Endpoint), func(o *s3.Options) { o.UsePathStyle = true }),
	}

	t.Run("start-up", s.testStartUp)
	t.Run("events", s.testEvents)
	t.Run("generated-events", s.testGeneratedEvents)
	t.Run("suite", func(t *testing.T) { apitest.Run(t, apitest.Target{URL: r.URL, Token: template.LocalToken, Slow: true}) })
	t.Run("keys", s.testKeys)
	t.Run("gateway", s.testGateway)
	t.Run("wake-ups", s.testWakeUps)
	t.Run("large-polls", s.testLargePolls)
	t.Run("announcements", s.testAnnouncements)
	t.Run("ingest-queue", s.testIngestQueue)
	t.Run("inbox", s.testInbox)
	t.Run("iceberg", s.testIceberg)
	t.Run("serve", s.testServe)
	t.Run("move", s.testMove)
	t.Run("recover", s.testRecover)
	t.Run("kills", s.testKills)
	t.Run("committers", s.testCommitters)
	t.Run("dispatcher", s.testDispatcher)
	t.Run("empty-seals", s.testEmptySeals)
	t.Run("deadlines", s.testDeadlines)
	t.Run("filters", s.testFilters)
	t.Run("garbage", s.testGarbage)
	t.Run("logs", s.testLogs)
	t.Run("policies", func(t *testing.T) {
		for _, grant := range r.Audit.Unused() {
			t.Error("granted but never used:", grant)
		}
	})
	for _, call := range r.Audit.Denied() {
		t.Error("denied:", call)
	}
	if t.Failed() {
		s.showErrors(t)
	}
}

// site is a running stack, and clients of it.
type site struct {
	*rig.Rig
	client *client.Client
	sqs    *sqs.Client
	s3     *s3.Client
	bucket string
}

func setting(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: run these tests with `make test-aws`", name)
	}
	return value
}

func run(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// createStack makes the storage of a new stack, with LocalStack's init hook.
func createStack(t *testing.T) *template.Stack {
	name := "test-" + strings.ToLower(rand.Text()[:8])
	runHook(t, name)
	deployment := must(template.Local(t.Context(), setting(t, "AWS_ENDPOINT_URL"), name))(t)
	deployment.Values["AllowedOrigins"] = allowedOrigin
	deployment.Values["GlueDatabase"] = createGlueDatabase(t, name)
	return must(template.Load("../template.yaml", deployment))(t)
}

func runHook(t *testing.T, stack string) {
	setting(t, "AWS_ENDPOINT_URL")
	path := must(filepath.Abs("../template.yaml"))(t)
	run(t, ".", "env", "SEALFEED_STACK="+stack, "SEALFEED_TEMPLATE="+path, "init/ready.d/create-stack.sh")
}

func connect(t *testing.T, url string) *client.Client {
	c := must(client.New(url, client.WithToken(template.LocalToken)))(t)
	t.Cleanup(c.Close)
	return c
}

// inProcess serves every route from this process, and returns a client of it.
func inProcess(t *testing.T, config lambda.Config) *client.Client {
	server := httptest.NewServer(rig.Gateway(must(lambda.New(config))(t).Routes(app.All)))
	t.Cleanup(server.Close)
	return connect(t, server.URL)
}

// newFeed makes a feed whose plain appends go to the sealer without delay.
func newFeed(t *testing.T, c *client.Client, name string) *client.Feed {
	t.Helper()
	feed := c.Feed(name)
	must(feed.Create(t.Context(), api.SettingsPatch{SealAfterMS: new(int64(0))}))(t)
	return feed
}

// payload is the value of these tests' records. It must never show in a log.
const payload = "confidential-payload"

func records(keys ...string) []api.Record {
	var all []api.Record
	for _, key := range keys {
		all = append(all, api.Record{Key: key, Value: []byte(payload)})
	}
	return all
}

// largeRecords are too large for the table, even compressed, so their WAL and their pack are objects in the bucket.
func largeRecords(keys ...string) []api.Record {
	all := records(keys...)
	for i := range all {
		all[i].Value = []byte(largeValue())
	}
	return all
}

func largeValue() string {
	noise := make([]byte, 40<<10)
	_, _ = rand.Read(noise)
	return payload + hex.EncodeToString(noise)
}

// keysOf returns the key of each record of a feed, in order.
func keysOf(t *testing.T, feed *client.Feed, q api.PageQuery) []string {
	t.Helper()
	var keys []string
	for record, err := range feed.Records(t.Context(), q) {
		check(t, err)
		keys = append(keys, record.Key)
	}
	return keys
}

// eventually waits for done, far longer than it should need.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func awaitHead(t *testing.T, feed *client.Feed, commit api.CommitNum) {
	t.Helper()
	eventually(t, "a commit in "+feed.Name(), func() bool { return must(feed.Head(t.Context()))(t).Commit >= commit })
}

// sweep fires a function's schedule now.
func (s *site) sweep(t *testing.T, function string) {
	t.Helper()
	must(s.Invoke(t.Context(), function, []byte(trigger.Tick)))(t)
}
