package webhook

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
)

func networks(t *testing.T, texts ...string) Networks {
	parsed, err := ParseNetworks(texts)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func send(t *testing.T, s *Sender, url string, records ...api.Record) (push.Response, error) {
	delivery := api.Delivery{Feed: "f", Subscription: "s", Records: records}
	return s.Send(t.Context(), push.Request{ID: "msg_1", URL: url, Secrets: []string{"whsec_c2VjcmV0"}, Delivery: delivery})
}

// stubbed returns a sender that has no network: every name has the given addresses, and dialling only notes the address.
func stubbed(allowed Networks, addresses *[]string, dialled *[]string) *Sender {
	s := New(allowed)
	s.network = network{
		lookUp: func(context.Context, string, string) (all []netip.Addr, _ error) {
			for _, text := range *addresses {
				all = append(all, netip.MustParseAddr(text))
			}
			return all, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			*dialled = append(*dialled, address)
			return nil, &net.OpError{Op: "dial", Err: errors.New("a stub")}
		},
	}
	return s
}

func TestOnlyPermittedAddressesAreDialled(t *testing.T) {
	private := []string{
		"127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "0.1.2.3", "224.0.0.1",
		"255.255.255.255", "198.18.0.1", "::1", "::", "fe80::1", "fc00::1", "::ffff:10.1.2.3", "64:ff9b::a01:203", "2002:a01:203::1",
	}
	for _, c := range []struct {
		scheme             string
		allowed            Networks
		addresses, dialled []string
	}{
		{"https", nil, private, nil},
		{"https", nil, append(private[:3:3], "11.1.2.3", "2600::1"), []string{"11.1.2.3:8443", "[2600::1]:8443"}},
		{"http", nil, []string{"11.1.2.3"}, nil},
		{"http", networks(t, "10.0.0.0/8"), append(private, "11.1.2.3"), []string{"10.1.2.3:8443", "10.1.2.3:8443"}},
	} {
		var dialled []string
		_, err := send(t, stubbed(c.allowed, &c.addresses, &dialled), c.scheme+"://receiver.invalid:8443/")
		if !slices.Equal(dialled, c.dialled) || errors.Is(err, errNotAllowed) != (c.dialled == nil) {
			t.Errorf("%s to %v with %v allowed dialled %v, and gave %v", c.scheme, c.addresses, c.allowed, dialled, err)
		}
	}
}

func TestANameIsCheckedAtEachConnection(t *testing.T) {
	var dialled []string
	addresses := []string{"11.1.2.3"}
	s := stubbed(nil, &addresses, &dialled)
	_, _ = send(t, s, "https://receiver.invalid/")
	addresses[0] = "10.1.2.3"
	if _, err := send(t, s, "https://receiver.invalid/"); !errors.Is(err, errNotAllowed) || len(dialled) != 1 {
		t.Errorf("it dialled %v, and gave %v", dialled, err)
	}
}

func TestCheckRefusesWhatCouldNeverWork(t *testing.T) {
	strict, lenient := New(nil), New(networks(t, "127.0.0.1/32"))
	for url, want := range map[string][2]bool{
		"https://receiver.invalid/a?b": {true, true},
		"http://receiver.invalid/":     {false, true},
		"https://127.0.0.1/":           {false, true},
		"https://localhost/":           {false, true},
		"http://10.1.2.3/":             {false, false},
		"https://[::1]/":               {false, false},
		"receiver.invalid":             {false, false},
	} {
		if got := [2]bool{strict.Check(url) == nil, lenient.Check(url) == nil}; got != want {
			t.Errorf("by default and with loopback allowed, %s is accepted: %v, want %v", url, got, want)
		}
	}
}

func TestWhatAReceiverSaysStaysOut(t *testing.T) {
	var requests atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Retry-After", "120")
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/private":
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "private words\r\n\r\n")
			_ = conn.Close()
		}
	}))
	defer receiver.Close()

	if _, err := send(t, New(nil), receiver.URL); !errors.Is(err, errNotAllowed) || requests.Load() != 0 {
		t.Errorf("by default a loopback receiver gave %v, after %d requests", err, requests.Load())
	}
	loopback := networks(t, "127.0.0.1/32")
	got, err := send(t, New(loopback), receiver.URL+"/moved")
	if want := (push.Response{Status: http.StatusTemporaryRedirect, RetryAfter: 2 * time.Minute}); got != want || requests.Load() != 1 {
		t.Errorf("a redirect gave %+v, %v, after %d requests", got, err, requests.Load())
	}
	if _, err := send(t, New(loopback), receiver.URL+"/private"); err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("an answer that is not HTTP gave %v", err)
	}
}

func TestAReceiverNeedsAValidCertificate(t *testing.T) {
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		const want = `{"feed":"f","subscription":"s","records":[{"value":{"n":1.50,"s":"<"},"offset":7}]}`
		if string(body) != want || user+":"+password != "me:word" {
			t.Errorf("the receiver got %s from %s:%s", body, user, password)
		}
	}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	defer receiver.Close()
	s, url := New(networks(t, "127.0.0.1/32")), strings.Replace(receiver.URL, "//", "//me:word@", 1)
	if _, err := send(t, s, url); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	s.transports["https"].TLSClientConfig = receiver.Client().Transport.(*http.Transport).TLSClientConfig
	got, err := send(t, s, url, api.Record{Offset: 7, Form: api.JSON, Value: []byte(`{"n":1.50,"s":"<"}`)})
	if got.Status != http.StatusOK {
		t.Errorf("a trusted one gave %+v, %v", got, err)
	}
}
