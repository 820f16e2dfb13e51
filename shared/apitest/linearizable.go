package apitest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// serial is a feed, its explicit streams and a subscription, as they are if requests come one at a time.
type serial struct {
	log      []string
	streams  [3]serialStream
	position api.Offset
}

type serialStream struct {
	values            []string
	closed, published bool
}

func (a serial) equal(b serial) bool {
	return slices.Equal(a.log, b.log) && a.position == b.position &&
		slices.EqualFunc(a.streams[:], b.streams[:], func(x, y serialStream) bool {
			return slices.Equal(x.values, y.values) && x.closed == y.closed && x.published == y.published
		})
}

// step is a request with its answer. It takes effect on a state, and reports whether the answer fits that.
type step struct {
	name string
	fits func(*serial) bool
}

var serialModel = porcupine.Model{
	Init: func() any { return serial{} },
	Step: func(state, input, _ any) (bool, any) {
		next := state.(serial)
		ok := input.(step).fits(&next)
		return ok, next
	},
	Equal: func(a, b any) bool { return a.(serial).equal(b.(serial)) },
}

// trial is one history in the making.
type trial struct {
	feed
	subscription *client.Subscription
	streams      []*client.Stream
	clock        atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
}

// record runs a request, and adds the steps that it took to the history.
func (t *trial) record(request func() ([]step, error)) error {
	call := t.clock.Add(1)
	steps, err := request()
	returned := t.clock.Add(1)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range steps {
		t.history = append(t.history, porcupine.Operation{Input: s, Call: call, Return: returned})
	}
	return err
}

func (t *trial) appendSealed(value string) ([]step, error) {
	_, err := t.Append(t.s.Context(), []api.Record{put("k", 0, value)}, client.Sealed())
	return []step{{"append and seal " + value, func(s *serial) bool {
		s.log = append(slices.Clip(s.log), value)
		return true
	}}}, err
}

func (t *trial) appendTo(i int, value string) ([]step, error) {
	receipt, err := t.streams[i].Append(t.s.Context(), []api.Record{put("k", 0, value)})
	if errors.Is(err, api.ErrStreamClosed) {
		return []step{{fmt.Sprint("stream ", i, " is closed"), func(s *serial) bool { return s.streams[i].closed }}}, nil
	}
	return []step{{fmt.Sprint("append ", value, " to stream ", i, " at ", receipt.FirstSeq), func(s *serial) bool {
		stream := &s.streams[i]
		stream.values = append(slices.Clip(stream.values), value)
		return !stream.closed && len(stream.values) == int(receipt.FirstSeq)+1
	}}}, err
}

// seal takes two steps, since a stream refuses appends before its records can be read.
func (t *trial) seal(i int) ([]step, error) {
	sealed, err := t.streams[i].Seal(t.s.Context(), api.SealRequest{})
	return []step{
		{fmt.Sprint("close stream ", i), func(s *serial) bool {
			s.streams[i].closed = true
			return true
		}},
		{fmt.Sprint("publish ", sealed.Records, " records of stream ", i), func(s *serial) bool {
			stream := &s.streams[i]
			if !stream.published {
				s.log, stream.published = slices.Concat(s.log, stream.values), true
			}
			return stream.closed && len(stream.values) == int(sealed.Records)
		}},
	}, err
}

// readAll also returns the number of records, for the reader to advance by.
func (t *trial) readAll(seen *api.Offset) ([]step, error) {
	page, err := t.Page(t.s.Context(), api.PageQuery{})
	got := values(page.Records)
	*seen = api.Offset(len(got))
	return []step{{fmt.Sprint("read ", got), func(s *serial) bool { return slices.Equal(s.log, got) }}}, err
}

// advance moves the subscription, if it stands where the caller last saw it or that is not asked.
func (t *trial) advance(to api.Offset, standing *api.Offset, expect bool) ([]step, error) {
	request, from := api.AdvanceRequest{End: api.AtOffset(to)}, *standing
	if expect {
		request.Expect = api.AtOffset(from)
	}
	after, err := t.subscription.Advance(t.s.Context(), request)
	if expect && errors.Is(err, api.ErrPositionConflict) {
		return []step{{fmt.Sprint("the position is not ", from), func(s *serial) bool { return s.position != from }}}, nil
	}
	*standing = after.NextOffset
	return []step{{fmt.Sprintf("advance %+v gives %d", request, after.NextOffset), func(s *serial) bool {
		allowed := !expect || s.position == from
		s.position = max(s.position, to)
		return allowed && s.position == after.NextOffset
	}}}, err
}

func (t *trial) position(standing *api.Offset) ([]step, error) {
	now, err := t.subscription.Describe(t.s.Context())
	*standing = now.NextOffset
	return []step{{fmt.Sprint("the position is ", now.NextOffset), func(s *serial) bool { return s.position == now.NextOffset }}}, err
}

// work makes one client's requests. It moves from each stream to the next, and seals it as it leaves.
func (t *trial) work(worker, requests int) error {
	var seen, standing api.Offset
	for n := range requests {
		value, stream := fmt.Sprint(worker, "/", n), n*len(t.streams)/requests
		err := t.record(func() ([]step, error) {
			switch choice := rand.IntN(9); {
			case (n+1)*len(t.streams)/requests > stream:
				return t.seal(stream)
			case choice < 2:
				return t.appendSealed(value)
			case choice < 4:
				return t.appendTo(stream, value)
			case choice < 6:
				return t.readAll(&seen)
			case choice < 8:
				return t.advance(rand.N(seen+1), &standing, choice == 6)
			default:
				return t.position(&standing)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// linearizable has clients append, seal, read and advance at once. Porcupine then looks for an order
// of the requests, each within its own time, that explains every answer.
func linearizable(s *session) {
	for range s.scaled(4, 1) {
		t := &trial{feed: s.newFeed("")}
		t.subscription = t.Subscription(randomName(), api.Earliest)
		must(t.subscription.Describe(s.Context()))(s)
		for range len(serial{}.streams) {
			t.streams = append(t.streams, must(t.Open(s.Context(), api.OpenRequest{}))(s))
		}
		t.commitFirst()
		s.together(4, func(worker int) error { return t.work(worker, s.scaled(24, 15)) })
		s.ok(t.record(func() ([]step, error) { return t.readAll(new(api.Offset)) }))

		if result := t.check(); result != porcupine.Ok {
			for _, op := range t.history {
				s.Logf("%4d to %4d: %s", op.Call, op.Return, op.Input.(step).name)
			}
			s.Fatalf("the history is not linearizable: %s", result)
		}
		// A stale read at the end must not pass, or the check proves nothing.
		s.ok(t.record(func() ([]step, error) {
			return []step{{"read the first record alone", func(s *serial) bool { return len(s.log) == 1 }}}, nil
		}))
		equal(s, "the verdict on a stale read", t.check(), porcupine.Illegal)
	}
}

// commitFirst starts the log with two records, so that there is something to advance over.
func (t *trial) commitFirst() {
	for _, value := range []string{"first", "second"} {
		t.s.ok(t.record(func() ([]step, error) { return t.appendSealed(value) }))
	}
}

// check prunes the search with the log as it ended, of which every earlier log is the start.
func (t *trial) check() porcupine.CheckResult {
	final, model := values(t.read(api.PageQuery{})), serialModel
	model.Step = func(state, input, output any) (bool, any) {
		ok, next := serialModel.Step(state, input, output)
		log := next.(serial).log
		return ok && len(log) <= len(final) && slices.Equal(log, final[:len(log)]), next
	}
	return porcupine.CheckOperationsTimeout(model, t.history, time.Minute)
}
