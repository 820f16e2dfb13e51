package httpapi_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

// zstdSpaces is a frame that does not state its size, of so many blocks of 128 KiB of spaces.
func zstdSpaces(windowLog byte, blocks int) string {
	return "\x28\xb5\x2f\xfd\x00" + string([]byte{(windowLog - 10) << 3}) + strings.Repeat("\x02\x00\x10 ", blocks-1) + "\x03\x00\x10 "
}

func TestBombsAreRefusedInLittleMemory(t *testing.T) {
	f := newFixture(t, app.Config{})
	encoder, _ := zstd.NewWriter(nil)
	spaces := strings.Repeat(" ", 1<<20)
	for name, bomb := range map[string]struct{ encoding, body, word string }{
		"2 GiB of gzip":            {"gzip", strings.Repeat(gzipped(spaces), 2048), "unpacks"},
		"64 GiB in one zstd frame": {"zstd", zstdSpaces(23, 1<<19), "unpacks"},
		"2 GiB in many frames":     {"zstd", strings.Repeat(string(encoder.EncodeAll([]byte(spaces), nil)), 2048), "unpacks"},
		"64 MiB in tiny frames":    {"zstd", strings.Repeat(string(encoder.EncodeAll([]byte(spaces[:1024]), nil)), 1<<16), "unpacks"},
		"a window of 1 GiB":        {"zstd", zstdSpaces(30, 1), "window"},
		"plain":                    {"identity", strings.Repeat(spaces, 64), "wire"},
	} {
		r := newRequest("POST /v1/feeds/f/records", bomb.body, "Content-Encoding", bomb.encoding)
		r.ContentLength = -1
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		problem := problemOf(f.serve(r))
		runtime.ReadMemStats(&after)
		if problem.Code != api.ErrTooLarge || !strings.Contains(problem.Detail, bomb.word) {
			t.Errorf("%s gave %+v", name, problem)
		}
		// This counts every buffer that was outgrown on the way, so the peak is lower.
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
		if t.Logf("%s: %d MiB", name, allocated); allocated > 64 {
			t.Errorf("%s took %d MiB to refuse", name, allocated)
		}
	}
}

func TestOverloadGets429AndThenPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, app.Config{MaxInFlightBytes: 8 << 20})
		stalled := make(chan struct{})
		f.onPut = func() error {
			<-stalled
			return nil
		}
		large := `{"records": [{"value": "` + strings.Repeat("x", 1<<20) + `"}]}`
		var requests sync.WaitGroup
		requests.Go(func() { f.expect(http.StatusOK, "POST /v1/feeds/f/records", large) })
		synctest.Wait()

		f.expect(http.StatusOK, "GET /v1/feeds/f/head", "")
		if w := f.expect(http.StatusTooManyRequests, "POST /v1/feeds/f/records", large); w.Header().Get("Retry-After") == "" {
			t.Error("the refusal has no Retry-After")
		}
		f.expect(http.StatusTooManyRequests, "GET /v1/feeds/f/records", "")
		f.expect(http.StatusOK, "GET /healthz", "")

		// A page needs all the memory here, so this also shows that none was kept.
		requests.Go(func() { f.expect(http.StatusOK, "GET /v1/feeds/f/records", "") })
		time.Sleep(time.Second)
		close(stalled)
		requests.Wait()
		if appends := f.app.Observer.Metrics().Appends; appends != 1 {
			t.Errorf("%d appends were stored, want 1", appends)
		}
	})
}

// slowWriter is a client that takes a second over each answer.
type slowWriter struct{ *httptest.ResponseRecorder }

func (w slowWriter) Write(b []byte) (int, error) {
	time.Sleep(time.Second)
	return w.ResponseRecorder.Write(b)
}

func TestACrowdOfPollsIsNotRefusedAndHoldsUpNoOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, app.Config{MaxInFlightBytes: 8 << 20}) // room for one page at a time
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
		var polls sync.WaitGroup
		for range 30 {
			polls.Go(func() {
				w := slowWriter{httptest.NewRecorder()}
				if f.handler.ServeHTTP(w, newRequest("GET /v1/feeds/f/poll", "")); w.Code != http.StatusOK {
					t.Errorf("a poll gave %d %s", w.Code, w.Body)
				}
			})
		}
		synctest.Wait()
		f.expect(http.StatusOK, "POST /v1/feeds/f/records", oneRecord)
		polls.Wait()
	})
}

// FuzzRequests sends any query and body to any route. The server must never be the one at fault.
func FuzzRequests(fuzz *testing.F) {
	routes := slices.DeleteFunc(app.Routes(), func(r app.Route) bool { return !strings.HasPrefix(r.Path, "/v1/") })
	for i := range routes {
		fuzz.Add(uint8(i), "", "", uint8(0))
		fuzz.Add(uint8(i), "", oneRecord, uint8(0))
		fuzz.Add(uint8(i), "", `{"through": 1, "x": [}`, uint8(0))
		fuzz.Add(uint8(i), "", gzipped(`{"key": "k", "value_base64": "AA=="}`), uint8(4))
		fuzz.Add(uint8(i), "", "\x00\x01k\x01v", uint8(2))
		fuzz.Add(uint8(i), "after=%00%ff&limit=1", "", uint8(0))
		fuzz.Add(uint8(i), "key=%ff", "", uint8(0))
		fuzz.Add(uint8(i), "from=offset:1&to=9223372036854775807", "", uint8(0))
	}
	fuzz.Fuzz(func(t *testing.T, index uint8, query, body string, form uint8) {
		f := newFixture(t, app.Config{})
		f.app.Engine.Hub.Release()
		f.expect(http.StatusCreated, "POST /v1/feeds/f/streams", "")
		f.expect(http.StatusOK, "POST /v1/feeds/f/records?seal=true", oneRecord)
		route := routes[int(index)%len(routes)]
		path := strings.NewReplacer("{feed}", "f", "{stream}", "1", "{offset}", "0", "{name}", "n", "{id}", "m").Replace(route.Path)
		r := newRequest(route.Method+" "+path, body,
			"Content-Type", []string{"application/json", "application/x-ndjson", "application/vnd.sealfeed.records.v1"}[form%3],
			"Content-Encoding", []string{"identity", "gzip", "zstd"}[form/3%3])
		r.URL.RawQuery = query
		w := f.serve(r)
		isJSON := w.Code != http.StatusNoContent && (w.Code != http.StatusOK || w.Header().Get("Content-Type") != api.ArrowType)
		if w.Code >= http.StatusInternalServerError || isJSON && !json.Valid(w.Body.Bytes()) ||
			w.Code >= http.StatusBadRequest && problemOf(w).Detail == "" {
			t.Errorf("%s %s?%s gave %d %s\n%s", route.Method, path, query, w.Code, w.Body, &f.log)
		}
	})
}
