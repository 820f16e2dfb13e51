package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

// settleTimeout bounds the saving of an outcome, which goes on at shutdown so that a restart need not wait for the lease.
const settleTimeout = 10 * time.Second

// rejections are the statuses by which a receiver blames the records, and not itself.
var rejections = []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// What may happen while a request is under way. Its outcome then does not count.
var (
	errRestarted = errors.New("the push has had a seek or new settings")
	errLeaseLost = errors.New("the push is gone, or another dispatcher has it")
)

// settle stores the outcome of a claim's request. It returns the push as it is then, or a zero one if that did not count.
func (d *Dispatcher) settle(ctx context.Context, c claim, response Response, failure error) (settled catalog.Push, err error) {
	interrupted := failure != nil && ctx.Err() != nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	if !interrupted {
		settled, err = d.apply(ctx, c, response, failure)
	}
	if interrupted || errors.Is(err, errRestarted) || errors.Is(err, api.ErrPositionConflict) {
		settled = catalog.Push{}
		_, err = d.release(ctx, c, nil, func(*subscription.Editor) error { return nil })
	}
	if errors.Is(err, errLeaseLost) {
		return catalog.Push{}, nil
	}
	return settled, err
}

func (d *Dispatcher) apply(ctx context.Context, c claim, response Response, failure error) (catalog.Push, error) {
	if failure == nil && response.Status/100 == 2 {
		return d.release(ctx, c, nil, func(e *subscription.Editor) error {
			p := e.Push
			p.Batch, p.Failures, p.SetAside = catalog.PushBatch{}, catalog.PushFailures{}, 0
			p.Suspects = max(p.Suspects-len(c.page.records), 0)
			return c.page.pass(ctx, e)
		})
	}

	cause := strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", response.Status, http.StatusText(response.Status)))
	if failure != nil {
		cause = failure.Error()
	}
	rejected := slices.Contains(rejections, response.Status) && c.push.Settings.DeadLetter != ""
	if rejected && len(c.page.records) == 1 && c.push.Batch.Rejections+1 >= c.push.Settings.MaxAttempts {
		return d.setAside(ctx, c, cause)
	}
	return d.releaseFailed(ctx, c, nil, func(e *subscription.Editor) error {
		p := e.Push
		if rejected && len(c.page.records) > 1 {
			p.Batch, p.Failures, p.Suspects = catalog.PushBatch{}, catalog.PushFailures{}, len(c.page.records)
			return nil
		}
		if rejected {
			p.Batch.Rejections++
		}
		noteFailure(p, cause, response.RetryAfter, e.Now)
		p.Paused = response.Status == http.StatusGone
		return nil
	})
}

// setAside appends a claim's one record to the dead-letter feed, in the transaction that moves past it.
func (d *Dispatcher) setAside(ctx context.Context, c claim, cause string) (settled catalog.Push, err error) {
	rejected := c.page.records[0]
	letter, err := c.source.Letter(rejected, cause)
	if err != nil {
		return d.releaseFailed(ctx, c, nil, func(e *subscription.Editor) error {
			pause(e, fmt.Sprintf("%s to offset %d, which has no room for a dead letter's headers", cause, rejected.Offset))
			return nil
		})
	}
	appended := api.Append{Feed: c.push.Settings.DeadLetter, Records: []api.Record{letter}}
	if _, err := d.options.Feeds.Create(ctx, appended.Feed, api.SettingsPatch{}); err != nil {
		return settled, err
	}
	err = d.options.Transactions.Append(ctx, appended, func(ctx context.Context, staged []api.Append, store subscription.Store) (err error) {
		settled, err = d.releaseFailed(ctx, c, store, func(e *subscription.Editor) error {
			p := e.Push
			// The next record goes alone too, since rejections often come in a row.
			p.Batch, p.Failures, p.Suspects = catalog.PushBatch{}, catalog.PushFailures{}, 1
			if p.SetAside++; p.SetAside >= api.MaxFailuresInARow {
				pause(e, fmt.Sprintf("%d records in a row were rejected; to the last, %s", p.SetAside, cause))
			}
			e.CountDeadLetters(staged[0])
			return c.page.pass(ctx, e)
		})
		return err
	})
	return settled, err
}

// release gives up a claim's lease, and makes an edit in the same write. If the lease has passed to another it does neither.
func (d *Dispatcher) release(ctx context.Context, c claim, store subscription.Store, edit func(*subscription.Editor) error) (
	settled catalog.Push, err error,
) {
	ref := subscription.Ref{Name: c.request.Subscription}
	_, err = d.options.Subscriptions.Edit(ctx, ref, store, func(e *subscription.Editor) error {
		if e.Push == nil || e.Push.Lease != c.push.Lease {
			return errLeaseLost
		}
		e.Push.Lease = catalog.PushLease{}
		err := edit(e)
		settled = *e.Push
		return err
	})
	return settled, err
}

// releaseFailed is release for a failure, which does not count against a push that has been restarted since.
func (d *Dispatcher) releaseFailed(ctx context.Context, c claim, store subscription.Store, edit func(*subscription.Editor) error) (
	catalog.Push, error,
) {
	return d.release(ctx, c, store, func(e *subscription.Editor) error {
		if e.Push.Rev != c.push.Rev {
			return errRestarted
		}
		return edit(e)
	})
}

// noteFailure puts off the next try: by twice as long as the last time, or as long as the receiver asks.
func noteFailure(p *catalog.Push, cause string, retryAfter time.Duration, now time.Time) {
	const longest = api.MaxPushRetryMS * time.Millisecond
	backoff := time.Duration(min(p.Settings.RetryMS<<min(p.Failures.Count, 30), api.MaxPushRetryMS)) * time.Millisecond
	p.Failures = catalog.PushFailures{
		Count: p.Failures.Count + 1, Since: cmp.Or(p.Failures.Since, record.MicrosOf(now)), LastError: cause,
		Next: record.MicrosOf(now.Add(min(max(backoff, retryAfter), longest))),
	}
}

func pause(e *subscription.Editor, cause string) {
	noteFailure(e.Push, cause, 0, e.Now)
	e.Push.Paused = true
}
