//go:build aws

package localstack_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"github.com/sealfeed/sealfeed/localstack/internal/rig"
	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/apitest"
	"github.com/sealfeed/sealfeed/shared/client"
)

// callGlue makes a request of the emulator, which tells services apart by what a request says it is signed for.
func callGlue(t *testing.T, operation, body string) (status int, answer string) {
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, setting(t, "AWS_ENDPOINT_URL"), strings.NewReader(body)))(t)
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=local/20250101/"+template.Region+"/glue/aws4_request, Signature=0")
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	response := must(http.DefaultClient.Do(req))(t) //nolint:bodyclose // The linter loses track of it in must.
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func createGlueDatabase(t *testing.T, stack string) string {
	name := strings.ReplaceAll(stack, "-", "_")
	if status, answer := callGlue(t, "CreateDatabase", fmt.Sprintf(`{"DatabaseInput": {"Name": %q}}`, name)); status != http.StatusOK {
		t.Fatalf("Glue answered %d %s", status, answer)
	}
	return name
}

func (s *site) newIcebergFeed(t *testing.T, name string) *client.Feed {
	feed := newFeed(t, s.client, name)
	must(feed.SetSchema(t.Context(), api.Schema{Key: []string{"id"}, Columns: []api.Column{{Name: "id", Type: api.TypeText}}}))(t)
	must(feed.Update(t.Context(), api.SettingsPatch{IcebergS: new(int64(3600))}))(t)
	return feed
}

func (s *site) testIceberg(t *testing.T) {
	ctx, feed := t.Context(), s.newIcebergFeed(t, "Lake.price-list")
	var policy atomic.Value
	stop := s.Intercept(func(call rig.Call, send func() []byte) {
		if form, _ := url.ParseQuery(string(call.Body)); form.Get("Action") == "AssumeRole" {
			policy.Store(form.Get("Policy"))
		}
		send()
	})
	defer stop()
	inGlue := func() string {
		_, answer := callGlue(t, "GetTable", fmt.Sprintf(`{"DatabaseName": %q, "Name": "lake_price_list"}`, s.Stack.Values["GlueDatabase"]))
		return answer
	}
	get := func(path string) ([]byte, error) {
		object, err := s.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: new(strings.TrimPrefix(path, "s3://"+s.bucket+"/"))})
		if err != nil {
			return nil, err
		}
		defer object.Body.Close()
		return io.ReadAll(object.Body)
	}
	for _, keys := range [][]string{{"a"}, {"a", "b"}} {
		key := keys[len(keys)-1]
		must(feed.Append(ctx, []api.Record{{Key: key, Form: api.JSON, Value: fmt.Appendf(nil, `{"id":%q}`, key)}}, client.Sealed()))(t)
		state := must(feed.RefreshIceberg(ctx))(t)

		req := must(http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/iceberg/v1/namespaces/Lake/tables/price-list", nil))(t)
		req.Header.Set("Authorization", "Bearer "+template.LocalToken)
		response := must(http.DefaultClient.Do(req))(t) //nolint:bodyclose // The linter loses track of it in must.
		var table apitest.LoadedTable
		check(t, json.NewDecoder(response.Body).Decode(&table))
		check(t, response.Body.Close())
		if diff := cmp.Diff(keys, must(table.Rows(state.Snapshot, get))(t)); diff != "" {
			t.Errorf("the rows in the bucket (-want +got):\n%s", diff)
		}
		eventually(t, "Glue to have the newest metadata", func() bool { return strings.Contains(inGlue(), table.Location) })
	}
	want := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject",`+
		`"Resource":"arn:aws:s3:::%s/feeds/%s/iceberg/*"}]}`, s.bucket, must(feed.Describe(ctx))(t).ID)
	if policy.Load() != want {
		t.Errorf("readers get the policy %s, want %s", policy.Load(), want)
	}

	if _, err := s.newIcebergFeed(t, "lake_price.list").RefreshIceberg(ctx); err == nil {
		eventually(t, "a second feed to be refused that name in Glue", func() bool {
			return strings.Contains(must(s.client.Feed("lake_price.list").Iceberg(ctx))(t).Error, "another table")
		})
	} else if !strings.Contains(err.Error(), "another table") {
		t.Error(err)
	}
	check(t, s.client.Feed("lake_price.list").Delete(ctx))
	check(t, feed.Delete(ctx))
	eventually(t, "the table to leave Glue", func() bool { return strings.Contains(inGlue(), "EntityNotFound") })
}
