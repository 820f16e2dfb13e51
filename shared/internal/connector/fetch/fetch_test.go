package fetch

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func vendor(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/prices.csv", "/bucket/in/prices.csv":
			_, _ = io.WriteString(w, "sku\n"+r.Referer())
		case "/private.csv":
			if _, password, _ := r.BasicAuth(); password != "secret" || r.URL.Query().Get("key") != "secret" {
				w.WriteHeader(http.StatusForbidden)
			}
			_, _ = io.WriteString(w, "sku\n")
		case "/moved":
			http.Redirect(w, r, "/prices.csv", http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop?key=secret", http.StatusFound)
		case "/short.csv", "/bucket/short.csv":
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "sku\n")
		case "/silent.csv":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case "/busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestADownloadIsWholeOrAnErrorAndNeverShowsASecret(t *testing.T) {
	server := vendor(t)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	private := func(path string) string {
		return strings.Replace(server.URL, "//", "//me:secret@", 1) + path + "?key=secret"
	}
	for _, c := range []struct {
		location, says string
		passing        bool
	}{
		{location: private("/private.csv")},
		{location: private("/moved")},
		{location: "s3://bucket/in/prices.csv"},
		{private("/short.csv"), "/short.csv broke off after 4 of its 100 bytes", true},
		{"s3://bucket/short.csv", "s3://bucket/short.csv broke off after 4 of its 100 bytes", true},
		{private("/busy"), "/busy answered 503", true},
		{private("/gone"), "/gone answered 404", false},
		{private("/loop"), "redirects more than 10 times", false},
		{"http://me:secret@[bad/", "not well-formed", false},
		{"s3://me:secret@bucket/key", "write s3://bucket/key", false},
		{"ftp://me:secret@host/file", "not with ftp://", false},
	} {
		var body []byte
		file, err := Open(t.Context(), c.location)
		if err == nil {
			if body, err = io.ReadAll(file); strings.Contains(file.Shown+file.Path, "secret") {
				t.Errorf("%s is shown as %s", c.location, file.Shown)
			}
			_ = file.Close()
		}
		switch {
		case c.says == "" && (err != nil || string(body) != "sku\n"):
			t.Errorf("%s gives %q, %v", c.location, body, err)
		case c.says == "":
		case err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "secret") ||
			errors.Is(err, ErrPassing) != c.passing:
			t.Errorf("%s gives %v", c.location, err)
		}
	}
}

func TestASilentDownloadEnds(t *testing.T) {
	file, err := openHTTP(t.Context(), vendor(t).URL+"/silent.csv", 200*time.Millisecond)
	if err == nil {
		defer file.Close()
		_, err = io.ReadAll(file)
	}
	if !errors.Is(err, ErrPassing) {
		t.Errorf("it gives %v", err)
	}
}
