package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// shutdownGrace bounds what Consume still does once its context is done: the last advance, and leaving.
const shutdownGrace = 5 * time.Second

const defaultLease = 30 * time.Second

// Handler works on one page of a member's records, in offset order. Its context ends, with
// [api.ErrLeaseLost] as the cause, if the records pass to another member meanwhile.
type Handler func(ctx context.Context, records []api.Record) error

// ConsumeOption changes a default of [Subscription.Consume].
type ConsumeOption func(*consumer)

// AsMember names the member. No two running consumers may share a name. By default it is random.
func AsMember(id string) ConsumeOption { return func(c *consumer) { c.query.Member = id } }

// WithLease sets how long the group waits for a member that has died: 30 seconds by default, and at least 1.
func WithLease(d time.Duration) ConsumeOption { return func(c *consumer) { c.lease = d } }

// WithQuery sets the Mode, Since, Limit, MaxBytes and NoPayload of the pages. It must have no From or To.
func WithQuery(q api.PageQuery) ConsumeOption { return func(c *consumer) { c.query.PageQuery = q } }

// UntilIdle makes Consume return nil at the first poll that finds nothing within wait.
func UntilIdle(wait time.Duration) ConsumeOption {
	return func(c *consumer) { c.wait, c.untilIdle = wait, true }
}

// Consume joins the subscription's group and hands this member's share of the records to handler,
// a page at a time. It advances after each page that the handler accepts, keeps the lease while the
// handler works, and joins again if the lease is lost.
//
// It leaves the group and returns when ctx is done or the handler fails. A page that was not
// accepted goes to the next member, so a handler must expect to see a record twice.
func (s *Subscription) Consume(ctx context.Context, handler Handler, options ...ConsumeOption) error {
	s = s.Pin()
	c := &consumer{sub: s, handler: handler, wait: s.client.pollWait}
	for _, option := range options {
		option(c)
	}
	if c.query.From != "" || c.query.To != "" {
		return api.ErrInvalidRequest.Withf("Consume reads from the saved position on: its query cannot have a From or a To")
	}
	c.query.Member, c.lease = cmp.Or(c.query.Member, rand.Text()), cmp.Or(c.lease, defaultLease)
	if err := c.join(ctx); err != nil {
		return err
	}
	err := c.run(ctx)
	if c.unsaved != "" {
		err = cmp.Or(err, c.advance(ctx, c.unsaved))
	}

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = s.Leave(leaving, c.query.Member) // If it fails, the lease runs out instead.
	return err
}

type consumer struct {
	sub       *Subscription
	handler   Handler
	query     api.SubscriptionQuery
	lease     time.Duration
	wait      time.Duration
	untilIdle bool
	unsaved   api.Position // the end of a page that has been handled, to which the next poll advances
}

// handlerError keeps a handler's own errors apart from the consumer's, whatever their codes.
type handlerError struct{ error }

func (c *consumer) join(ctx context.Context) error {
	_, err := c.sub.Join(ctx, c.query.Member, c.lease)
	return err
}

func (c *consumer) run(ctx context.Context) error {
	var saved api.Position
	var wait time.Duration // None while there is a backlog.
	for {
		asked := time.Now()
		page, err := c.sub.AdvanceAndPoll(ctx, c.unsaved, c.query, wait)
		if err == nil || errors.Is(err, api.ErrLeaseLost) || errors.Is(err, api.ErrPositionConflict) {
			c.unsaved = ""
		}
		empty := len(page.Records) == 0
		if err == nil && !empty {
			err = c.whileLeased(ctx, asked, func(ctx context.Context) error { return c.handler(ctx, page.Records) })
		}
		if err == nil && (!empty || page.End != saved) { // An empty page may have passed over other members' records.
			saved, c.unsaved = page.End, page.End
		}
		if failed, ok := errors.AsType[handlerError](err); ok {
			return failed.error
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, api.ErrLeaseLost):
			if err := c.join(ctx); err != nil {
				return err
			}
			saved, wait = "", 0
		case errors.Is(err, api.ErrPositionConflict): // A seek has overruled this page.
			saved, wait = "", 0
		case err != nil:
			return err
		case page.More:
			wait = 0
		case empty && c.untilIdle && wait == c.wait:
			return nil
		default:
			wait = c.wait
		}
	}
}

// advance saves what has been handled, even if ctx has just ended.
func (c *consumer) advance(ctx context.Context, end api.Position) error {
	saving, cancel := withGrace(ctx)
	defer cancel()
	_, err := c.sub.Advance(saving, api.AdvanceRequest{End: end})
	if errors.Is(err, api.ErrLeaseLost) || errors.Is(err, api.ErrPositionConflict) {
		return nil // The page has passed to another member, or a seek has overruled it.
	}
	return err
}

// withGrace returns a context that ends shutdownGrace after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	return extended, func() {
		stop()
		cancel()
	}
}

// whileLeased runs work for as long as the lease, last renewed no sooner than renewed, is sure to hold.
func (c *consumer) whileLeased(ctx context.Context, renewed time.Time, work func(context.Context) error) error {
	if time.Since(renewed) > c.lease*2/3 { // After a stall the page may be another member's by now.
		renewed = time.Now()
		if err := c.renew(ctx); err != nil {
			return err
		}
	}
	working, stop := context.WithCancelCause(ctx)
	kept := make(chan struct{})
	go func() {
		defer close(kept)
		stop(c.keepLease(working, renewed))
	}()
	defer func() {
		stop(nil)
		<-kept
	}()

	err := work(working)
	switch cause := context.Cause(working); {
	case err == nil:
		return nil // The server refuses the advance if the lease is gone.
	case errors.Is(cause, api.ErrLeaseLost):
		return cause
	}
	return handlerError{err}
}

// keepLease renews the lease until ctx is done, or says why it could not.
func (c *consumer) keepLease(ctx context.Context, renewed time.Time) error {
	for sleep(ctx, time.Until(renewed.Add(c.lease/3))) == nil {
		inTime, cancel := context.WithDeadline(ctx, renewed.Add(c.lease))
		renewed = time.Now()
		err := c.renew(inTime)
		cancel()
		if err != nil && ctx.Err() == nil {
			return api.ErrLeaseLost.Withf("member %s could not renew its lease in time: %v", c.query.Member, err)
		}
	}
	return ctx.Err()
}

// renew extends the lease and gives up no segment, since their records are being handled.
func (c *consumer) renew(ctx context.Context) error {
	req := api.JoinRequest{LeaseMS: c.lease.Milliseconds(), Busy: true}
	return c.sub.client.do(ctx, send(http.MethodPut, c.sub.member(c.query.Member), req), discard)
}
