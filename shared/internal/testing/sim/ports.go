package sim

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/format"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// always is the context of a call that has reached the backend, where no caller can stop it.
var always = context.Background()

type blobs struct{ *process }

func (b blobs) Put(ctx context.Context, name string, data []byte) error {
	data = bytes.Clone(data) // It may land after the call.
	return change(ctx, b.process, "put "+name, kindPut, func() error { return b.backend.Blobs.Put(always, name, data) })
}

func (b blobs) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	return call(ctx, b.process, fmt.Sprint("get ", name, " ", offset), kindRead, func() ([]byte, error) {
		return b.backend.Blobs.Get(always, name, offset, length)
	})
}

func (b blobs) List(ctx context.Context, prefix, after string) ([]storage.Object, error) {
	return call(ctx, b.process, "list "+prefix, kindRead, func() ([]storage.Object, error) {
		return b.backend.Blobs.List(always, prefix, after)
	})
}

func (b blobs) Delete(ctx context.Context, names []string) error {
	return change(ctx, b.process, "delete "+strings.Join(names, " "), kindOther, func() error {
		b.model.beforeDelete(names)
		return b.backend.Blobs.Delete(always, names)
	})
}

type table struct{ *process }

func (t table) Get(ctx context.Context, key storage.Key) (storage.Item, error) {
	return call(ctx, t.process, "read "+key.Partition+" "+key.Sort, kindRead, func() (storage.Item, error) {
		t.stallEraser(actorOf(ctx), key)
		return t.backend.Table.Get(always, key)
	})
}

// Query often gives a short page, so that writes come between the items of one answer.
func (t table) Query(ctx context.Context, q storage.Query) (storage.Page, error) {
	label := "query " + q.Partition + " " + q.From + " " + q.After
	return call(ctx, t.process, label, kindRead, func() (storage.Page, error) {
		if d := t.dice(actorOf(ctx), label); t.faulty && d.chance(t.plan.tearRate) && q.Limit != 1 {
			q.Limit = 1 + d.IntN(2)
		}
		return t.backend.Table.Query(always, q)
	})
}

func (t table) Write(ctx context.Context, w storage.Write) (storage.Item, error) {
	return call(ctx, t.process, describe(w), kindWrite, func() (storage.Item, error) {
		if t.Without.putsOff(w) {
			t.spawn(100*time.Millisecond, func(*actor) { _, _ = t.backend.Table.Write(always, w) })
			return storage.Item{}, nil
		}
		item, err := t.backend.Table.Write(always, t.Without.weaken(w, false))
		if err == nil {
			t.model.afterWrite(w)
		}
		return item, err
	})
}

func (t table) Transact(ctx context.Context, writes []storage.Write) error {
	labels, sent := make([]string, len(writes)), make([]storage.Write, len(writes))
	for i, w := range writes {
		labels[i], sent[i] = describe(w), t.Without.weaken(t.atPlannedLevel(w), slices.ContainsFunc(writes, appends))
	}
	// The table would refuse a check that has lost its only condition, and that is not what a run is to notice.
	sent = slices.DeleteFunc(sent, func(w storage.Write) bool { return t.Without != "" && w.Op == storage.Check && len(w.If) == 0 })
	return change(ctx, t.process, strings.Join(labels, " + "), kindTransaction, func() error {
		err := t.backend.Table.Transact(always, sent)
		if err == nil {
			t.model.afterWrite(sent...)
		}
		return err
	})
}

// atPlannedLevel stores a new feed or stream as a release from before levels did, so that its migration meets every fault.
func (t table) atPlannedLevel(w storage.Write) storage.Write {
	kind, _, _ := strings.Cut(w.Key.Partition, "/")
	if w.Op != storage.Put || t.plan.level >= format.LevelSchemas || (kind != "feed" && kind != "stream") {
		return w
	}
	w.Set = slices.Clone(w.Set)
	for i := range w.Set {
		switch attr := &w.Set[i]; attr.Name {
		case "state":
			attr.Text, _, _ = strings.Cut(attr.Text, "/")
		case "format":
			attr.Int = int64(t.plan.level)
		}
	}
	return w
}

func describe(w storage.Write) string {
	label := [...]string{
		storage.Put: "store ", storage.Update: "update ", storage.Delete: "remove ", storage.Check: "check ",
	}[w.Op] + w.Key.Partition + " " + w.Key.Sort
	if w.Op == storage.Update && len(w.Set) > 0 {
		label += " " + w.Set[0].Name
	}
	return label
}

type queue struct{ *process }

// Send loses, repeats and delays messages. One for a job queue starts a function.
func (q queue) Send(ctx context.Context, to storage.Address, body string, delay time.Duration) error {
	label := "send " + string(to) + " " + body
	return change(ctx, q.process, label, kindOther, func() (err error) {
		d, copies, lateness := q.dice(actorOf(ctx), label), 1, time.Millisecond
		if q.faulty && d.chance(q.plan.messageRate) {
			copies, lateness = pick(d, 0, 0, 1, 2), q.plan.stall(d, q.now())
			q.count(fmt.Sprint("a message has ", copies, " late copies"))
		}
		for range copies {
			if after := delay + d.upTo(lateness); to.IsJobQueue() {
				q.spawn(after, func(a *actor) {
					_ = tell(a, "handle "+body, func(ctx context.Context, e *engine.Engine) error { return e.Tasks.Handle(ctx, body) })
				})
			} else {
				err = q.backend.Queue.Send(always, to, body, min(after, storage.MaxDelay))
			}
		}
		return err
	})
}

func (q queue) Receive(ctx context.Context, from storage.Address, wait time.Duration) ([]string, error) {
	return call(ctx, q.process, "receive "+string(from), kindRead, func() ([]string, error) {
		q.mu.Unlock()
		defer q.mu.Lock()
		return q.backend.Queue.Receive(always, from, wait)
	})
}

func (q queue) Create(ctx context.Context, name string) (storage.Address, error) {
	return call(ctx, q.process, "create queue "+name, kindOther, func() (storage.Address, error) {
		q.queues[name] = true
		return q.backend.Queue.Create(always, name)
	})
}

func (q queue) Delete(ctx context.Context, name string) error {
	return change(ctx, q.process, "delete queue "+name, kindOther, func() error {
		delete(q.queues, name)
		return q.backend.Queue.Delete(always, name)
	})
}
