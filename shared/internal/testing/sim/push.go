package sim

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/ingest"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

const (
	deadLetterFeed = "dead"
	poison         = "v5" // while there are faults, the receiver rejects this value
)

// pushName is the one subscription of a feed that is pushed. Nothing pulls it.
func pushName(feed string) string { return feed + ".push" }

// webhooks is what the receivers have been sent.
type webhooks struct {
	offsets  map[string][]api.Offset // by webhook-id
	rejected map[string]api.Offset   // the record that was last rejected on its own, by webhook-id
	batches  map[string]string       // the webhook-id that each subscription last claimed

	lettersAppended, lettersCommitted int
}

func newWebhooks() webhooks {
	return webhooks{offsets: map[string][]api.Offset{}, rejected: map[string]api.Offset{}, batches: map[string]string{}}
}

// push starts or changes a feed's push, often just as a commit is made, and then may seek, redrive or stop it.
func (a *actor) push() {
	feed := a.someFeed()
	ref, from := subscription.Ref{Name: pushName(feed)}, pick(a.dice, api.Earliest, api.Head)
	_ = tell(a, "bind "+ref.Name, func(ctx context.Context, e *engine.Engine) error {
		_, _, err := e.Subscriptions.Bind(ctx, ref.Name, feed, from)
		return err
	})
	a.spawn(0, func(rival *actor) { _, _ = rival.send(rival.newBatch(feed, 0), ingest.Batch{Seal: true}) })
	settings := api.PushSettings{
		URL: "receiver", MaxRecords: pick(a.dice, 2, 100), MaxAttempts: pick(a.dice, 1, 2), RetryMS: pick[int64](a.dice, 500, 20_000),
		DeadLetter: pick(a.dice, "", deadLetterFeed, deadLetterFeed),
	}
	_, _ = insist(a, fmt.Sprint("push ", ref.Name, settings), func(ctx context.Context, e *engine.Engine) (api.Push, error) {
		return e.Pushes.Put(ctx, ref, api.PushRequest{PushSettings: settings})
	})
	a.sleep(a.upTo(time.Second))
	switch a.IntN(6) {
	case 0:
		a.seekTo(ref, api.Earliest)
	case 1:
		_ = tell(a, "stop pushing "+ref.Name, func(ctx context.Context, e *engine.Engine) error { return e.Pushes.Delete(ctx, ref) })
	case 2, 3:
		_, _ = ask(a, "redrive "+ref.Name, func(ctx context.Context, e *engine.Engine) (api.Redrive, error) { return e.Pushes.Redrive(ctx, ref) })
	}
}

// receiver is every webhook. Like any other call, a request may be lost, late, or taken without an answer.
type receiver struct{ *process }

func (receiver) Check(string) error { return nil }

func (r receiver) Send(ctx context.Context, req push.Request) (push.Response, error) {
	label := "post " + req.ID
	return call(ctx, r.process, label, kindOther, func() (push.Response, error) {
		r.model.checkRequest(req)
		switch {
		case r.faulty && r.dice(actorOf(ctx), label).chance(0.15):
			return push.Response{Status: http.StatusServiceUnavailable}, nil
		case r.faulty && slices.ContainsFunc(req.Records, func(r api.Record) bool { return string(r.Value) == poison }):
			if len(req.Records) == 1 {
				r.model.webhooks.rejected[req.ID] = req.Records[0].Offset
			}
			return push.Response{Status: http.StatusUnprocessableEntity}, nil
		}
		if s := r.model.subscriptions[req.Subscription]; s != nil {
			for _, record := range req.Records {
				s.delivered[record.Offset] = true
			}
		}
		return push.Response{Status: http.StatusOK}, nil
	})
}

// checkRequest checks that a request has records of its feed, and the same ones as any other with its id.
func (m *model) checkRequest(req push.Request) {
	if earlier, retry := m.webhooks.offsets[req.ID]; retry {
		m.count("a webhook gets a retry")
		m.require(slices.Equal(earlier, offsets(req.Records)), "%s named %v, and then %v", req.ID, earlier, offsets(req.Records))
	}
	m.webhooks.offsets[req.ID] = offsets(req.Records)
	for _, r := range req.Records {
		known := slices.ContainsFunc(m.holders(req.Feed, 0), func(f *feed) bool {
			return int(r.Offset) < len(f.records) && sameContent(r, f.records[r.Offset]) && len(r.Headers) == len(f.records[r.Offset].Headers)
		})
		m.require(known, "%s of subscription %s has %+v", req.ID, req.Subscription, r)
	}
}

// observePush notes what a push has claimed.
func (m *model) observePush(stored *catalog.Subscription) {
	m.webhooks.batches[stored.Name] = stored.Push.Batch.ID
	if stored.Push.Batch.Redrive {
		m.count("a dead letter is redriven")
	}
}

// observeSetAside checks that a push sets aside only a record that the receiver has rejected, and only once for each rejection.
func (m *model) observeSetAside(stored *catalog.Subscription) {
	m.count("a push sets a record aside")
	m.webhooks.lettersAppended++
	s, id := m.subscriptions[stored.Name], m.webhooks.batches[stored.Name]
	offset, rejected := m.webhooks.rejected[id]
	if s != nil && m.require(rejected, "subscription %s has set aside a record that was not rejected", stored.Name) {
		delete(m.webhooks.rejected, id)
		s.delivered[offset] = true
	}
}

// checkPushes checks that the schedule alone gets every push to the head, and that no dead letter is lost.
func (a *actor) checkPushes() {
	a.schedule(time.Minute, time.Minute)
	for _, f := range a.model.live() {
		shown, err := a.model.eye.Subscriptions.Describe(always, subscription.Ref{Name: pushName(f.Name)})
		if errors.Is(err, api.ErrSubscriptionNotFound) || shown.Push == nil || shown.Truncated {
			continue
		}
		a.require(err == nil && shown.Backlog == 0 && *shown.Push == api.PushStatus{State: api.PushActive},
			"the push of feed %s has a backlog of %d, and is %+v: %v", f.Name, shown.Backlog, shown.Push, err)
	}
	w := a.model.webhooks
	a.require(w.lettersCommitted == w.lettersAppended, "%d records were set aside, as %d dead letters", w.lettersAppended, w.lettersCommitted)
}
