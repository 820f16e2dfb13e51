// Package push posts subscriptions' records to webhooks.
//
// A commit to a feed with a push stores a task in its own transaction. That task starts one for each of the
// feed's push subscriptions, which remains until the subscription has caught up. So an idle push costs nothing,
// and no crash or lost message leaves records unsent. A subscription's task repeats these steps:
//
//  1. Claim: read a page, and in one write take a lease and save how to read that page again. A retry, by any
//     process, therefore has the same records, and the same webhook-id.
//  2. Send the request.
//  3. Settle: in one write, give up the lease and either move past the page or note the failure. A record
//     that is set aside is appended to the dead-letter feed in that same write.
//
// A crash after step 1 leaves a lease, which runs out. The lease only keeps requests from overlapping. That
// no record is skipped or set aside twice rests on step 3, which moves the position only from where the page began.
package push

import (
	"context"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/feed"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/engine/transaction"
)

// RequestTimeout is the longest that a [Sender] may take over a request.
const RequestTimeout = 15 * time.Second

// Sender makes requests to webhooks.
type Sender interface {
	// Check refuses a URL that Send would never connect to. It makes no network call.
	Check(url string) error
	// Send makes one request. Users see its error, which must hold nothing of the URL or of the response.
	Send(context.Context, Request) (Response, error)
}

// Request is one try at delivering some records.
type Request struct {
	ID      string // the same for each try
	URL     string
	Secrets []string // each signs it
	api.Delivery
}

// Response is what counts of a receiver's answer.
type Response struct {
	Status     int
	RetryAfter time.Duration
}

// Options connects a dispatcher to the rest of an engine.
type Options struct {
	Sender        Sender
	Subscriptions *subscription.Manager
	Transactions  *transaction.Coordinator
	Feeds         *feed.Manager
	Sealer        ingest.Sealer
	// Failing is called once a minute for each push that is paused, or has been failing for some minutes.
	Failing func(ctx context.Context, subscription, lastError string)
}

// Dispatcher manages pushes and delivers their records. It is safe for concurrent use.
type Dispatcher struct {
	core.Services
	options Options
}

// New makes a dispatcher.
func New(services core.Services, options Options) *Dispatcher {
	return &Dispatcher{Services: services, options: options}
}
