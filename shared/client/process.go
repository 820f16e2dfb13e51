package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/wire"
)

// Transform turns a page of records, in offset order, into the records to append. It may be called again with the same
// records, or with a part of them. Only the output of one call is ever stored. An output with no version takes
// that of its key's last input, and a page ends before a key comes again at a lower version.
type Transform func(ctx context.Context, records []api.Record) ([]api.Record, error)

// ProcessOptions are the settings of [Subscription.Process].
type ProcessOptions struct {
	Output     string  // the feed for what the transform returns; without one it must return no records
	DeadLetter string  // the feed for records that fail; it is created if missing
	Deletes    Deletes // what to do with tombstones
	Retries    int     // of a page that fails, before it is split, and of a single record, before it counts as failed

	// Query sets the Mode, Since, Limit, MaxBytes and Segments of the pages. With Group, Member may name this member.
	Query api.SubscriptionQuery
	Group bool          // share the records with the subscription's other members
	Lease time.Duration // with Group; 30 seconds by default

	Follow bool          // keep waiting for records until the context is done
	Wait   time.Duration // without Follow, how long to wait for more records before returning
	Limit  int           // return after this many records; 0 for no limit

	OnDeadLetter func(*RecordError) // if set, called for each record once it is in the dead-letter feed
}

// RecordError is a record that failed on its own, on every try.
type RecordError struct {
	Record api.Record
	Err    error
}

func (e *RecordError) Error() string {
	switch {
	case e.Record.Key == "":
		return fmt.Sprintf("the record at offset %d failed: %v", e.Record.Offset, e.Err)
	case e.Record.Form == api.Tombstone:
		return fmt.Sprintf("the tombstone at offset %d, with key %.200q, failed, and a tombstone is never set aside: %v",
			e.Record.Offset, e.Record.Key, e.Err)
	}
	return fmt.Sprintf("the record at offset %d, with key %.200q, failed: %v", e.Record.Offset, e.Record.Key, e.Err)
}

// Unwrap returns the transform's error.
func (e *RecordError) Unwrap() error { return e.Err }

// Fatal marks a transform's error as no fault of the records, such as a database that is down.
// [Subscription.Process] then returns err at once, without a retry or a dead letter.
func Fatal(err error) error { return fatalError{err} }

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Process passes the subscription's records through transform, exactly once: each page's output is appended in the
// transaction that advances past the page, so no crash, retry or second worker can store it twice or lose it.
// The transform's other effects happen at least once.
//
// A page that keeps failing, or whose output is too large for a transaction, is split until the records at fault are
// found. Without a dead-letter feed, Process advances up to the first and returns a [*RecordError]. With one, each is
// appended there once a later record has succeeded or the head is reached. [api.MaxFailuresInARow] failures in a row
// end the run, as do several failures with no success at all, and those that are still waiting are not appended.
// A tombstone that fails always ends it: see [Deletes].
//
// It returns nil once it has caught up, and its output is then readable.
func (s *Subscription) Process(ctx context.Context, transform Transform, options ProcessOptions) error {
	s = s.Pin()
	p := &processor{
		ProcessOptions: options, client: s.client.Pin(), sub: s, transform: transform,
		pages:    newSplitter(wire.PageLimit(options.Query.Limit)),
		unsealed: map[string]api.StreamNum{},
	}
	if options.Follow {
		p.Wait = s.client.pollWait
	}
	if err := p.start(ctx); err != nil {
		return err
	}
	err := p.run(ctx)

	ending, cancel := withGrace(ctx)
	defer cancel()
	if p.member != nil {
		_ = s.Leave(ending, p.Query.Member) // If it fails, the lease runs out instead.
	}
	if _, stopped := errors.AsType[*RecordError](err); err != nil && !stopped {
		return err
	}
	return errors.Join(err, p.sealOutput(ending))
}

// processor is one call of Process.
type processor struct {
	ProcessOptions
	client    *Client // pins the output and the dead-letter feed
	sub       *Subscription
	transform Transform
	source    api.LetterSource // known only with a dead-letter feed
	member    *consumer        // keeps the lease; nil outside a group

	pages    splitter
	pending  []step                   // read ahead of the saved position, behind a dead letter that is held back
	saved    api.Position             // the end of the last step that was committed
	done     int                      // records in the steps that were committed
	failures int                      // records that have failed since one succeeded
	proven   bool                     // some record has succeeded
	unsealed map[string]api.StreamNum // the last stream that was appended to, by feed
}

func (p *processor) start(ctx context.Context) error {
	switch q := p.Query; {
	case q.From != "" || q.To != "":
		return api.ErrInvalidRequest.Withf("Process reads from the saved position on: its query cannot have a From or a To")
	case p.Retries < 0 || p.Limit < 0 || q.Limit < 0:
		return api.ErrInvalidRequest.Withf("the retries and the limits cannot be negative")
	case p.Group && q.Segments != "":
		return api.ErrInvalidRequest.Withf("a group shares out the segments itself: leave Segments empty")
	case !p.Group && (q.Member != "" || p.Lease != 0):
		return api.ErrInvalidRequest.Withf("a Member or a Lease needs Group")
	case p.Deletes != TransformDeletes && p.Deletes != PassDeletes && p.Deletes != SkipDeletes:
		return api.ErrInvalidRequest.Withf("deletes is pass or skip, not %.40q", p.Deletes)
	case p.Deletes == PassDeletes && p.Output == "":
		return api.ErrInvalidRequest.Withf("to pass deletes on, there must be an output")
	case p.DeadLetter != "" && q.NoPayload:
		return api.ErrInvalidRequest.Withf("a dead letter needs its payload: leave NoPayload off")
	case p.DeadLetter != "" && p.DeadLetter == p.Output:
		return api.ErrInvalidRequest.Withf("the dead letters need a feed of their own, not the output")
	}
	if p.DeadLetter != "" {
		if err := p.openDeadLetters(ctx); err != nil {
			return err
		}
	}
	if !p.Group {
		return nil
	}
	p.Query.Member = cmp.Or(p.Query.Member, rand.Text())
	p.member = &consumer{sub: p.sub, query: p.Query, lease: cmp.Or(p.Lease, defaultLease)}
	return p.member.join(ctx)
}

func (p *processor) openDeadLetters(ctx context.Context) error {
	described, err := p.sub.Describe(ctx)
	if err != nil {
		return err
	}
	p.source = api.LetterSource{Feed: described.Feed, FeedID: described.FeedID, Subscription: described.Name, SubscriptionID: described.ID}
	if described.Feed == p.DeadLetter {
		return api.ErrInvalidRequest.Withf("the dead letters need a feed of their own, not the one that is being read")
	}
	_, err = p.client.Feed(p.DeadLetter).Create(ctx, api.SettingsPatch{})
	if errors.Is(err, api.ErrForbidden) {
		return nil // A token that may only append is enough if the feed exists.
	}
	return err
}

func (p *processor) run(ctx context.Context) error {
	var wait time.Duration // None while there is a backlog.
	for p.Limit == 0 || p.done < p.Limit {
		page, err := p.next(ctx, wait)
		if failed, ok := errors.AsType[handlerError](err); ok {
			return failed.error
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, api.ErrLeaseLost) && p.member != nil:
			if err := p.member.join(ctx); err != nil {
				return err
			}
			p.startOver()
			wait = 0
		case errors.Is(err, api.ErrPositionConflict): // Another worker or a seek came first.
			p.startOver()
			wait = 0
		case err != nil:
			return err
		case page.More || p.pages.splitting() || p.pages.ordered > 0:
			wait = 0
		case len(page.Records) == 0 && !p.Follow && wait == p.Wait:
			return nil
		default:
			wait = p.Wait
		}
	}
	return nil
}

// startOver forgets all that was read ahead of the saved position.
func (p *processor) startOver() {
	p.failures = max(p.failures-len(p.heldLetters()), 0)
	p.pending, p.saved = nil, ""
	p.pages.reset()
}

// held counts the records that are held back: dead letters, and the tombstones among them that bypass the transform.
func (p *processor) held() (records int) {
	for _, s := range p.pending {
		records += s.records
	}
	return records
}

func (p *processor) heldLetters() (letters []*RecordError) {
	for _, s := range p.pending {
		if s.failure != nil {
			letters = append(letters, s.failure)
		}
	}
	return letters
}

// next reads a page and handles it. It commits that page and those before it, unless dead letters must wait.
func (p *processor) next(ctx context.Context, wait time.Duration) (api.Page, error) {
	q := p.Query
	if q.Limit = p.pages.limit(); p.Limit > 0 {
		q.Limit = min(q.Limit, p.Limit-p.done-p.held())
	}
	if len(p.pending) > 0 {
		q.From = p.pending[len(p.pending)-1].end
	}
	asked := time.Now()
	page, err := p.sub.Poll(ctx, q, wait)
	if err != nil {
		return page, err
	}

	count := len(page.Records)
	if p.Output != "" {
		if ordered := p.Deletes.inOrder(page.Records); ordered < count {
			p.pages.cut(ordered)
			return page, nil
		}
	}
	handled, failure, err := p.handle(ctx, page, asked)
	switch {
	case err != nil:
		return page, err
	case failure != nil && count > 1:
		p.pages.split(count, errors.Is(failure, api.ErrTooLarge))
		return page, nil
	case failure != nil:
		if handled, err = p.setAside(&RecordError{page.Records[0], failure}, page.End); err != nil {
			return page, handlerError{err}
		}
		p.pages.found()
	case count > 0:
		p.pages.passed(count)
	case !page.More:
		p.pages.reset()
	}

	p.pending = append(p.pending, handled)
	if handled.proves {
		p.failures, p.proven = 0, true
	}
	return page, p.settle(ctx, !page.More)
}

// settle commits the pending steps, unless their dead letters may yet turn out to be the transform's fault.
func (p *processor) settle(ctx context.Context, atHead bool) error {
	letters := p.heldLetters()
	switch {
	case len(letters) == 0 || p.failures == 0:
		return p.commit(ctx)
	case atHead && !p.proven && p.failures > 1:
		return handlerError{fmt.Errorf("%d records have failed and none has succeeded, so the fault is probably not in them; the first: %w",
			p.failures, letters[0])}
	case atHead:
		return p.commit(ctx)
	case p.done+p.held() == p.Limit:
		return handlerError{fmt.Errorf("%w; no later record within the limit succeeded, so it was not set aside", letters[0])}
	}
	return nil
}
