package catalog

import (
	"context"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Push is a subscription's webhook. It is part of the subscription's item, so it always agrees with the positions.
type Push struct {
	Settings api.PushSettings `json:"settings"` // with every default filled in
	Secrets  []PushSecret     `json:"secrets"`  // newest first; replaced and never edited
	Rev      int64            `json:"rev"`      // moves with each restart
	Paused   bool             `json:"paused,omitzero"`

	Lease    PushLease    `json:"lease,omitzero"`
	Batch    PushBatch    `json:"batch,omitzero"`
	Failures PushFailures `json:"failures,omitzero"`
	Suspects int          `json:"suspects,omitzero"`  // how many of the next records hold one that the receiver rejects
	SetAside int          `json:"set_aside,omitzero"` // records in a row
}

// PushSecret is a key that requests are signed with.
type PushSecret struct {
	Value   string        `json:"value"`
	Expires record.Micros `json:"expires,omitzero"` // only once it has been replaced
}

// PushLease keeps other dispatchers from sending while one has a request under way.
type PushLease struct {
	Owner   string        `json:"owner"`
	Expires record.Micros `json:"expires"`
}

// PushBatch is how to read a request's records again, so that a retry has the same ones.
type PushBatch struct {
	ID         string     `json:"id"`
	Redrive    bool       `json:"redrive,omitzero"` // they are dead letters
	Limit      int        `json:"limit"`
	To         api.Offset `json:"to"`
	Rejections int        `json:"rejections,omitzero"`
}

// PushFailures is the tries that have failed since one succeeded.
type PushFailures struct {
	Count     int           `json:"count"`
	Since     record.Micros `json:"since"`
	LastError string        `json:"last_error"`
	Next      record.Micros `json:"next"`
}

// Redrive is the part of a dead-letter feed that is still to be sent again: the offsets [Next, End).
type Redrive struct {
	Feed Identity   `json:"feed"`
	Next api.Offset `json:"next"`
	End  api.Offset `json:"end"`
}

// Pending reports whether anything is left to send.
func (r Redrive) Pending() bool { return r.Next < r.End }

// Restart forgets the push's failures, and has the dispatcher try again at once.
func (p *Push) Restart() {
	p.Rev++
	p.Suspects, p.SetAside, p.Batch.Rejections = 0, 0, 0
	if !p.Paused {
		p.Failures = PushFailures{}
	}
}

// PushStatus returns how the subscription's push is doing, or nil if it has none.
func (s *Subscription) PushStatus() *api.PushStatus {
	if s.Push == nil {
		return nil
	}
	failures := s.Push.Failures
	status := &api.PushStatus{State: api.PushActive, Attempts: failures.Count, LastError: failures.LastError, Redriving: s.Redrive.Pending()}
	switch {
	case s.Push.Paused:
		status.State = api.PushPaused
	case failures.Count > 0:
		status.State, status.NextAttempt = api.PushRetrying, new(failures.Next.Time())
	}
	return status
}

// A feed's item says whether it may have push subscriptions, so that a commit to any other feed pays nothing for them.
const (
	attrPush    = "push" // a list, since only a test of a list holds where the attribute is missing
	attrPushRev = "push_rev"

	pushOn, pushOff = "on", "off"
)

func isPushed(feed storage.Item) bool { return slices.Contains(feed.Attr(attrPush).List, pushOn) }

func pushPartition(id FeedID) string { return "pushes/" + string(id) }

func (s *Subscription) pushKey() storage.Key {
	return storage.Key{Partition: pushPartition(s.Feed.ID), Sort: s.Name}
}

// PushTask returns the task that delivers one subscription's records, or with no name, starts all of a feed's pushes.
func PushTask(feed Identity, subscription string) Task {
	return Task{Kind: TaskPush, Feed: feed, Name: subscription}
}

// schedulePushes adds to a commit's writes, whose first is that of the feed's item. The commit either stores
// the task that delivers it, or is refused if the feed has gained a push since it was read.
func (f *Feed) schedulePushes(writes []storage.Write, commit api.CommitNum) []storage.Write {
	if !f.Pushed {
		writes[0].If = append(writes[0].If, storage.Lacks(attrPush, pushOn))
		return writes
	}
	task := PushTask(f.Identity, "")
	task.Rev = sortable(commit)
	return append(writes, task.put())
}

// StartsPush reports whether the change gives the dispatcher work that no commit will announce.
func (change SubscriptionChange) StartsPush() bool {
	old, next := change.Old, change.Next
	return next.Push != nil && (old.Push == nil || old.Push.Rev != next.Push.Rev || old.Redrive.End != next.Redrive.End)
}

// pushWrites returns what must be stored beside a subscription whose push has changed.
func (change SubscriptionChange) pushWrites() (writes []storage.Write) {
	old, next := change.Old, change.Next
	if change.StartsPush() {
		task := PushTask(next.Feed, next.Name)
		task.Rev = change.ID
		writes = append(writes, task.put())
	}
	switch {
	case old.Push == nil && next.Push != nil:
		feed := next.Feed.update()
		feed.Set, feed.Add = []storage.Attr{storage.List(attrPush, pushOn)}, []storage.Attr{storage.Int(attrPushRev, 1)}
		writes = append(writes, feed, storage.Write{Op: storage.Put, Key: next.pushKey()})
	case old.Push != nil && next.Push == nil:
		writes = append(writes, remove(next.pushKey()))
	}
	return writes
}

// Pushes returns the names of a feed's push subscriptions.
func (c *Catalog) Pushes(ctx context.Context, id FeedID) ([]string, error) {
	return queryAs(ctx, c, storage.Query{Partition: pushPartition(id)}, func(item storage.Item) (string, error) { return item.Sort, nil })
}

// ClearPushed stops a feed's commits from scheduling pushes. The caller has found none since it read f.
func (c *Catalog) ClearPushed(ctx context.Context, f *Feed) error {
	w := f.update(storage.Is(storage.Int(attrPushRev, f.PushRev)))
	w.Set = []storage.Attr{storage.List(attrPush, pushOff)}
	return ignoreConditionFailure(c.apply(ctx, w))
}
