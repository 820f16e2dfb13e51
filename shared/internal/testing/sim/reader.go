package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/engine/verify"
)

var modes = []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}

// read reads a feed in small pages, which together must be the answer at one moment of the first.
func (a *actor) read() {
	feed := a.someFeed()
	r := reading{mode: pick(a.dice, modes...), from: pick(a.dice, earliest, 0, a.someCommit(feed)), sinceAll: a.chance(0.3)}
	q := r.query()
	q.Limit = pick(a.dice, 2, 5, 1000)
	var moments []moment
	var got []api.Record
	for more := true; more; {
		what := fmt.Sprintf("read %s %+v", feed, q)
		page, err := insist(a, what, func(ctx context.Context, e *engine.Engine) (api.Page, error) { return e.Reader.Page(ctx, feed, q) })
		if err != nil {
			a.checkRefusal(feed, what, err)
			a.checkTruncation(feed, r, moments, err)
			return
		}
		if q.To == "" {
			moments = slices.DeleteFunc(a.model.moments(feed, a.began), func(m moment) bool { return m.head != page.Head })
		}
		got, more, q.From, q.To = append(got, page.Records...), page.More, page.End, api.AtCommit(page.Head)
		if len(moments) > 0 {
			q.To = api.AtCommit(moments[0].head)
		}
		var want []api.Record
		fits := slices.ContainsFunc(moments, func(m moment) (ok bool) {
			if want, ok = r.answer(m); more && len(want) > len(got) {
				want = want[:len(got)]
			}
			return ok && slices.EqualFunc(got, want, sameRecord)
		})
		if !a.require(fits && (len(page.Records) > 0 || !more), "a read of feed %s, %+v, has given offsets %v, not %v",
			feed, r, offsets(got), offsets(want)) {
			return
		}
		a.sleep(a.upTo(pick(a.dice, 0, 0, 0, a.plan.span)))
	}
	a.count("a read is whole in " + string(r.mode))
}

// checkTruncation checks that a read was only told of truncation if it started before the floor, or the floor has risen under it.
func (a *actor) checkTruncation(feed string, r reading, first []moment, err error) {
	if errors.Is(err, api.ErrCommitTruncated) {
		a.count("a read is told of truncation")
		task := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool {
			return r.truncated(m) || len(first) > 0 && (m.feed != first[0].feed || m.floor.Gen != first[0].floor.Gen)
		})
		a.require(task, "a read of feed %s, %+v: %v", feed, r, err)
	}
}

// readStream reads a recent stream in small pages, while it may be sealed under the reader. That must
// give every batch that was acknowledged beforehand, in its place.
func (a *actor) readStream() {
	f := a.model.current(a.someFeed())
	if f == nil || f.Streams == 0 {
		return
	}
	n, want := max(f.Streams-api.StreamNum(a.IntN(2)), 1), map[api.Seq]api.Record{}
	for _, b := range a.model.batches {
		for _, ack := range b.acks {
			for i := 0; ack.Stream == n && slices.Equal(ack.feeds, []*feed{f}) && i < len(b.records); i++ {
				want[ack.FirstSeq+api.Seq(i)] = b.records[i]
			}
		}
	}
	var next api.Seq
	for q, more := (api.PageQuery{Limit: 2}), true; more; {
		page, err := insist(a, fmt.Sprint("read stream ", n, " of ", f.Name),
			func(ctx context.Context, e *engine.Engine) (api.StreamPage, error) {
				return e.Reader.StreamPage(ctx, f.Name, n, q)
			})
		if err != nil || f.deleted != never {
			return
		}
		for _, r := range page.Records {
			sent, known := want[next]
			a.require(r.Seq == next && (!known || sameContent(r, sent)), "stream %d of feed %s has %+v at seq %d", n, f.Name, r, next)
			delete(want, next)
			next++
		}
		q.From, more = page.End, page.More
	}
	a.require(len(want) == 0, "a read of stream %d of feed %s missed %d acknowledged records", n, f.Name, len(want))
	a.count("a stream is read whole")
}

// lookUp asks for a key's winner, a diff, or a verification.
func (a *actor) lookUp() { pick(a.dice, a.latest, a.latest, a.diff, a.diff, a.verify)(a.someFeed()) }

func (a *actor) latest(feed string) {
	key := pick(a.dice, keys...)
	got, err := ask(a, "latest "+feed+" "+key, func(ctx context.Context, e *engine.Engine) (api.Record, error) {
		return e.Reader.Latest(ctx, feed, key, "")
	})
	if err != nil && !errors.Is(err, api.ErrKeyNotFound) {
		return
	}
	fits := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool {
		want := winner(m.held, key)
		return content(want) == "" && err != nil || content(want) != "" && err == nil && sameRecord(got, *want)
	})
	a.require(fits, "the latest of %s in feed %s is not %+v, %v", key, feed, got, err)
}

func (a *actor) diff(feed string) {
	from := a.someCommit(feed)
	diff, err := ask(a, fmt.Sprint("diff ", feed, " from ", from), func(ctx context.Context, e *engine.Engine) (api.Diff, error) {
		return e.Reader.Diff(ctx, feed, api.DiffQuery{From: api.AtCommit(from), To: api.Head}, api.ListQuery{})
	})
	if err != nil {
		return
	}
	var got, want []string
	for _, entry := range slices.Concat(diff.Added, diff.Updated, diff.Deleted) {
		got = append(got, entry.Key)
	}
	slices.Sort(got)
	fits := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool {
		if m.head != diff.To || from > m.head {
			return false
		}
		before := between(m.held, 0, m.ends[from])
		trimmed := m.floor.Trimmed.Offset > 0
		want = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			was, is := winner(before, key), winner(m.held, key)
			mayHaveBeenPresent := trimmed && was == nil && is != nil
			return content(was) == content(is) && !mayHaveBeenPresent
		})
		return slices.Equal(got, want) && diff.Trimmed == trimmed
	})
	a.require(fits, "the diff of feed %s from %d to %d has keys %v, not %v", feed, from, diff.To, got, want)
}

// verify must find no damage, whatever goes on meanwhile.
func (a *actor) verify(feed string) {
	for after, more := "", true; more; more = after != "" {
		step, err := ask(a, "verify "+feed, func(ctx context.Context, e *engine.Engine) (api.Verification, error) {
			return verify.Step(ctx, e.Store, feed, after)
		})
		if err != nil {
			return
		}
		a.require(len(step.Problems) == 0, "verify %s: %+v", feed, step.Problems)
		after = step.Next
	}
}

func (a *actor) poll() {
	feed := a.someFeed()
	a.pollFrom(feed, a.head(feed), pick(a.dice, time.Second, 7*time.Second))
}

// pollFrom waits for what follows a commit, and returns the number of records that came.
func (a *actor) pollFrom(feed string, from api.CommitNum, wait time.Duration) int {
	r := reading{mode: api.Raw, from: from}
	page, err := ask(a, fmt.Sprint("poll ", feed, " from ", from), func(ctx context.Context, e *engine.Engine) (api.Page, error) {
		return e.Subscriptions.PollFeed(ctx, feed, r.query(), subscription.Wait{For: wait})
	})
	if err != nil {
		return 0
	}
	fits := slices.ContainsFunc(a.model.moments(feed, a.began), func(m moment) bool {
		want, ok := r.answer(m)
		return ok && m.head == page.Head && slices.EqualFunc(page.Records, want, sameRecord)
	})
	a.require(fits, "a poll of feed %s from %d gave offsets %v at head %d", feed, from, offsets(page.Records), page.Head)
	a.require(len(page.Records) > 0 || a.now()-a.began >= wait, "a poll of feed %s gave up early", feed)
	return len(page.Records)
}
