package apitest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/klauspost/compress/zstd"
)

// spec is docs/openapi.yaml, and a note of which of its operations have succeeded.
type spec struct {
	operations   map[string]*openapi3.Operation // by "METHOD /path"
	problem      *openapi3.Response
	catalogError *openapi3.Response
	mux          *http.ServeMux
	succeeded    sync.Map
	requests     atomic.Int64
}

func loadSpec(t *testing.T) *spec {
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(moduleRoot(t), "docs", "openapi.yaml"))
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range doc.Components.Schemas {
		closeSchema(schema.Value)
	}
	s := &spec{operations: map[string]*openapi3.Operation{}, problem: doc.Components.Responses["Problem"].Value, mux: http.NewServeMux()}
	s.catalogError = doc.Components.Responses["CatalogError"].Value
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			s.operations[method+" "+path] = operation
			s.mux.Handle(method+" "+path, http.NotFoundHandler())
		}
	}
	return s
}

func moduleRoot(t *testing.T) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("the suite must run inside the repository: %v", err)
	return ""
}

// closeSchema makes an undocumented field an error. The file itself leaves room for later ones.
func closeSchema(schema *openapi3.Schema) {
	if len(schema.Properties) > 0 {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		closeSchema(property.Value)
	}
	if schema.Items != nil {
		closeSchema(schema.Items.Value)
	}
}

func (s *spec) unused() (routes []string) {
	for route := range s.operations {
		if _, ok := s.succeeded.Load(route); !ok {
			routes = append(routes, route)
		}
	}
	slices.Sort(routes)
	return routes
}

var usageHeader = regexp.MustCompile(`^blob_get=\d+, blob_put=\d+, blob_bytes=\d+, table_read=\d+, table_write=\d+, queue=\d+$`)

func (s *spec) check(req *http.Request, resp *http.Response, body []byte) error {
	if resp.Header.Get("Request-Id") == "" || !usageHeader.MatchString(resp.Header.Get("Sealfeed-Usage")) ||
		resp.Header.Get("X-Content-Type-Options") != "nosniff" {
		return fmt.Errorf("a header that every response has is missing from %v", resp.Header)
	}
	described := s.problem
	if isCatalog(req.URL.Path) {
		described = s.catalogError
	}
	if resp.StatusCode < http.StatusBadRequest {
		_, route := s.mux.Handler(req)
		operation := s.operations[route]
		if operation == nil || operation.Responses.Status(resp.StatusCode) == nil {
			return errors.New("that status is not documented")
		}
		described = operation.Responses.Status(resp.StatusCode).Value
		s.succeeded.Store(route, true)
	}
	if (len(described.Content) == 0 && len(body) == 0) || req.Method == http.MethodHead {
		return nil
	}
	media := described.Content[resp.Header.Get("Content-Type")]
	if media == nil {
		return fmt.Errorf("content type %q is not documented", resp.Header.Get("Content-Type"))
	}
	body, err := unpack(resp.Header.Get("Content-Encoding"), body)
	if err != nil || media.Schema.Value.Format == "binary" {
		return err
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return media.Schema.Value.VisitJSON(value)
}

// validator is a transport that fails the test on a response that the spec does not allow.
type validator struct {
	t    *testing.T
	spec *spec
	next http.RoundTripper
}

func (v validator) RoundTrip(req *http.Request) (*http.Response, error) {
	if v.spec.requests.Add(1)%2 == 0 { // The client asks for pages in binary, and both forms need checking.
		req = req.Clone(req.Context())
		req.Header.Del("Accept")
	}
	resp, err := v.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	if err = errors.Join(err, resp.Body.Close()); err != nil {
		return nil, err
	}
	if err := v.spec.check(req, resp, body); err != nil && v.t.Context().Err() == nil {
		v.t.Errorf("%s %.200s gave %d against the OpenAPI file: %.600s", req.Method, req.URL.RequestURI(), resp.StatusCode, err)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

var (
	zstdDecoder, _ = zstd.NewReader(nil)
	zstdEncoder, _ = zstd.NewWriter(nil)
)

func unpack(encoding string, body []byte) ([]byte, error) {
	switch encoding {
	case "zstd":
		return zstdDecoder.DecodeAll(body, nil)
	case "gzip":
		r, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	}
	return body, nil
}

func pack(encoding, body string) string {
	if encoding == "zstd" {
		return string(zstdEncoder.EncodeAll([]byte(body), nil))
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return packed.String()
}
