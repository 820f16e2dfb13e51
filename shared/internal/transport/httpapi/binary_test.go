package httpapi_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

func TestAPageIsTheSameInBinary(t *testing.T) {
	f := newFixture(t, app.Config{})
	f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", `{"records": [
		{"key": "a", "version": 3, "value": {"n": 1.50}, "headers": {"h": "v"}}, {"value": ""},
		{"value_base64": "AP8=", "fingerprint": "0a"}, {"key": "a", "tombstone": true}]}`)
	for _, query := range []string{
		"records", "records?payload=false", "records?max_bytes=400", "records?mode=LATEST&limit=2", "poll?from=head",
	} {
		var want api.Page
		if err := json.Unmarshal(f.expect(http.StatusOK, "GET /v1/feeds/f/"+query, "").Body.Bytes(), &want); err != nil {
			t.Fatal(err)
		}
		got, err := wire.ParsePage(f.expect(http.StatusOK, "GET /v1/feeds/f/"+query, "", "Accept", wire.PageType).Body.Bytes())
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", query, err, diff)
		}
	}
}

func TestOnlyAClientThatPrefersBinaryGetsIt(t *testing.T) {
	f := newFixture(t, app.Config{})
	for accept, want := range map[string]string{
		"*/*":                                "application/json",
		"application/vnd.sealfeed.page.v2":   "application/json",
		wire.PageType + ";q=0":               "application/json",
		wire.PageType + ";q=0.5, */*":        "application/json",
		"application/json, " + wire.PageType: wire.PageType,
	} {
		if got := f.expect(http.StatusOK, "GET /v1/feeds/f/records", "", "Accept", accept).Header().Get("Content-Type"); got != want {
			t.Errorf("Accept: %s gave %s, want %s", accept, got, want)
		}
	}
}
