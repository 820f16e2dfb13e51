// Package aws is the backend on AWS: S3, DynamoDB and SQS. Its constructors make no network call.
package aws

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// The SDK's defaults suit batch jobs: no time limit on a reply, and seconds between tries. These
// let a call fail, and be tried again, within the 30 s that a request has.
const (
	maxAttempts     = 4
	firstBackoff    = 40 * time.Millisecond // doubled for each try, and jittered
	connectTimeout  = 3 * time.Second
	replyTimeout    = 5 * time.Second
	idleTimeout     = 15 * time.Second // S3 hangs up after about 20
	idleConnections = 128              // for each service; above any fan-out of reads
)

// Resources names what a backend uses.
type Resources struct {
	Bucket string
	Table  string // with the string keys pk and sk
	Queues Queues
}

// New returns the backend, with the system's clock and randomness.
func New(cfg aws.Config, r Resources) storage.Ports {
	return storage.Ports{
		Blobs: NewBlobs(cfg, r.Bucket),
		Table: NewTable(cfg, r.Table),
		Queue: NewQueue(cfg, r.Queues),
		Clock: storage.SystemClock{},
		Rand:  storage.SystemRand{},
	}
}

// Tune returns cfg with short retries and time limits, for a service whose calls are small and quick.
func Tune(cfg aws.Config) aws.Config { return tune(cfg, replyTimeout, replyTimeout) }

// tune limits the wait for a reply to begin, and the whole of each try.
func tune(cfg aws.Config, reply, whole time.Duration) aws.Config {
	cfg.Retryer, cfg.RetryMaxAttempts = newRetryer, 0
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	// Building on the configured client keeps its certificates. Any other kind is the caller's own choice.
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = client.WithTimeout(whole).
			WithDialerOptions(func(d *net.Dialer) { d.Timeout = connectTimeout }).
			WithTransportOptions(func(t *http.Transport) {
				t.TLSHandshakeTimeout = connectTimeout
				t.ResponseHeaderTimeout = reply
				t.IdleConnTimeout = idleTimeout
				t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
			})
	}
	return cfg
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return backoff(attempt), nil
		})
		o.RateLimiter = ratelimit.None // Its refusal would hide the error that caused the retry.
		// S3 answers 409 with these when two writes to one key cross.
		o.Retryables = append(o.Retryables, retry.RetryableErrorCode{
			Codes: map[string]struct{}{"ConditionalRequestConflict": {}, "OperationAborted": {}},
		}, retry.IsErrorRetryableFunc(retryThrottledTransaction))
	})
}

// backoff is the pause after that many failed tries.
func backoff(tries int) time.Duration {
	most := firstBackoff << min(max(tries-1, 0), maxAttempts)
	return most/2 + rand.N(most/2)
}

func errorCode(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

func isThrottle(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[errorCode(err)]
	return ok
}

// failure says what was being done, and marks throttling. It is nil if err is.
func failure(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	if isThrottle(err) {
		err = fmt.Errorf("%w: %w", storage.ErrThrottled, err)
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}
