package push

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// leaseTime outlasts a request and the write that settles it.
const leaseTime = RequestTimeout + 5*time.Second

// outcome is what came of trying to claim a subscription's next records.
type outcome int

const (
	claimed  outcome = iota // there is a request to send
	skipped                 // it has passed over records that are not to be sent
	caughtUp                // nothing is left
	waiting                 // for another dispatcher's request, for the next try, or to be resumed
	failed                  // the records cannot be read
)

// claim is one turn at a subscription.
type claim struct {
	outcome outcome
	source  api.LetterSource
	push    catalog.Push // as the claim left it
	request Request
	page    page
}

// page is the records for one request, from the subscription's feed or from its dead letters.
type page struct {
	records  []api.Record
	more     bool
	identity string // tells these records from any others that the subscription is ever sent

	end     api.Position    // of a page of the feed
	redrive catalog.Redrive // for dead letters, what is left after them
}

// pass moves the subscription past the page.
func (p page) pass(ctx context.Context, e *subscription.Editor) error {
	if p.end != "" {
		return e.Pass(ctx, p.end)
	}
	if e.Redrive.Feed == p.redrive.Feed {
		e.Redrive.Next = max(e.Redrive.Next, p.redrive.Next)
	}
	return nil
}

func (d *Dispatcher) claim(ctx context.Context, name string) (c claim, err error) {
	owner := catalog.NewID(d.Rand)
	_, err = d.options.Subscriptions.Edit(ctx, subscription.Ref{Name: name}, nil, func(e *subscription.Editor) (err error) {
		if e.Push == nil {
			return errNoPush(name)
		}
		c, err = d.claimNext(ctx, e, owner)
		c.push = *e.Push
		return err
	})
	return c, err
}

func (d *Dispatcher) claimNext(ctx context.Context, e *subscription.Editor, owner string) (claim, error) {
	p := e.Push
	if p.Paused || record.MicrosOf(e.Now) < max(p.Lease.Expires, p.Failures.Next) {
		return claim{outcome: waiting}, nil
	}
	batch, retrying := p.Batch, p.Batch.ID != ""
	if !retrying {
		batch = newBatch(e)
	}
	p.Lease, p.Batch = catalog.PushLease{}, catalog.PushBatch{}
	next, err := d.read(ctx, e, batch)
	if problem, ok := errors.AsType[*api.Error](err); ok && problem.Status < http.StatusInternalServerError {
		noteFailure(p, problem.Error(), 0, e.Now) // Such as a truncation, which needs a seek.
		return claim{outcome: failed}, nil
	} else if err != nil {
		return claim{}, err
	}

	if len(next.records) == 0 {
		p.Failures, p.Suspects = catalog.PushFailures{}, 0
		if next.more || retrying || batch.Redrive {
			return claim{outcome: skipped}, next.pass(ctx, e)
		}
		return claim{outcome: caughtUp}, next.pass(ctx, e)
	}
	if id := webhookID(e.Stored, next); id != batch.ID {
		batch.ID, batch.Rejections = id, 0
	}
	p.Batch, p.Lease = batch, catalog.PushLease{Owner: owner, Expires: record.MicrosOf(e.Now.Add(leaseTime))}
	request := Request{
		ID: batch.ID, URL: p.Settings.URL, Delivery: api.Delivery{Feed: e.View.Name, Subscription: e.Stored.Name, Records: next.records},
	}
	for _, secret := range unexpired(p.Secrets, e.Now) {
		request.Secrets = append(request.Secrets, secret.Value)
	}
	source := api.LetterSource{Feed: e.View.Name, FeedID: string(e.View.ID), Subscription: e.Stored.Name, SubscriptionID: e.Stored.ID}
	return claim{outcome: claimed, source: source, request: request, page: next}, nil
}

// newBatch chooses what to send next. Dead letters go first, since they are the older records.
func newBatch(e *subscription.Editor) catalog.PushBatch {
	batch := catalog.PushBatch{Limit: e.Push.Settings.MaxRecords, To: e.View.Head.Offset}
	if e.Push.Suspects > 0 {
		batch.Limit = (e.Push.Suspects + 1) / 2
	}
	if e.Redrive.Pending() {
		batch.Redrive, batch.To = true, e.Redrive.End
	}
	return batch
}

func (d *Dispatcher) read(ctx context.Context, e *subscription.Editor, batch catalog.PushBatch) (page, error) {
	if batch.Redrive {
		return d.readDeadLetters(ctx, e, batch)
	}
	q := api.PageQuery{Mode: e.Push.Settings.Mode, Limit: batch.Limit, MaxBytes: api.MaxPushBytes}
	if batch.To < e.View.Head.Offset && batch.To >= e.View.Floor.Log.Offset {
		q.To = api.AtOffset(batch.To)
	}
	read, err := e.Page(ctx, q)
	return page{records: read.Records, more: read.More, end: read.End, identity: fmt.Sprint("seek ", e.Stored.Seeks)}, err
}

// webhookID is made from the records' offsets, so it cannot ever name others.
func webhookID(s *catalog.Subscription, p page) string {
	sum := sha256.New()
	fmt.Fprintln(sum, s.ID, p.identity)
	for i := range p.records {
		fmt.Fprintln(sum, p.records[i].Offset)
	}
	return fmt.Sprintf("msg_%x", sum.Sum(nil)[:16])
}
