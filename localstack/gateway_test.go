//go:build aws

package localstack_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/localstack/internal/template"
	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// request goes to the gateway with the root token, unless header has another Authorization.
func (s *site) request(t *testing.T, method, path string, header http.Header, body []byte) (*http.Response, string) {
	t.Helper()
	r := must(http.NewRequestWithContext(t.Context(), method, s.URL+path, bytes.NewReader(body)))(t)
	r.Header.Set("Authorization", "Bearer "+template.LocalToken)
	maps.Copy(r.Header, header)
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	return response, string(must(io.ReadAll(response.Body))(t))
}

func (s *site) testKeys(t *testing.T) {
	keys := []string{"a/b", "a%2Fb", "a%252Fb", "a+b", "a b", "a?b#c", "a,b", "a", "b", "a&key=b", "a;b", "100%", "é"}
	feed := newFeed(t, s.client, "gateway-keys")
	must(feed.Append(t.Context(), records(keys...), client.Sealed()))(t)
	for offset, key := range keys {
		found := []api.Record{must(feed.Latest(t.Context(), key, api.Head))(t)}
		for record, err := range feed.History(t.Context(), key) {
			found = append(found, must(record, err)(t))
		}
		if len(found) != 2 || found[0].Key != key || found[0].Offset != api.Offset(offset) || found[1].Offset != api.Offset(offset) {
			t.Errorf("the latest and the history of %q are %+v", key, found)
		}
	}
}

func (s *site) testGateway(t *testing.T) {
	const path = "/v1/feeds/gateway/records"
	newFeed(t, s.client, "gateway")
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	must(io.WriteString(zipper, `{"value": "v"}`))(t)
	check(t, zipper.Close())
	gzipped := func(kind string) http.Header {
		return http.Header{"Content-Type": {kind}, "Content-Encoding": {"gzip"}}
	}
	preflight := func(origin string) http.Header {
		return http.Header{"Authorization": nil, "Origin": {origin}, "Access-Control-Request-Method": {http.MethodPost}}
	}
	for name, c := range map[string]struct {
		method, path string
		header       http.Header
		body         []byte
		status       int
		says, origin string
	}{
		"no token":            {path: path, header: http.Header{"Authorization": nil}, status: 401, says: `"unauthorized"`},
		"an unknown route":    {path: "/v2/feeds", status: 404, says: `"route_not_found"`},
		"an unknown method":   {method: http.MethodPatch, path: path, status: 405, says: `"method_not_allowed"`},
		"a repeated key":      {path: "/v1/feeds/gateway/latest?key=a&key=b", status: 400, says: `"invalid_request"`},
		"the console":         {path: "/", header: http.Header{"Authorization": nil}, status: 200, says: "<title>"},
		"a preflight":         {method: http.MethodOptions, path: path, header: preflight(allowedOrigin), status: 204, origin: allowedOrigin},
		"a foreign preflight": {method: http.MethodOptions, path: path, header: preflight("https://other.example"), status: 403},
		"a request from the allowed origin": {
			path: "/v1/feeds/gateway/poll", header: http.Header{"Origin": {allowedOrigin}}, status: 200, origin: allowedOrigin,
		},
		"gzip as NDJSON": {
			method: http.MethodPost, path: path, header: gzipped("application/x-ndjson"), body: packed.Bytes(), status: 200, says: `"count":1`,
		},
		"gzip as JSON, which the gateway mangles": {
			method: http.MethodPost, path: path, header: gzipped("application/json"), body: packed.Bytes(),
			status: 400, says: "application/x-ndjson",
		},
		"past our limit": {method: http.MethodPost, path: path, body: make([]byte, api.MaxAppendWireBytes+1), status: 413, says: `"too_large"`},
		"past Lambda's":  {method: http.MethodPost, path: path, body: make([]byte, 5<<20), status: 413, says: `"message"`},
	} {
		t.Run(name, func(t *testing.T) {
			//nolint:bodyclose // request has read and closed it.
			response, body := s.request(t, cmp.Or(c.method, http.MethodGet), c.path, c.header, c.body)
			origin := response.Header.Get("Access-Control-Allow-Origin")
			if response.StatusCode != c.status || !strings.Contains(body, c.says) || origin != c.origin {
				t.Errorf("got %d for origin %q: %.300s", response.StatusCode, origin, body)
			}
		})
	}
}
