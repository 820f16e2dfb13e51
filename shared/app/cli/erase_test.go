package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

func TestAFileOfKeysReadsTheSameHoweverItIsSaved(t *testing.T) {
	read := func(file string) ([]string, error) { return (&cli{stdin: strings.NewReader(file)}).readKeys("-") }
	for name, file := range map[string]string{
		"clean":          "a b\né\n",
		"no last break":  "a b\né",
		"Windows":        "\ufeffa b\r\né\r\n\r\n",
		"old Mac":        "a b\ré\r",
		"UTF-16":         "\xff\xfea\x00 \x00b\x00\r\x00\n\x00\xe9\x00",
		"UTF-16 big-end": "\xfe\xff\x00a\x00 \x00b\x00\n\x00\xe9",
	} {
		if keys, err := read(file); err != nil || !slices.Equal(keys, []string{"a b", "é"}) {
			t.Errorf("%s: got %q, %v", name, keys, err)
		}
	}
	for file, says := range map[string]string{
		"a\n\xe9\n":        "line 2 is not UTF-8",
		"a\x00\n\x00b\x00": "line 1 is not UTF-8",
		"a \n":             "line 1 has spaces",
	} {
		if keys, err := read(file); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %q, %v, want an error saying %q", file, keys, err, says)
		}
	}
}

func TestAnErasureThatIsHeldUpSaysWhy(t *testing.T) {
	var looks, polls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/v1/feeds/f":
			looks.Add(1)
			fmt.Fprint(w, `{"name": "f", "last_error": "a pack is damaged"}`)
		case looks.Load() < 2 && polls.Add(1) < 100:
			fmt.Fprint(w, `{"id": "e", "state": "running"}`)
		default:
			fmt.Fprint(w, `{"id": "e", "state": "done"}`)
		}
	}))
	defer server.Close()
	remote, err := client.New(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	var notes strings.Builder
	_, err = (&cli{stdout: io.Discard, stderr: &notes}).erase(t.Context(), remote.Feed("f"), api.EraseRequest{}, []string{"k"})
	if err != nil || strings.Count(notes.String(), "a pack is damaged") != 1 {
		t.Errorf("it gave %v, and said %q", err, notes.String())
	}
}
