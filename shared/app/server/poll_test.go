package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// crowd is clients that poll the head of feed "f", each on a connection of its own.
type crowd struct {
	testing.TB
	url     string
	conns   []net.Conn
	readers []*bufio.Reader
}

func newCrowd(t testing.TB, url string) *crowd {
	c := &crowd{TB: t, url: url}
	expect(t, "PUT", url+"/v1/feeds/f", "", "201")
	for range 1000 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		c.conns, c.readers = append(c.conns, conn), append(c.readers, bufio.NewReader(conn))
	}
	return c
}

func (c *crowd) park() {
	for _, conn := range c.conns {
		if _, err := io.WriteString(conn, "GET /v1/feeds/f/poll?from=head&wait=20000 HTTP/1.1\r\nHost: localhost\r\n\r\n"); err != nil {
			c.Fatal(err)
		}
	}
	c.awaitParked(len(c.conns))
}

// awaitParked gives up well before the polls would end by themselves.
func (c *crowd) awaitParked(n int) {
	c.Helper()
	for start := time.Now(); time.Since(start) < 15*time.Second; time.Sleep(10 * time.Millisecond) {
		resp, err := http.Get(c.url + "/metrics")
		if err != nil {
			c.Fatal(err)
		}
		text, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if strings.Contains(string(text), fmt.Sprintf("\nsealfeed_parked_polls %d\n", n)) {
			return
		}
	}
	c.Fatalf("there were never %d parked polls", n)
}

// answers runs cause, and returns how long after its start each poll had an answer with want in it.
func (c *crowd) answers(want string, cause func()) []time.Duration {
	delays := make([]time.Duration, len(c.conns))
	var clients sync.WaitGroup
	start := time.Now()
	for i := range c.conns {
		clients.Go(func() {
			resp, err := http.ReadResponse(c.readers[i], nil)
			if err != nil {
				c.Error(err)
				return
			}
			defer resp.Body.Close()
			if text, _ := io.ReadAll(resp.Body); !strings.Contains(string(text), want) {
				c.Errorf("a poll got %s %s, want %s in it", resp.Status, text, want)
			}
			delays[i] = time.Since(start)
		})
	}
	cause()
	clients.Wait()
	return delays
}

func (c *crowd) commit() {
	expect(c, "POST", c.url+"/v1/feeds/f/records?seal=true", `{"records": [{"value": "news"}]}`, "200")
}

func TestAThousandParkedPolls(t *testing.T) {
	url, stop := start(t, t.TempDir())
	c := newCrowd(t, url)
	c.park()
	expect(t, "PUT", url+"/v1/feeds/other", "", "201")
	expect(t, "POST", url+"/v1/feeds/other/records?seal=true", `{"records": [{"value": "not held up"}]}`, "200")
	expect(t, "GET", url+"/v1/feeds/other/records", "", "not held up")
	c.awaitParked(1000)

	for _, conn := range c.conns[600:] {
		_ = conn.Close()
	}
	c.conns = c.conns[:600]
	c.awaitParked(600)
	c.answers(`"news"`, c.commit)
	expect(t, "GET", url+"/metrics", "", "sealfeed_wakeups_total 1\n")

	c.park()
	c.answers(`"records":[]`, stop)
}

// The time runs from before the append is sent, so it includes making the commit durable.
func BenchmarkCommitToAThousandPolls(b *testing.B) {
	url, _ := start(b, b.TempDir())
	c := newCrowd(b, url)
	var delays []time.Duration
	for b.Loop() {
		c.park()
		delays = append(delays, c.answers(`"news"`, c.commit)...)
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
