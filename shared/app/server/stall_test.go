package server

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/testing/memstore"
)

// pipeServer is a server on a virtual clock, with an eighth of the usual memory and the feeds "big" and "small".
// Its connections have no buffers, so a client that does not read stalls it at once.
type pipeServer struct {
	t        *testing.T
	listener pipes
}

func newPipeServer(t *testing.T) pipeServer {
	ports := memstore.New(storage.SystemClock{}, storage.SystemRand{}).Ports()
	a, err := app.New(ports, app.Config{Open: true, MaxInFlightBytes: inFlightBytes / 8})
	if err != nil {
		t.Fatal(err)
	}
	s := pipeServer{t, make(pipes)}
	server := newHTTPServer(a.Handler(app.All), slog.New(slog.DiscardHandler))
	go func() { _ = server.Serve(s.listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Minute) // for the handlers to end
	})
	s.expect(http.StatusCreated, request("PUT /v1/feeds/big", ""))
	s.expect(http.StatusCreated, request("PUT /v1/feeds/small", ""))
	s.expect(http.StatusOK, request("POST /v1/feeds/big/records?seal=true", batchOf(200<<10)))
	return s
}

func batchOf(size int) string { return `{"records": [{"value": "` + strings.Repeat("x", size) + `"}]}` }

func request(line, body string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", line, len(body), body)
}

// send connects, and sends the parts with a pause after each.
func (s pipeServer) send(pause time.Duration, parts ...string) net.Conn {
	conn, served := net.Pipe()
	s.t.Cleanup(func() { _ = conn.Close() })
	s.listener <- served
	go func() {
		for _, part := range parts {
			_, _ = io.Copy(conn, io.LimitReader(strings.NewReader(part), int64(len(part)))) // in small pieces, with no copy of it all
			time.Sleep(pause)
		}
	}()
	return conn
}

func (s pipeServer) expect(status int, request string) { s.expectAnswer(status, s.send(0, request)) }

func (s pipeServer) expectAnswer(status int, conn net.Conn) {
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		s.t.Error(err)
		return
	}
	defer answer.Body.Close()
	if body, err := io.ReadAll(answer.Body); err != nil || answer.StatusCode != status {
		s.t.Errorf("the answer is %s %.200s, %v; want %d", answer.Status, body, err, status)
	}
}

func TestStalledClientsDoNotHoldUpOthers(t *testing.T) {
	upload := request("POST /v1/feeds/big/records", batchOf(1<<20))
	for name, test := range map[string]struct {
		sends   string
		maxWait time.Duration // on the virtual clock
	}{
		"uploads that stop at once":    {upload[:strings.Index(upload, "{")+1], 0},
		"uploads that stop early":      {upload[:100<<10], time.Second},
		"uploads that stop at the end": {upload[:len(upload)-1], time.Second},
		"pages that are not read":      {request("GET /v1/feeds/big/records", ""), time.Second},
		"polls that are not read":      {request("GET /v1/feeds/big/poll", ""), time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newPipeServer(t)
				for range 500 {
					s.send(0, test.sends)
				}
				for _, small := range []string{
					request("GET /v1/feeds/small/records", ""),
					request("POST /v1/feeds/small/records", batchOf(50<<10)),
					request("POST /v1/feeds/small/records", batchOf(10)),
					request("GET /v1/feeds/small/head", ""),
				} {
					synctest.Wait()
					began := time.Now()
					s.expect(http.StatusOK, small)
					if waited := time.Since(began); waited > test.maxWait {
						t.Errorf("%.40q waited %v", small, waited)
					}
				}
			})
		})
	}
}

func TestAStalledUploadIsCutOffOnlyWhenItsMemoryIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		upload := request("POST /v1/feeds/big/records", batchOf(900<<10))
		s.expectAnswer(http.StatusOK, s.send(10*time.Second, upload[:800<<10], upload[800<<10:]))

		first := s.send(0, upload[:800<<10])
		time.Sleep(time.Second)
		for range 20 {
			s.send(0, upload[:800<<10])
		}
		s.expectAnswer(http.StatusTooManyRequests, first)
	})
}

func TestHalfReadUploadsThatFillTheMemoryAllFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		upload := request("POST /v1/feeds/big/records", batchOf(10)+strings.Repeat(" ", 600<<10))
		var clients sync.WaitGroup
		for range 60 { // Each reserves 256 KiB for its first part, which leaves nothing for the second.
			conn := s.send(100*time.Millisecond, upload[:200<<10], upload[200<<10:])
			clients.Go(func() { s.expectAnswer(http.StatusOK, conn) })
		}
		clients.Wait()
	})
}

func TestARequestInTheMiddleOfABurstDoesNotWaitForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newPipeServer(t)
		burst := func() {
			for range 250 {
				s.send(0, request("GET /v1/feeds/big/records", ""))
			}
			synctest.Wait()
		}
		burst()
		began, conn := time.Now(), s.send(0, request("GET /v1/feeds/small/records", ""))
		synctest.Wait()
		burst()
		s.expectAnswer(http.StatusOK, conn)
		if waited := time.Since(began); waited > time.Second {
			t.Errorf("it waited %v on the virtual clock", waited)
		}
	})
}
