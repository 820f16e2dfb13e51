//go:build aws

package localstack_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/apitest"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/client"
)

// fakeLocalSAM builds by copying the template. It keeps the template that it is asked to serve and the
// file of variables, which is its last argument, and serves until its input ends.
const fakeLocalSAM = `
for last; do
	[ "$previous" != --template ] || cp "$last" "$DIR/template.yaml"
	previous=$last
done
[ "$1" = local ] || { mkdir "$last" && cp template.yaml "$last"; exit; }
cp "$last" "$DIR/copying" && mv "$DIR/copying" "$DIR/env.json"
cat >/dev/null
`

// TestSAMLocal runs the init hook, the scripts and the worker. This process stands in for SAM's
// containers, with the variables that they would get.
func TestSAMLocal(t *testing.T) {
	stack := createStack(t)
	runHook(t, stack.Stack) // as after a restart of the container

	cmd, dir := withFakeSAM(t, fakeLocalSAM, "invoke", "EVENT=events/read-http.json", "SEALFEED_STACK="+stack.Stack)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if calls := must(os.ReadFile(filepath.Join(dir, "calls")))(t); !bytes.Contains(calls,
		[]byte("\nlocal invoke ReadFunction --event events/read-http.json ")) {
		t.Errorf("sam was called so:\n%s", calls)
	}

	cmd, dir = withFakeSAM(t, fakeLocalSAM, "sam-local", "SEALFEED_STACK="+stack.Stack)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, 30*time.Second
	input := must(cmd.StdinPipe())(t)
	check(t, cmd.Start())
	defer func() {
		input.Close()
		if err := cmd.Wait(); err != nil || t.Failed() { // an error too if the worker lives on
			t.Errorf("make sam-local: %v\n%s", err, &out)
		}
	}()
	var variables map[string]map[string]string
	eventually(t, "sam local start-api", func() bool {
		text, err := os.ReadFile(filepath.Join(dir, "env.json"))
		return err == nil && json.Unmarshal(text, &variables) == nil
	})
	env := (&template.Function{}).Environment(stack.Endpoint)
	maps.Copy(env, variables["ImporterFunction"])
	if env["SEALFEED_ENDPOINT"] != "http://localstack:4566" {
		t.Errorf("the containers would look for LocalStack at %q", env["SEALFEED_ENDPOINT"])
	}
	delete(env, "SEALFEED_ENDPOINT")

	feed := newFeed(t, inProcess(t, readConfig(t, env)), "local")
	must(sqs.NewFromConfig(template.Emulator(stack.Endpoint)).SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: new(env["SEALFEED_INGEST_QUEUE"]), MessageBody: new(`{"feed": "local", "records": [{"key": "queued", "value": 1}]}`),
	}))(t)
	awaitHead(t, feed, 1)
	must(feed.Append(t.Context(), records("posted")))(t)
	awaitHead(t, feed, 2)
	if got := keysOf(t, feed, api.PageQuery{}); !slices.Equal(got, []string{"queued", "posted"}) {
		t.Errorf("the feed holds %q", got)
	}

	handler := must(lambda.New(readConfig(t, env)))(t).Routes(app.All)
	served := filepath.Join(dir, "template.yaml")
	t.Run("stand-in", func(t *testing.T) {
		checkSAMLocal(t, served, func(t *testing.T, path string) string {
			habits := rig.SAMLocal{BinaryMediaTypes: must(template.Load(path, stack.Deployment))(t).BinaryMediaTypes}
			server := httptest.NewServer(habits.Gateway(handler))
			t.Cleanup(server.Close)
			return server.URL
		})
	})
	t.Run("SAM's own gateway", func(t *testing.T) {
		checkSAMLocal(t, served, func(t *testing.T, path string) string { return startSAMGateway(t, path, handler) })
	})
}

func readConfig(t *testing.T, env map[string]string) lambda.Config {
	return must(lambda.ReadConfig(func(name string) string { return env[name] }, io.Discard))(t)
}

// testServe runs `sealfeed serve --bucket` beside the functions, on their bucket and table.
func (s *site) testServe(t *testing.T) {
	serve := func(bucket, table string) *exec.Cmd {
		cmd := exec.Command(s.Binary("sealfeed"), "serve", "--listen", "127.0.0.1:0", "--token", template.LocalToken,
			"--bucket", bucket, "--table", table, "--region", template.Region)
		rig.EndWithParent(cmd)
		return cmd
	}
	for says, cmd := range map[string]*exec.Cmd{
		`the bucket "absent"`: serve("absent", s.Stack.Stack), `the table "absent"`: serve(s.bucket, "absent"),
	} {
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), says) {
			t.Errorf("want an error about %s, got %v: %s", says, err, out)
		}
	}

	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer log.Close()
	cmd := serve(s.bucket, s.Stack.Stack)
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("serve: %v\n%s", err, must(os.ReadFile(log.Name()))(t))
		}
	}()
	var url []byte
	eventually(t, "the server", func() bool {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(must(os.ReadFile(log.Name()))(t))
		return url != nil
	})

	feed := newFeed(t, connect(t, string(url)), "served")
	must(feed.Append(t.Context(), records("by the server")))(t)
	page := must(feed.Poll(t.Context(), api.PageQuery{}, 20*time.Second))(t)
	if len(page.Records) != 1 {
		t.Fatalf("the poll gave %+v", page)
	}

	// A function's commit must send a wake-up to the server's queue. Until the poll below has parked
	// there is none to send, and it returns at once: then both are tried again.
	woke := make(chan bool, 100)
	defer s.Intercept(func(call rig.Call, send func() []byte) {
		send()
		if call.Function == "ingest" && call.Is("sqs:SendMessage") && strings.Contains(call.Needs[0].Resource, "_wake_") {
			woke <- true
		}
	})()
	eventually(t, "a wake-up for the server", func() bool {
		appended := make(chan error)
		go func() {
			time.Sleep(500 * time.Millisecond)
			_, err := s.client.Feed("served").Append(t.Context(), records("by a function"), client.Sealed())
			appended <- err
		}()
		next, err := feed.Poll(t.Context(), api.PageQuery{From: page.End}, 20*time.Second)
		check(t, <-appended)
		if page = next; err != nil || len(page.Records) != 1 || page.Records[0].Key != "by a function" {
			t.Fatalf("the poll gave %+v, %v", page, err)
		}
		return len(woke) > 0
	})
}

// testKills uses a stack of its own, so that only the server that is killed can finish what it began.
func (s *site) testKills(t *testing.T) {
	stack := createStack(t)
	bucket := stack.Functions[0].Env["SEALFEED_BUCKET"]
	apitest.CopyThroughKills(t, s.Binary("sealfeed"), "--bucket", bucket, "--table", stack.Stack, "--region", template.Region)
}
