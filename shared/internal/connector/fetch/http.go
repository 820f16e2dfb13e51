package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/connector/s3client"
)

const (
	silence       = s3client.Silence
	mostRedirects = 10
)

var errRedirect = errors.New("it redirects")

func openHTTP(ctx context.Context, location string, silence time.Duration) (_ *File, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		if err != nil {
			cancel(nil)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil || request.URL.Host == "" { // The error would quote the URL.
		return nil, errors.New("the file's URL is not well-formed")
	}
	shown := (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}).String()

	response, err := newClient(silence).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if untrusted || errors.Is(err, errRedirect) || errors.Is(err, http.ErrSchemeMismatch) {
			return nil, fmt.Errorf("fetching %s: %w", shown, failure.Err)
		}
		return nil, fmt.Errorf("%w: %s: %w", ErrPassing, shown, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(statusError(shown, response.StatusCode), response.Body.Close())
	}
	body := &download{ReadCloser: watchedBody{response.Body, silence, cancel}, shown: shown, size: response.ContentLength}
	return &File{ReadCloser: body, Size: body.size, Path: request.URL.Path, Shown: shown}, nil
}

func newClient(silence time.Duration) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout, transport.DisableKeepAlives = silence, true
	transport.DisableCompression = true // So that the stated length is that of the bytes that are read.
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}
}

// watchedBody fails a read that has had nothing for too long, for which net/http has no timeout.
type watchedBody struct {
	io.ReadCloser
	silence time.Duration
	cancel  context.CancelCauseFunc // of the request
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.silence, func() { b.cancel(fmt.Errorf("nothing came for %v", b.silence)) }).Stop()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // It has the query.
	switch {
	case len(earlier) > mostRedirects:
		return fmt.Errorf("%w more than %d times", errRedirect, mostRedirects)
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return fmt.Errorf("%w from https to %s", errRedirect, next.URL.Scheme)
	}
	return nil
}

func statusError(shown string, status int) error {
	err := fmt.Errorf("%s answered %d %s", shown, status, http.StatusText(status))
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return fmt.Errorf("%w: %w", ErrPassing, err)
	}
	return err
}
