package subscription_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/notify"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/meter"
	"github.com/sealfeed/sealfeed/shared/internal/testing/storagetest"
)

// sqsLike waits whole seconds. In a function, it fails the test if a receive could be cancelled.
type sqsLike struct {
	storage.Queue
	t        *testing.T
	function bool
}

func (q sqsLike) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	if q.function && ctx.Done() != nil {
		q.t.Error("a receive can be cancelled")
	}
	return q.Queue.Receive(ctx, from, wait.Truncate(time.Second))
}

// poller is a process that polls the feed's head, or the subscription.
type poller struct {
	*world
	server, ofFeed bool
	waiter         *engine.Engine
}

// everyPoller runs a test for both kinds of process and of poll, on a virtual clock.
func everyPoller(t *testing.T, test func(*poller)) {
	for i, name := range []string{"function/subscription", "server/subscription", "function/feed", "server/feed"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &poller{world: newWorld(t, storage.SystemClock{}), server: i%2 == 1, ofFeed: i >= 2}
				p.restart(nil)
				test(p)
			})
		})
	}
}

func (p *poller) restart(fault storagetest.Fault) {
	ports := p.backend.Ports()
	ports.Queue = sqsLike{ports.Queue, p.T, !p.server}
	if fault != nil {
		ports = storagetest.Inject(ports, fault)
	}
	p.waiter = engine.New(meter.Meter(ports), engine.Options{CacheBytes: 8 << 20})
	if p.server {
		go p.waiter.Hub.Run(p.Context())
		synctest.Wait()
	}
}

// prepare catches up with the head, and returns a poll from there.
func (p *poller) prepare() func(context.Context, time.Duration) (api.Page, error) {
	head, subs := must(p.advance(api.Head))(p).Position, p.waiter.Subscriptions
	return func(ctx context.Context, wait time.Duration) (api.Page, error) {
		if p.ofFeed {
			return subs.PollFeed(ctx, "f", api.PageQuery{From: head}, subscription.Wait{For: wait})
		}
		return subs.Poll(ctx, sub, api.SubscriptionQuery{}, subscription.Wait{For: wait})
	}
}

// delay parks a poll, runs meanwhile, commits, and returns the time from then until the poll has the record.
func (p *poller) delay(meanwhile func()) time.Duration {
	p.Helper()
	poll, answer := p.prepare(), make(chan api.Page)
	go func() {
		page, err := poll(p.Context(), 20*time.Second)
		if err != nil {
			p.Error(err)
		}
		answer <- page
	}()
	synctest.Wait()
	meanwhile()
	p.commit(keyless(1)...)
	committed := time.Now()
	equal(p, "records", len((<-answer).Records), 1)
	return time.Since(committed)
}

func after(d time.Duration) func() { return func() { time.Sleep(d) } }

// queues returns the wake-up queues that have been registered and still exist.
func (w *world) queues() (names []string) {
	for _, item := range w.backend.Table.Items() {
		if strings.HasPrefix(item.Partition, "waiter/") &&
			w.backend.Queue.Send(w.Context(), storage.Address("wake/"+item.Sort), "probe", 0) == nil {
			names = append(names, item.Sort)
		}
	}
	return names
}

func TestACommitInAnyGapWakesThePollAtOnce(t *testing.T) {
	// A new process has to make its queue, an idle one to register, and a busy one neither.
	for name, idle := range map[string]time.Duration{"new": -1, "idle": 10 * time.Minute, "busy": 0} {
		t.Run(name, func(t *testing.T) {
			everyPoller(t, func(p *poller) {
				for gap, parked := int64(1), false; !parked; gap++ {
					var armed, committed atomic.Bool
					var gaps atomic.Int64
					p.restart(func(_ context.Context, call storagetest.Call, do func() error) error {
						force := func(where string) {
							if armed.Load() && gaps.Add(1) == gap {
								p.Logf("committing %s %s %s", where, call.Method, call.Target)
								p.commit(keyless(1)...)
								committed.Store(true)
							}
						}
						force("before")
						if call.Method != storagetest.QueueReceive {
							defer force("after")
						}
						return do()
					})
					if idle >= 0 {
						p.delay(after(0))
						time.Sleep(idle)
					}
					poll, start := p.prepare(), time.Now()
					armed.Store(true)
					var done sync.WaitGroup
					done.Go(func() {
						if page, err := poll(p.Context(), 20*time.Second); err != nil || len(page.Records) != 1 || time.Since(start) > 0 {
							p.Errorf("gap %d: got %d records and %v after %v", gap, len(page.Records), err, time.Since(start))
						}
					})
					synctest.Wait()
					armed.Store(false)
					if parked = !committed.Load(); parked {
						p.commit(keyless(1)...)
					}
					done.Wait()
				}
			})
		})
	}
}

func TestAPollWithNothingToReadEndsWhereItBegan(t *testing.T) {
	everyPoller(t, func(p *poller) {
		p.commit(keyless(3)...)
		poll := p.prepare()
		first := must(poll(p.Context(), 0))(p)
		equal(p, "queues for a poll that does not wait", p.queues(), nil)
		for _, wait := range []time.Duration{
			time.Millisecond, 600 * time.Millisecond, 900 * time.Millisecond, 7300 * time.Millisecond, time.Hour,
		} {
			start := time.Now()
			equal(p, "the page", must(poll(p.Context(), wait))(p), api.Page{End: first.End, Commit: 1, Head: 1})
			if over := time.Since(start) - min(wait, 20*time.Second); over < 0 || over > 250*time.Millisecond {
				p.Errorf("a wait of %v took %v", wait, time.Since(start))
			}
		}
	})
}

func TestAParkedPollReadsTheTableEveryFiveSeconds(t *testing.T) {
	everyPoller(t, func(p *poller) {
		poll := p.prepare()
		must(poll(p.Context(), time.Second))(p)
		ctx, counts := meter.Start(p.Context())
		go func() { _, _ = poll(ctx, 20*time.Second) }()
		synctest.Wait()
		arrival := counts.Totals()
		if arrival.TableRead > 2 {
			p.Errorf("parking took %v", arrival)
		}
		for reads := int64(1); reads <= 4; reads++ {
			time.Sleep(notify.Recheck)
			synctest.Wait()
			used := counts.Totals()
			equal(p, "reads, writes and GETs", []int64{used.TableRead - arrival.TableRead, used.TableWrite, used.BlobGet}, []int64{reads, 0, 0})
		}
	})
}

func TestAFailureCostsAPollOneRecheckAtMost(t *testing.T) {
	for name, fault := range map[string]storagetest.Fault{
		"wake-up dropped": nil,
		"no receive":      storagetest.Before(storagetest.ErrInjected).On(storagetest.QueueReceive),
		"queue not ready": storagetest.Before(storage.ErrNotFound).On(storagetest.QueueReceive),
		"no queue":        storagetest.Before(storagetest.ErrInjected).On(storagetest.QueueCreate),
		"no registration": storagetest.Before(storagetest.ErrInjected).Naming("waiter/"),
		"no due":          storagetest.Before(storagetest.ErrInjected).Naming("due/"),
	} {
		t.Run(name, func(t *testing.T) {
			everyPoller(t, func(p *poller) {
				if fault == nil {
					p.engine = p.process(storagetest.Before(nil).On(storagetest.QueueSend))
				}
				p.restart(fault)
				if d := p.delay(after(6300 * time.Millisecond)); d == 0 || d > notify.Recheck {
					p.Errorf("the record came after %v", d)
				}
			})
		})
	}
}

func TestADeletedQueueIsMadeAnew(t *testing.T) {
	everyPoller(t, func(p *poller) {
		for _, age := range []time.Duration{0, 7 * time.Second} {
			if d := p.delay(func() {
				time.Sleep(age)
				p.ok(p.backend.Queue.Delete(p.Context(), p.queues()[0]))
			}); d > notify.Recheck {
				p.Errorf("the record came after %v", d)
			}
			equal(p, "the next poll's delay", p.delay(after(3*time.Second)), 0)
			equal(p, "queues", len(p.queues()), 1)
		}
	})
}

func TestTheJanitorDeletesOnlyAbandonedQueues(t *testing.T) {
	everyPoller(t, func(p *poller) {
		sweep := func() { p.ok(p.engine.Tasks.RunDue(p.Context(), storage.UpkeepJobs)) }
		p.delay(after(0))
		kept := p.queues()
		for range 10 {
			time.Sleep(20 * time.Minute)
			equal(p, "delay", p.delay(sweep), 0)
		}
		equal(p, "the queue in use", p.queues(), kept)
		time.Sleep(61 * time.Minute)
		sweep()
		equal(p, "queues that are left", p.queues(), nil)
		equal(p, "the delay after that", p.delay(after(0)), 0)
	})
}

func TestManyPollsShareOneQueue(t *testing.T) {
	everyPoller(t, func(p *poller) {
		poll, start := p.prepare(), time.Now()
		ctx, counts := meter.Start(p.Context())
		var polls sync.WaitGroup
		polls.Go(func() { _, _ = poll(ctx, time.Second) }) // In a function it receives first, and must hand that on.
		synctest.Wait()
		for range 100 {
			polls.Go(func() {
				if page, err := poll(ctx, 20*time.Second); err != nil || len(page.Records) != 1 {
					p.Errorf("got %v, %v", page, err)
				}
			})
		}
		time.Sleep(3 * time.Second)
		p.commit(keyless(1)...)
		polls.Wait()
		equal(p, "time", time.Since(start), 3*time.Second)
		equal(p, "writes: the queue's deletion and one registration", counts.Totals().TableWrite, 2)
	})
}

func TestAPollEndsWithItsClientItsServerOrItsFeed(t *testing.T) {
	everyPoller(t, func(p *poller) {
		poll := p.prepare()
		ends := func(ctx context.Context, cause func(), want error, within time.Duration) {
			p.Helper()
			go func() {
				time.Sleep(time.Second)
				cause()
			}()
			start := time.Now()
			if _, err := poll(ctx, 20*time.Second); !errors.Is(err, want) {
				p.Errorf("got %v, want %v", err, want)
			}
			if d := time.Since(start); d > within {
				p.Errorf("it took %v", d)
			}
		}
		prompt := notify.Recheck // A function sees its receive out.
		if p.server {
			prompt = time.Second
		}
		ctx, hangUp := context.WithCancel(p.Context())
		ends(ctx, hangUp, context.Canceled, prompt)
		ends(p.Context(), p.waiter.Hub.Release, nil, prompt)

		p.restart(nil)
		poll = p.prepare()
		gone := map[bool]error{true: api.ErrFeedNotFound, false: api.ErrSubscriptionNotFound}[p.ofFeed]
		ends(p.Context(), func() { p.ok(p.engine.Feeds.Delete(p.Context(), "f")) }, gone, notify.Recheck)
	})
}

func TestAPollWaitsPastCommitsThatHaveNothingForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, storage.SystemClock{})
		go func() {
			for range 3 {
				time.Sleep(time.Second)
				w.commit(keyless(1)...)
			}
			time.Sleep(time.Second)
			must(w.subs.Seek(t.Context(), sub, api.Earliest))(t)
		}()
		poll := func(q api.SubscriptionQuery) string {
			start := time.Now()
			page := must(w.subs.Poll(t.Context(), sub, q, subscription.Wait{For: 9 * time.Second}))(t)
			must(w.advance(page.End))(t)
			return fmt.Sprint(offsets(page.Records), " after ", time.Since(start))
		}
		equal(t, "one segment", poll(api.SubscriptionQuery{Segments: "2"}), "[2] after 3s")
		equal(t, "a seek", poll(api.SubscriptionQuery{Segments: "2"}), "[2] after 1s")
		equal(t, "up to an old commit", poll(api.SubscriptionQuery{Segments: "9", PageQuery: api.PageQuery{To: "1"}}), "[] after 0s")
		must(w.advance(api.Head))(t)
		must(w.subs.Join(t.Context(), sub, "a", api.JoinRequest{LeaseMS: 4000}))(t)
		equal(t, "a member", poll(api.SubscriptionQuery{Member: "a"}), "[] after 2s")
	})
}
