//go:build aws

package localstack_test

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/shared/api"
)

// testEvents replays each sample on a cold function, in the order that docs/guides/deploy.md gives.
func (s *site) testEvents(t *testing.T) {
	const noFailures = `{"batchItemFailures":[]}`
	s.upload(t, "inbox/sample/new rows.csv", "id,name\nk3,third\n")
	var replayed []string
	for _, sample := range []struct{ file, answer string }{
		{"admin-http.json", `"name":"sample"`},
		{"ingest-http.json", `"commit":1`},
		{"read-http.json", `"key":"k1"`},
		{"waiter-http.json", `"key":"k1"`},
		{"janitor-s3.json", "null"},
		{"importer-sqs.json", noFailures},
		{"sealer-sqs.json", noFailures},
		{"sealer-schedule.json", "null"},
		{"janitor-sqs.json", noFailures},
		{"janitor-schedule.json", "null"},
		{"dispatcher-job.json", "null"},
		{"dispatcher-schedule.json", "null"},
	} {
		path := filepath.Join("..", "events", sample.file)
		event := strings.ReplaceAll(string(must(os.ReadFile(path))(t)), "sealfeed-000000000000-us-east-1", s.bucket)
		function, kind, _ := strings.Cut(sample.file, "-")
		s.Recycle(function)
		start := time.Now()
		answer := must(s.Invoke(t.Context(), function, []byte(event)))(t)
		t.Logf("%s: first invoke in %v", sample.file, time.Since(start).Round(time.Millisecond))
		if kind == "http.json" {
			var response events.APIGatewayV2HTTPResponse
			check(t, json.Unmarshal(answer, &response))
			answer = must(base64.StdEncoding.DecodeString(response.Body))(t)
		}
		if !strings.Contains(string(answer), sample.answer) {
			t.Errorf("%s gave %s, want %s", sample.file, answer, sample.answer)
		}
		replayed = append(replayed, path)
	}
	slices.Sort(replayed)
	if diff := cmp.Diff(must(filepath.Glob("../events/*"))(t), replayed); diff != "" {
		t.Error("-in events/ +replayed:", diff)
	}

	feed := s.client.Feed("sample")
	awaitHead(t, feed, 3)
	if diff := cmp.Diff([]string{"k1", "k3", "k2"}, keysOf(t, feed, api.PageQuery{})); diff != "" {
		t.Error(diff)
	}
}
