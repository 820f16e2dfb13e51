package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// step is a page that has been handled, ready to be committed.
type step struct {
	end     api.Position
	records int
	proves  bool // the transform has succeeded on some of them
	tx      api.Transaction
	request *request     // of tx; nil for a plain advance
	failure *RecordError // if the page is one dead letter
}

// handle runs the transform on a page, with retries. A failure is the fault of the page's records, and an error is not.
func (p *processor) handle(ctx context.Context, page api.Page, asked time.Time) (handled step, failure, err error) {
	if len(page.Records) == 0 { // It may have passed over other members' records.
		return step{end: page.End}, nil, nil
	}
	input, passed := p.Deletes.sort(page.Records)
	if len(input) == 0 {
		handled, failure = p.newStep(page.End, len(page.Records), p.Output, passed)
		return handled, failure, nil
	}
	retries := p.Retries
	if p.pages.splitting() && len(page.Records) > 1 {
		retries = 0 // The whole page has had them.
	}
	work := func(ctx context.Context) error {
		for try := 0; ; try++ {
			var output []api.Record
			output, failure = p.transform(ctx, slices.Clone(input))
			if fatal, ok := errors.AsType[fatalError](failure); ok {
				return fatal.error
			}
			switch {
			case failure != nil && ctx.Err() != nil:
				return ctx.Err()
			case failure == nil && p.Output == "" && len(output) > 0:
				return api.ErrInvalidRequest.Withf("the transform returned records, but there is no Output for them")
			case failure == nil:
				handled, failure = p.newStep(page.End, len(page.Records), p.Output, withVersions(slices.Concat(output, passed), input))
				handled.proves = true
			}
			if failure == nil || try == retries || errors.Is(failure, api.ErrTooLarge) {
				return nil
			}
			if err := sleep(ctx, backoff(try)); err != nil {
				return err
			}
		}
	}
	if p.member != nil {
		err = p.member.whileLeased(ctx, asked, work)
	} else if err = work(ctx); err != nil {
		err = handlerError{err}
	}
	return handled, failure, err
}

// newStep prepares the request that moves past a page and appends records to a feed.
func (p *processor) newStep(end api.Position, count int, feed string, records []api.Record) (step, error) {
	s := step{end: end, records: count}
	if p.Output == "" && p.DeadLetter == "" {
		return s, nil
	}
	s.tx.Advance = &api.TransactionAdvance{Subscription: p.sub.name, ID: p.sub.ID(), End: end}
	if len(records) > 0 {
		s.tx.Appends = []api.Append{{Feed: feed, Records: records}}
	}
	req, err := p.client.transactionRequest(s.tx)
	s.request = &req
	return s, err
}

// setAside returns the step that makes a dead letter of a record, or the error that ends the run at it.
func (p *processor) setAside(failure *RecordError, end api.Position) (step, error) {
	if p.DeadLetter == "" || failure.Record.Form == api.Tombstone { // Without its tombstone the output would keep a deleted row.
		return step{}, failure
	}
	if p.failures++; p.failures >= api.MaxFailuresInARow {
		return step{}, fmt.Errorf("%d records in a row have failed, so the fault is probably not in them; the last: %w", p.failures, failure)
	}
	letter, err := p.source.Letter(failure.Record, failure.Err.Error())
	if err != nil {
		return step{}, fmt.Errorf("%w; it has no room for a dead letter's headers: %w", failure, err)
	}
	s, err := p.newStep(end, 1, p.DeadLetter, []api.Record{letter})
	s.failure = failure
	return s, err
}

// commit stores the pending steps in order, even if ctx has just ended.
func (p *processor) commit(ctx context.Context) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	for ; len(p.pending) > 0; p.pending = p.pending[1:] {
		s := p.pending[0]
		if s.records == 0 && s.end == p.saved {
			continue
		}
		if err := p.send(ctx, s); err != nil {
			return err
		}
		p.saved = s.end
		p.done += s.records
		if s.failure != nil && p.OnDeadLetter != nil {
			p.OnDeadLetter(s.failure)
		}
	}
	return nil
}

func (p *processor) send(ctx context.Context, s step) error {
	if s.request == nil {
		_, err := p.sub.Advance(ctx, api.AdvanceRequest{End: s.end})
		return err
	}
	result, err := p.client.transact(ctx, s.tx, newWrite(nil).apply(*s.request))
	if err != nil {
		return err
	}
	for i, receipt := range result.Appends {
		p.unsealed[s.tx.Appends[i].Feed] = receipt.Stream
	}
	return nil
}

// sealOutput makes all that was appended readable. Sealing an auto stream seals the earlier ones first.
func (p *processor) sealOutput(ctx context.Context) error {
	for _, feed := range slices.Sorted(maps.Keys(p.unsealed)) {
		_, err := p.client.Feed(feed).Stream(p.unsealed[feed]).Seal(ctx, api.SealRequest{})
		if err != nil && !errors.Is(err, api.ErrStreamTruncated) {
			return fmt.Errorf("the records for feed %s are stored, but sealing them failed: %w", feed, err)
		}
	}
	return nil
}
