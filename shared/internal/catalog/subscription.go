package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/frame"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Subscription is a subscription's item. Every change replaces it, on condition that no other has
// been made since it was read, so positions, leases and acknowledgements always agree.
type Subscription struct {
	Name     string        `json:"name"`
	ID       string        `json:"id"` // tells it from others of that name, past and future
	Feed     Identity      `json:"feed"`
	Created  record.Micros `json:"created,omitzero"`  // a restore keeps it; 0 before it was stored
	Restored bool          `json:"restored,omitzero"` // it had another ID before
	Seeks    int64         `json:"seeks,omitzero"`
	Joins    int64         `json:"joins,omitzero"` // the last Member.Epoch that was given out

	Positions  []SegmentsAt      `json:"positions"`
	Members    []Member          `json:"members,omitempty"` // by ID
	Properties map[string]string `json:"properties,omitempty"`

	Push    *Push   `json:"push,omitempty"`
	Redrive Redrive `json:"redrive,omitzero"` // it outlasts the push, so that no dead letter is redriven twice

	Advanced    record.Micros `json:"advanced,omitzero"`
	DeadLetters DeadLetters   `json:"dead_letters,omitzero"`

	Acks   []api.OffsetRange `json:"-"`              // in order, none touching the next
	Acked  int64             `json:"acked,omitzero"` // how many offsets Acks has
	Chunks []AckChunk        `json:"chunks,omitempty"`

	// Changes names the latest changes, newest first, so that a writer whose reply was lost finds its own.
	Changes []string `json:"changes"`
}

// DeadLetters counts the records that a subscription has set aside in a feed since the last redrive.
type DeadLetters struct {
	Feed    string        `json:"feed"`
	FeedID  FeedID        `json:"feed_id,omitzero"` // empty if some were counted without it
	Records int64         `json:"records"`
	Last    record.Micros `json:"last"`
}

// Owns reports whether a stored record is one of the subscription's dead letters, and not one of another that had its name.
func (s *Subscription) Owns(letter *api.Record) bool {
	if !letter.IsDeadLetterOf(s.Feed.Name, s.Name) {
		return false
	}
	id := letter.Headers[api.HeaderSubscriptionID]
	if id == s.ID {
		return true
	}
	// Only its time can tell a letter that has no id, or the one from before a restore.
	return (id == "" || s.Restored) && record.MicrosOf(letter.Time) >= s.Created
}

// SegmentsAt is where some segments stand.
type SegmentsAt struct {
	Segments string       `json:"segments"`
	Position api.Position `json:"position"` // a cursor
}

// Member is a consumer's lease.
type Member struct {
	ID       string        `json:"id"`
	Epoch    int64         `json:"epoch"` // differs each time that it joins anew
	LeaseMS  int64         `json:"lease_ms"`
	Expires  record.Micros `json:"expires"`
	Segments string        `json:"segments"`
}

// SubscriptionEntry is a subscription in a list. Its feed may have been deleted.
type SubscriptionEntry struct {
	Name string   `json:"name"`
	Feed Identity `json:"feed"`
}

const (
	attrChange        = "change"
	changesRemembered = 8

	sortSubscription = "state"
)

func subscriptionKey(name string) storage.Key {
	return storage.Key{Partition: "subscription/" + name, Sort: sortSubscription}
}

// subscriptionList is the partition that lists a feed's subscriptions, or everyone's if id is empty.
func subscriptionList(id FeedID) string {
	if id == "" {
		return "subscriptions"
	}
	return "subscriptions/" + string(id)
}

func (s *Subscription) entryKey(list FeedID) storage.Key {
	return storage.Key{Partition: subscriptionList(list), Sort: s.Name}
}

func (s *Subscription) unchanged() storage.Cond {
	return storage.Is(storage.Text(attrChange, s.Changes[0]))
}

// ErrNoSubscription is the error for a subscription that does not exist.
func ErrNoSubscription(name string) error {
	return api.ErrSubscriptionNotFound.Withf("there is no subscription %q: check the name, or create it", name)
}

// SubscriptionSummary returns a subscription without its Acks. Its feed may have been deleted.
func (c *Catalog) SubscriptionSummary(ctx context.Context, name string) (*Subscription, error) {
	item, err := c.get(ctx, subscriptionKey(name))
	if errors.Is(err, storage.ErrNotFound) {
		return nil, ErrNoSubscription(name)
	} else if err != nil {
		return nil, err
	}
	return readSubscription(item)
}

func readSubscription(item storage.Item) (*Subscription, error) {
	s, err := document[Subscription](item)
	if err == nil && len(s.Changes) == 0 {
		err = frame.Unreadable(itemName(item.Key), errors.New("it names no change"))
	}
	return &s, err
}

// TornError means that a subscription's items do not agree. A query can show part of a transaction,
// so that is damage only if it keeps happening at the same change.
type TornError struct {
	Change string // the subscription's latest
	Damage error  // what to report then
}

func (e *TornError) Error() string { return e.Damage.Error() }

// Subscription returns a whole subscription as it was at one moment, or a [*TornError]. Its feed may have been deleted.
func (c *Catalog) Subscription(ctx context.Context, name string) (*Subscription, error) {
	items, err := c.query(ctx, storage.Query{Partition: subscriptionKey(name).Partition})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(items, func(item storage.Item) bool { return item.Sort == sortSubscription })
	if i < 0 {
		return nil, ErrNoSubscription(name)
	}
	s, err := readSubscription(items[i])
	if err != nil {
		return nil, err
	}
	if err := s.readAcks(items); err != nil {
		return nil, &TornError{Change: s.Changes[0], Damage: err}
	}
	return s, nil
}

// Subscriptions lists up to limit subscriptions (0 for all) whose names sort after after: those of a
// feed, or of any if id is empty.
func (c *Catalog) Subscriptions(ctx context.Context, id FeedID, after string, limit int) ([]SubscriptionEntry, error) {
	return queryAs(ctx, c, storage.Query{Partition: subscriptionList(id), After: after, Limit: limit}, document[SubscriptionEntry])
}

// put is the write that stores s as the outcome of that change.
func (s *Subscription) put(change string, condition storage.Cond) storage.Write {
	s.Changes = append([]string{change}, s.Changes[:min(len(s.Changes), changesRemembered-1)]...)
	w := put(subscriptionKey(s.Name), s, condition)
	w.Set = append(w.Set, storage.Text(attrChange, change))
	return w
}

// CreateSubscription stores a subscription whose positions were checked against f's floor. It is
// refused if the name is taken.
func (c *Catalog) CreateSubscription(ctx context.Context, f *Feed, s *Subscription) error {
	return c.transact(ctx, append(s.create(), f.guardFloor())...)
}

func (s *Subscription) create() []storage.Write {
	entry := SubscriptionEntry{s.Name, s.Feed}
	return []storage.Write{s.put(s.ID, storage.Absent()), put(s.entryKey(""), entry), put(s.entryKey(s.Feed.ID), entry)}
}

// SubscriptionChange replaces Old with Next, an edited copy of it.
type SubscriptionChange struct {
	Old, Next *Subscription
	ID        string
	Hold      *Feed // if Next needs records that Old did not, the feed against whose floor its positions were checked
}

// writes returns no writes if nothing has changed.
func (change SubscriptionChange) writes() []storage.Write {
	old, next := change.Old, change.Next
	writes := next.chunkAcks(old)
	if len(writes) == 0 && encode(attrDoc, old).Text == encode(attrDoc, next).Text {
		return nil
	}
	if change.Hold != nil {
		writes = append(writes, change.Hold.guardFloor())
	}
	return slices.Concat([]storage.Write{next.put(change.ID, old.unchanged())}, writes, change.pushWrites())
}

// ChangeSubscription stores a change, on condition that no other has been made since Old was read.
func (c *Catalog) ChangeSubscription(ctx context.Context, change SubscriptionChange) error {
	return c.applyAll(ctx, change.writes())
}

// DeleteSubscription removes every item of a subscription at once. A summary will do.
func (c *Catalog) DeleteSubscription(ctx context.Context, s *Subscription) error {
	writes := []storage.Write{remove(subscriptionKey(s.Name), s.unchanged()), remove(s.entryKey("")), remove(s.entryKey(s.Feed.ID))}
	if s.Push != nil {
		writes = append(writes, remove(s.pushKey()))
	}
	for _, chunk := range s.Chunks {
		writes = append(writes, remove(s.chunkKey(chunk.Slot)))
	}
	return c.transact(ctx, writes...)
}
