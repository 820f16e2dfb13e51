//go:build ui

package console_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/app/server"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// site is a server with nothing in it.
type site struct {
	t               *testing.T
	dir, token, url string
	backend         app.Backend // of an embedded server
	stop            func()
	packs           sync.RWMutex // held while an embedded server may write none
}

// newSite returns an embedded server, or the stack that the environment names, and a tab that may use it.
// localstack's TestConsole sets that environment.
func newSite(t *testing.T) (*site, *tab) {
	url := os.Getenv("CONSOLE_STACK_URL")
	if url == "" {
		return newEmbeddedSite(t, "")
	}
	s, b := &site{t: t, url: url, token: os.Getenv("CONSOLE_STACK_TOKEN")}, newTab(t, url)
	for _, feed := range decode[api.FeedList](s, s.call("GET feeds", "")).Feeds {
		s.call("DELETE feeds/"+feed.Name, "")
	}
	b.signIn(s.token)
	return s, b
}

// newEmbeddedSite returns a server on a free loopback port, which the test may stop and start.
func newEmbeddedSite(t *testing.T, token string) (*site, *tab) {
	s := &site{t: t, dir: t.TempDir(), token: token, url: "http://127.0.0.1:0"}
	s.start()
	t.Cleanup(func() { s.stop() })
	return s, newTab(t, s.url)
}

// start serves the site's folder, at the same address as before if it has run before.
func (s *site) start() {
	backend, err := server.OpenDir(s.dir)
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan string, 1), make(chan error, 1)
	config := server.Config{
		Listen: strings.TrimPrefix(s.url, "http://"), Token: s.token, AllowPush: []string{"127.0.0.1/32"},
		Ready: func(url string) { ready <- url },
	}
	backend.Blobs = heldBlobs{backend.Blobs, &s.packs}
	s.backend = backend
	go func() { done <- server.Serve(ctx, backend, config) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.t.Error(err)
		}
	})
	select {
	case s.url = <-ready:
	case err := <-done:
		done <- nil
		s.t.Fatal(err)
	}
}

type heldBlobs struct {
	storage.Blobs
	packs *sync.RWMutex
}

func (b heldBlobs) Put(ctx context.Context, name string, data []byte) error {
	if strings.Contains(name, "/pack/") {
		b.packs.RLock()
		defer b.packs.RUnlock()
	}
	return b.Blobs.Put(ctx, name, data)
}

// holdPacks keeps the server from writing a pack's object until it is released.
func (s *site) holdPacks() (release func()) {
	if s.stop != nil {
		s.packs.Lock()
		release = sync.OnceFunc(s.packs.Unlock)
	} else { // A stack's rig holds them for as long as this answer is open.
		held, err := http.Get(os.Getenv("CONSOLE_STACK_HOLD_URL")) //nolint:bodyclose // release closes it.
		if err != nil {
			s.t.Fatal(err)
		}
		release = func() { _ = held.Body.Close() }
	}
	s.t.Cleanup(release)
	return release
}

// call makes a request such as "PUT feeds/f", which must succeed. Bodies are text, so that the tests
// say exactly what is sent.
func (s *site) call(request, body string) []byte {
	s.t.Helper()
	answer, err := s.send(request, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *site) send(request, body string) ([]byte, error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Close = true
	r.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s gave %s %s", request, response.Status, answer)
	}
	return answer, err
}

func decode[T any](s *site, answer []byte) (v T) {
	s.t.Helper()
	if err := json.Unmarshal(answer, &v); err != nil {
		s.t.Fatal(err)
	}
	return v
}

// fill opens a stream, appends the records, and returns the stream's path.
func (s *site) fill(feed string, records ...string) string {
	s.t.Helper()
	stream := decode[api.Stream](s, s.call("POST feeds/"+feed+"/streams", ""))
	path := fmt.Sprintf("feeds/%s/streams/%d", feed, stream.Stream)
	s.call("POST "+path+"/records", `{"records":[`+strings.Join(records, ",")+`]}`)
	return path
}

func (s *site) commit(feed, message string, records ...string) {
	s.t.Helper()
	s.call("POST "+s.fill(feed, records...)+"/seal", `{"message":`+quote(message)+`}`)
}

// newToken returns the secret of a token with one scope on the feeds that match a pattern.
func (s *site) newToken(scope, pattern string) string {
	s.t.Helper()
	request := fmt.Sprintf(`{"name":%q,"feeds":[%q],"scopes":[%q]}`, rand.Text(), pattern, scope)
	return decode[api.Token](s, s.call("POST tokens", request)).Token
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// numbered fills in a pattern's one verb with each number from first through last, up or down.
func numbered(pattern string, first, last int) []string {
	step := 1
	if last < first {
		step = -1
	}
	var texts []string
	for i := first; i != last+step; i += step {
		texts = append(texts, fmt.Sprintf(pattern, i))
	}
	return texts
}

// seedPolicies makes a feed of three commits:
//
//	commit 1: offsets 0-3  P-1001 to P-1004
//	commit 2: offsets 4-6  P-1002 again unchanged, P-1003 at a new version, P-1003 late at an old one
//	commit 3: offsets 7-9  P-1001 changed, P-1004 deleted, P-1005 added
func (s *site) seedPolicies() {
	policy := func(id, version int, holder, premium, status string) string {
		return fmt.Sprintf(`{"key":"P-%d","version":%d,"value":{"holder":%q,"premium":%s,"status":%q},"headers":{"source":"crm"}}`,
			id, version, holder, premium, status)
	}
	s.call("PUT feeds/policies", `{"require_version":true}`)
	s.commit("policies", "First load",
		policy(1001, 1, "Harbour Freight", "1200.50", "quoted"), policy(1002, 1, "Birch Dental", "310.00", "active"),
		policy(1003, 2, "North Mill", "875.25", "active"), policy(1004, 1, "Kite Cafe", "96.00", "lapsed"))
	s.commit("policies", "Replay from the CRM",
		policy(1002, 1, "Birch Dental", "310.00", "active"), policy(1003, 3, "North Mill", "910.00", "active"),
		policy(1003, 1, "North Mill", "800.00", "quoted"))
	s.commit("policies", "Nightly file",
		policy(1001, 2, "Harbour Freight", "1140.00", "active"), `{"key":"P-1004","version":2,"tombstone":true}`,
		policy(1005, 1, "Slate Roofing", "455.75", "quoted"))
}
