// Package webhook posts records to receivers over HTTP, signed as Standard Webhooks specifies.
//
// Whoever administers one feed chooses the URL, so by default a sender goes only by https to public
// addresses, follows no redirect, uses no proxy, and tells nothing of an answer but its status.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
const maxAnswerBytes = 64 << 10

// Sender is a [push.Sender]. It is safe for concurrent use.
type Sender struct {
	allowed    Networks
	network    network
	transports map[string]*http.Transport // by scheme, since the rule for addresses depends on it
}

// New makes a sender that may also push to some networks that are not public.
func New(allowed Networks) *Sender {
	s := &Sender{
		allowed:    allowed,
		network:    network{lookUp: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: connectTimeout}).DialContext},
		transports: map[string]*http.Transport{},
	}
	for _, scheme := range []string{"http", "https"} {
		s.transports[scheme] = &http.Transport{
			DialContext:         func(ctx context.Context, _, address string) (net.Conn, error) { return s.connect(ctx, scheme, address) },
			TLSHandshakeTimeout: push.RequestTimeout, IdleConnTimeout: 30 * time.Second,
			MaxResponseHeaderBytes: maxAnswerBytes, DisableCompression: true,
		}
	}
	return s
}

// Check implements [push.Sender]. A name is judged only once it is resolved, at each connection.
func (s *Sender) Check(text string) error {
	u, err := url.Parse(text)
	if err != nil || s.transports[u.Scheme] == nil || u.Hostname() == "" {
		return api.ErrInvalidRequest.Withf("url must be a whole URL, such as https://example.com/hooks/orders")
	}
	address, err := netip.ParseAddr(u.Hostname())
	if u.Hostname() == "localhost" && !s.allowed.permit(u.Scheme, netip.IPv6Loopback()) {
		address, err = netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	if (err == nil && !s.allowed.permit(u.Scheme, address)) || (u.Scheme == "http" && len(s.allowed) == 0) {
		return api.ErrInvalidRequest.Withf("this server pushes only by https to public addresses, and to the networks " +
			"that `serve --allow-push` or the stack's AllowPushTo names")
	}
	return nil
}

// Send implements [push.Sender].
func (s *Sender) Send(ctx context.Context, req push.Request) (push.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, push.RequestTimeout)
	defer cancel()
	out, err := newRequest(ctx, req, time.Now())
	if err != nil {
		return push.Response{}, errors.New("the request cannot be made from the push's URL and secret")
	}
	answer, err := s.transports[out.URL.Scheme].RoundTrip(out)
	if err != nil {
		return push.Response{}, explain(err)
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswerBytes)
	return push.Response{Status: answer.StatusCode, RetryAfter: wire.RetryAfter(answer.Header)}, nil
}

func newRequest(ctx context.Context, req push.Request, now time.Time) (*http.Request, error) {
	body := appendDelivery(nil, req.Delivery)
	signatures := make([]string, len(req.Secrets))
	for i, secret := range req.Secrets {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, err
		}
		if signatures[i], err = signer.Sign(req.ID, now, body); err != nil {
			return nil, err
		}
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, req.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("User-Agent", "Sealfeed")
	out.Header.Set(standardwebhooks.HeaderWebhookID, req.ID)
	out.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	out.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	out.Header["Idempotency-Key"] = nil // This is not sent. It lets net/http retry on finding an idle connection closed.
	if user := out.URL.User; user != nil {
		password, _ := user.Password()
		out.SetBasicAuth(user.Username(), password)
	}
	return out, nil
}

// appendDelivery appends a request's body. The records write themselves, because a general encoder might rewrite a payload.
func appendDelivery(b []byte, delivery api.Delivery) []byte {
	b = fmt.Appendf(b, `{"feed":%q,"subscription":%q,"records":[`, delivery.Feed, delivery.Subscription) // Names need no escapes.
	for i := range delivery.Records {
		r := &delivery.Records[i]
		if i > 0 {
			b = append(b, ',')
		}
		b = r.AppendJSON(b)
		if r.Commit == 0 { // A dead letter whose record has left the feed still has its offset.
			b = fmt.Appendf(b[:len(b)-1], `,"offset":%d}`, r.Offset)
		}
	}
	return append(b, "]}"...)
}

// explain puts a failure in fixed words. The errors of net/http quote the URL, and what the receiver sent.
func explain(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	failed, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errNotAllowed):
		return errNotAllowed
	case unresolved:
		return errors.New("the receiver's name could not be resolved")
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the receiver refused the connection")
	case failed != nil && failed.Op == "dial":
		return errors.New("the receiver could not be reached")
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the receiver did not answer within %v", push.RequestTimeout)
	case untrusted:
		return errors.New("the receiver's TLS certificate is not valid")
	case notTLS:
		return errors.New("the receiver does not speak TLS")
	}
	return errors.New("the connection broke, or the answer was not HTTP")
}
