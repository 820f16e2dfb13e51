package console_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// readFunction returns a way to call the read function of a stack that needs a token, without one.
func readFunction(t *testing.T) func(path, ifNoneMatch string) *httptest.ResponseRecorder {
	a, err := app.New(memstore.New(storage.SystemClock{}, memstore.NewRand(1)).Ports(), app.Config{RootTokenSHA256: app.HashToken("root")})
	if err != nil {
		t.Fatal(err)
	}
	handler := a.Handler(app.Read)
	return func(path, ifNoneMatch string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("If-None-Match", ifNoneMatch)
		handler.ServeHTTP(answer, request)
		return answer
	}
}

func TestThePageReachesEveryFileWithNoToken(t *testing.T) {
	get := readFunction(t)
	reference := regexp.MustCompile(`(?m)(?:"console/|^import .*"\./)([^"]+)"`)
	types := map[string]string{"": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
	reached := map[string]bool{"index.html": true, "types.js": true} // Only type checkers load the second.
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		answer := get(path, "")
		_, extension, _ := strings.Cut(path, ".")
		if got := answer.Header().Get("Content-Type"); answer.Code != http.StatusOK || !strings.HasPrefix(got, types[extension]) {
			t.Errorf("%s gave %d and %q, want 200 and %s", path, answer.Code, got, types[extension])
		}
		if got := answer.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") ||
			strings.Contains(got, "unsafe") {
			t.Errorf("%s has the policy %q", path, got)
		}
		if again := get(path, answer.Header().Get("ETag")); again.Code != http.StatusNotModified || again.Body.Len() > 0 {
			t.Errorf("%s under its own ETag gave %d and %d bytes, want 304 and none", path, again.Code, again.Body.Len())
		}
		for _, match := range reference.FindAllStringSubmatch(answer.Body.String(), -1) {
			if name := match[1]; !reached[name] {
				reached[name], queue = true, append(queue, "/console/"+name)
			}
		}
	}

	files, err := os.ReadDir("static")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if !reached[file.Name()] {
			t.Errorf("nothing loads %s", file.Name())
		}
	}
}

func TestOnlyTheConsoleIsPublic(t *testing.T) {
	get := readFunction(t)
	for path, want := range map[string]int{
		"/console/missing.js":      http.StatusNotFound,
		"/console/..%2Fconsole.go": http.StatusNotFound,
		"/console/index.html":      http.StatusNotFound,
		"/console/main.js":         http.StatusOK,
		"/v1/feeds":                http.StatusUnauthorized,
	} {
		if got := get(path, `W/"stale"`).Code; got != want {
			t.Errorf("%s gave %d, want %d", path, got, want)
		}
	}
}
