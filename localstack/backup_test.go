//go:build aws

package localstack_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/apitest"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/lambda"
	"github.com/sealfeed/sealfeed/shared/client"
)

// startEmbedded runs `sealfeed serve --dir` until the test ends, and returns its URL.
func (s *site) startEmbedded(t *testing.T) string {
	cmd := exec.Command(s.Binary("sealfeed"), "serve", "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--token", template.LocalToken,
		"--allow-push", "127.0.0.1/32", "--log-level", "error")
	rig.EndWithParent(cmd)
	stdout := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var ready struct{ URL string }
	check(t, json.NewDecoder(stdout).Decode(&ready))
	return ready.URL
}

// testMove takes feeds from an embedded server to the functions and back, through a bucket.
func (s *site) testMove(t *testing.T) {
	bucket := s.bucket + "-backups"
	must(s.s3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket}))(t)
	laptop := apitest.Target{URL: s.startEmbedded(t), Token: template.LocalToken, Slow: true}
	apitest.MoveFeeds(t, laptop, apitest.Target{URL: s.URL, Token: template.LocalToken, Slow: true}, "s3://"+bucket+"/My Backups")
}

// testRecover goes back to before a feed was trimmed and its objects were deleted. The emulator keeps no history
// of a table, so a copy that is made at that time stands in for it.
func (s *site) testRecover(t *testing.T) {
	ctx, stack := t.Context(), createStack(t)
	env := stack.Functions[0].Environment(stack.Endpoint)
	gateway := httptest.NewServer(rig.Gateway(must(lambda.New(readConfig(t, env)))(t).Routes(app.All)))
	defer gateway.Close()
	feed, bucket := connect(t, gateway.URL).Feed("orders"), env["SEALFEED_BUCKET"]
	must(feed.Create(ctx, api.SettingsPatch{}))(t)
	large := func(key string) []api.Record {
		return []api.Record{{Key: key, Value: bytes.Repeat([]byte(rand.Text()), 40_000)}}
	}
	must(feed.Append(ctx, append(large("sealed"), append(large("too"), large("erased")...)...), client.Sealed()))(t)
	must(feed.Append(ctx, large("acknowledged")))(t)

	tables, then := dynamodb.NewFromConfig(template.Emulator(stack.Endpoint)), stack.Stack+"-then"
	must(tables.RestoreTableToPointInTime(ctx, &dynamodb.RestoreTableToPointInTimeInput{
		SourceTableName: &stack.Stack, TargetTableName: &then, UseLatestRestorableTime: new(true),
	}))(t)
	must(feed.Append(ctx, records("a mistake"), client.Sealed()))(t)
	must(feed.Erase(ctx, api.EraseRequest{Keys: []string{"erased"}, KeyToo: true}))(t)
	later := must(feed.Head(ctx))(t).Cursor
	check(t, feed.Delete(ctx))
	stored := must(s.s3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &bucket}))(t).Contents
	if len(stored) == 0 {
		t.Fatal("the feed had no objects, so this shows nothing of the bucket's versions")
	}
	for _, object := range stored {
		must(s.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: object.Key}))(t)
	}

	proxy := httptest.NewServer(restoringFrom(t, stack.Endpoint, stack.Stack, then))
	defer proxy.Close()
	dir := t.TempDir()
	run(t, ".", "env", "AWS_ENDPOINT_URL_DYNAMODB="+proxy.URL, s.Binary("sealfeed"), "recover", dir,
		"--bucket", bucket, "--table", stack.Stack, "--time", time.Now().Format(time.RFC3339))
	if ledger := must(filepath.Glob(filepath.Join(dir, "ledgers", "*", "*")))(t); len(ledger) != 1 {
		t.Errorf("the recovered backup knows of the erasures %v", ledger)
	}
	run(t, ".", s.Binary("sealfeed"), "restore", dir, "--url", gateway.URL, "--token", template.LocalToken)
	if got := keysOf(t, feed, api.PageQuery{}); !slices.Equal(got, []string{"sealed", "too", "acknowledged"}) {
		t.Errorf("the recovered feed holds %q", got)
	}
	if _, err := feed.Page(ctx, api.PageQuery{From: later}); !errors.Is(err, api.ErrInvalidCursor) {
		t.Errorf("a later cursor gave %v", err)
	}
	names := must(tables.ListTables(ctx, &dynamodb.ListTablesInput{}))(t).TableNames
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, stack.Stack+"-recovered") }) {
		t.Errorf("the restored table is left among %v", names)
	}
}

// restoringFrom passes requests on to the emulator, but has it restore one table from another.
func restoringFrom(t *testing.T, endpoint, table, source string) http.Handler {
	target := must(url.Parse(endpoint))(t)
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		if strings.HasSuffix(r.In.Header.Get("X-Amz-Target"), ".RestoreTableToPointInTime") {
			body, _ := io.ReadAll(r.In.Body) // The emulator refuses what is cut short.
			body = bytes.Replace(body, []byte(`"`+table+`"`), []byte(`"`+source+`"`), 1)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
	}}
}
