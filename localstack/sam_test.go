//go:build aws

package localstack_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// sam runs the real SAM CLI in a folder, and returns its output.
func sam(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(setting(t, "SEALFEED_SAM"), "sam"), args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// testGeneratedEvents gives the functions the SAM CLI's sample of each kind of event, so that the
// shapes which they understand are not only those that this project wrote down.
func (s *site) testGeneratedEvents(t *testing.T) {
	generate := func(args ...string) []byte {
		return sam(t, ".", append([]string{"local", "generate-event"}, args...)...)
	}
	invoke := func(function string, event []byte) string {
		return string(must(s.Invoke(t.Context(), function, event))(t))
	}
	feed := newFeed(t, s.client, "generated")

	// The generator has no option for a token, and its made-up query is not one that this route takes.
	var request events.APIGatewayV2HTTPRequest
	check(t, json.Unmarshal(generate("apigateway", "http-api-proxy", "--path", "v1/feeds/generated/records",
		"--body", `{"records": [{"key": "posted", "value": 1}]}`), &request))
	request.Headers["authorization"], request.Headers["content-type"] = "Bearer "+template.LocalToken, "application/json"
	request.RawQueryString = "seal=true"
	var response events.APIGatewayV2HTTPResponse
	check(t, json.Unmarshal([]byte(invoke("ingest", must(json.Marshal(request))(t))), &response))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("the append got %d: %s", response.StatusCode, must(base64.StdEncoding.DecodeString(response.Body))(t))
	}

	// It pastes a message into the event's JSON as it is, so the quotes must be escaped.
	message := strings.ReplaceAll(`{"feed": "generated", "records": [{"key": "queued", "value": 2}]}`, `"`, `\"`)
	if answer := invoke("importer", generate("sqs", "receive-message", "--body", message)); answer != `{"batchItemFailures":[]}` {
		t.Fatalf("the message got %s", answer)
	}
	awaitHead(t, feed, 2)

	// Its ETag is made up too, and the janitor reads only the upload that an event describes.
	const key, madeUpETag = "inbox/generated/new rows.csv", "0123456789abcdef0123456789abcdef"
	var uploaded events.S3Event
	check(t, json.Unmarshal(s.upload(t, key, "id,name\nuploaded,third\n"), &uploaded))
	event := generate("s3", "put", "--bucket", s.bucket, "--key", key)
	invoke("janitor", bytes.Replace(event, []byte(madeUpETag), []byte(uploaded.Records[0].S3.Object.ETag), 1))
	awaitHead(t, feed, 3)

	tick := generate("cloudwatch", "scheduled-event")
	for _, function := range []string{"sealer", "janitor"} {
		if answer := invoke(function, tick); answer != "null" {
			t.Errorf("the %s answered its schedule with %s", function, answer)
		}
	}
	page := must(feed.Page(t.Context(), api.PageQuery{}))(t)
	if len(page.Records) != 3 || page.Records[0].Key != "posted" || page.Records[1].Key != "queued" ||
		!bytes.Contains(page.Records[2].Value, []byte("uploaded")) {
		t.Errorf("the feed holds %+v", page.Records)
	}
}

// checkSAMLocal checks the requests on which `sam local` differs from API Gateway. served is the
// template that `make sam-local` serves, and start returns the URL of a gateway for a template.
func checkSAMLocal(t *testing.T, served string, start func(t *testing.T, template string) string) {
	notUTF8 := []api.Record{{Key: "binary", Form: api.Binary, Value: []byte{0xff, 0xfe, 0}}}
	c := connect(t, start(t, served))
	feed := newFeed(t, c, "habits-"+strings.ToLower(rand.Text()))
	must(feed.Append(t.Context(), notUTF8, client.Sealed()))(t)
	if got := must(feed.Latest(t.Context(), "binary", api.Head))(t); !bytes.Equal(got.Value, notUTF8[0].Value) {
		t.Errorf("the value came back as %q", got.Value)
	}
	if got := keysOf(t, feed, api.PageQuery{}); !slices.Equal(got, []string{"binary"}) {
		t.Errorf("the feed holds %q", got)
	}

	unchanged := must(client.New(start(t, "../template.yaml"), client.WithToken(template.LocalToken), client.WithRetries(0)))(t)
	defer unchanged.Close()
	_, err := unchanged.Feed(feed.Name()).Append(t.Context(), notUTF8)
	if problem, ok := errors.AsType[*api.Error](err); !ok || problem.Status != http.StatusBadGateway {
		t.Errorf("without binary-bodies.yaml the append got %v, want a 502", err)
	}

	check(t, feed.Delete(t.Context())) // a 204
}

// startSAMGateway serves a template with the SAM CLI's gateway, whose events all go to handler.
func startSAMGateway(t *testing.T, template string, handler lambda.Handler) (url string) {
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		event, readErr := io.ReadAll(r.Body)
		answer, err := handler.Invoke(r.Context(), event)
		if err := errors.Join(readErr, err); err != nil {
			t.Error(err)
		}
		_, _ = w.Write(answer)
	}))
	t.Cleanup(function.Close)

	cmd := exec.Command(filepath.Join(setting(t, "SEALFEED_SAM"), "python"), "sam_gateway.py", template, function.URL)
	cmd.Stderr = t.Output()
	stdout := must(cmd.StdoutPipe())(t)
	rig.EndWithParent(cmd)
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n'))(t))
}
