package announce

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestAFailedEntryIsAnError(t *testing.T) {
	for answer, fails := range map[string]bool{
		`{"Entries":[{"EventId":"1"}]}`:                                      false,
		`{"FailedEntryCount":1,"Entries":[{"ErrorCode":"InternalFailure"}]}`: true,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			for _, want := range []string{`"Source":"sealfeed"`, `"DetailType":"Commit"`, `"EventBusName":"bus"`, `\"feed\":\"orders\"`} {
				if !strings.Contains(string(body), want) {
					t.Errorf("request %s lacks %s", body, want)
				}
			}
			_, _ = io.WriteString(w, answer)
		}))
		t.Cleanup(server.Close)
		cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
		if err := New(cfg, "bus")(t.Context(), api.CommitEvent{Feed: "orders"}); (err != nil) != fails {
			t.Errorf("answer %s gave error %v", answer, err)
		}
	}
}
