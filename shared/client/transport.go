package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

const (
	callTimeout   = 2 * time.Minute // of one try: resolving the largest range takes a while
	pollMargin    = 5 * time.Second // beyond a poll's wait
	firstBackoff  = 50 * time.Millisecond
	maxBackoff    = 3 * time.Second
	maxRetryAfter = time.Minute
	maxAnswer     = 64 << 20 // far above any page; it bounds what a server that is not Sealfeed can cost
)

// answer is a response that has been read whole and unpacked.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// call makes a request whose answer is a T in JSON.
func call[T any](ctx context.Context, c *Client, req request) (T, error) {
	var result T
	err := c.do(ctx, req, func(a answer) error { return decodeJSON(a, &result) })
	return result, err
}

func decodeJSON[T any](a answer, into *T) error {
	return json.Unmarshal(a.body, into, jsontext.AllowDuplicateNames(true)) // A payload keeps its members as sent.
}

func discard(answer) error { return nil }

// do makes a request, with retries, and hands a successful answer to decode.
func (c *Client) do(ctx context.Context, req request, decode func(answer) error) error {
	if req.err != nil {
		return req.err
	}
	mayHaveLanded := false
	for try := 0; ; try++ {
		a, err := c.try(ctx, req)
		if err == nil {
			if err := decode(a); err != nil {
				return fmt.Errorf("%s %s: the answer is not Sealfeed's: %w", req.method, c.base+req.path, err)
			}
			return nil
		}
		if mayHaveLanded && req.gone != "" && errors.Is(err, req.gone) {
			return nil
		}
		mayHaveLanded = mayHaveLanded || !neverSent(err)
		if ctx.Err() != nil || try >= c.retries || !transient(err) || req.once && mayHaveLanded {
			return err
		}
		if stop := sleep(ctx, max(backoff(try), retryAfter(err))); stop != nil {
			return fmt.Errorf("%w, while waiting to try again after: %w", stop, err)
		}
	}
}

func (c *Client) try(ctx context.Context, req request) (answer, error) {
	pool, timeout := c.calls, callTimeout
	if req.wait > 0 {
		pool, timeout = c.polls, req.wait+pollMargin
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	out, err := http.NewRequestWithContext(ctx, req.method, c.base+req.target(), bytes.NewReader(req.body))
	if err != nil {
		return answer{}, err
	}
	for name, value := range map[string]string{
		"Authorization":    when(c.token != "", "Bearer "+c.token),
		"Accept":           req.accept,
		"Accept-Encoding":  when(!c.loopback, "zstd"),
		"Content-Type":     req.contentType,
		"Content-Encoding": req.encoding,
		"Idempotency-Key":  req.key,
	} {
		if value != "" {
			out.Header.Set(name, value)
		}
	}
	resp, err := pool.Do(out)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	a := answer{status: resp.StatusCode, header: resp.Header}
	if a.body, err = readBody(resp); err != nil {
		return answer{}, &url.Error{Op: req.method, URL: c.base + req.path, Err: fmt.Errorf("reading the answer: %w", err)}
	}
	if a.status/100 != 2 {
		return answer{}, a.problem()
	}
	return a, req.pin.learn(resp.Header.Get(api.IDHeader))
}

func readBody(resp *http.Response) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(resp.ContentLength, 0), maxAnswer)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(resp.Body, maxAnswer+1)); err != nil {
		return nil, err
	}
	if body.Len() > maxAnswer {
		return nil, api.ErrTooLarge.Withf("it has more than %d bytes", maxAnswer)
	}
	if resp.Header.Get("Content-Encoding") == "zstd" {
		return decompress(body.Bytes())
	}
	return body.Bytes(), nil
}

// problem is the error that a failed answer stands for. One from a gateway or proxy has no code,
// and gets the nearest.
func (a answer) problem() *api.Error {
	e := new(api.Error)
	if !strings.HasPrefix(a.header.Get("Content-Type"), "application/problem+json") || decodeJSON(a, e) != nil || e.Code == "" {
		e = gatewayCode(a.status).Withf("HTTP %d from something other than Sealfeed, such as a gateway: %.200q",
			a.status, bytes.TrimSpace(a.body))
		e.Title = http.StatusText(a.status)
	}
	e.Status, e.RequestID, e.RetryAfter = a.status, a.header.Get("Request-Id"), wire.RetryAfter(a.header)
	return e
}

func gatewayCode(status int) api.Code {
	switch {
	case status >= 500, status == http.StatusRequestTimeout:
		return api.ErrUnavailable
	case status == http.StatusTooManyRequests:
		return api.ErrThrottled
	case status == http.StatusUnauthorized:
		return api.ErrUnauthorized
	case status == http.StatusForbidden:
		return api.ErrForbidden
	case status == http.StatusRequestEntityTooLarge:
		return api.ErrTooLarge
	case status == http.StatusNotFound, status < 400:
		return api.ErrRouteNotFound
	}
	return api.ErrInvalidRequest
}

// transient reports whether the same request could succeed later.
func transient(err error) bool {
	if e, ok := errors.AsType[*api.Error](err); ok {
		return e.Code == api.ErrThrottled || e.Code == api.ErrUnavailable
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// neverSent reports whether a failure came before the request could reach the server.
// Even a throttled request may have taken effect.
func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

func retryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*api.Error](err); ok {
		return min(e.RetryAfter, maxRetryAfter)
	}
	return 0
}

// backoff doubles with each try. The jitter keeps clients that failed together from returning together.
func backoff(try int) time.Duration {
	d := min(firstBackoff<<min(try, 16), maxBackoff)
	return d/2 + rand.N(d/2)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// until repeats step, with growing pauses, until it is done or fails.
// It sees out work that the server answered with 202.
func until(ctx context.Context, step func() (done bool, err error)) error {
	for try := 0; ; try++ {
		if done, err := step(); done || err != nil {
			return err
		}
		if err := sleep(ctx, min(backoff(try), time.Second)); err != nil {
			return err
		}
	}
}
