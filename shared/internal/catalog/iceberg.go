package catalog

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// IcebergTable is the item of a feed's Iceberg table. It stays until the feed is purged, so that Rev only rises.
type IcebergTable struct {
	Rev    int64  `json:"rev"`    // moves with each change
	Secret string `json:"secret"` // signs the credentials for its files
	Off    bool   `json:"off,omitzero"`

	Published IcebergSnapshot `json:"published,omitzero"`
	Work      string          `json:"work,omitzero"` // the object that has a refresh under way

	// Oldest is the object that lists the files of the oldest snapshot. No other file from before it is needed.
	Oldest string `json:"oldest,omitzero"`
	Erased int64  `json:"erased,omitzero"` // the feed's Erased.Rev, which all its snapshots have had
	Dirty  bool   `json:"dirty,omitzero"`  // files that must go at once may still be there

	Registered string `json:"registered,omitzero"` // the metadata that another catalog was last given

	Failure IcebergFailure `json:"-"` // any change clears it
}

// IcebergSnapshot is a table's newest snapshot.
type IcebergSnapshot struct {
	Metadata string        `json:"metadata"` // the object with Iceberg's metadata of the whole table
	ID       int64         `json:"id"`
	Commit   api.CommitNum `json:"commit"`
	Trimmed  api.Offset    `json:"trimmed,omitzero"` // where the feed's records began
	Begun    record.Micros `json:"begun"`            // when its refresh did
	Rows     int64         `json:"rows"`
	Bytes    int64         `json:"bytes"`
	Written  int64         `json:"written"`
}

// IcebergFailure is why refreshes fail. It has no key or value.
type IcebergFailure struct {
	Since  record.Micros `json:"since"`
	Count  int           `json:"count"`
	Detail string        `json:"detail"`
}

// Has reports whether the newest snapshot is the feed's table at that commit or a later one, with every trim and erasure.
func (t *IcebergTable) Has(f *Feed, commit api.CommitNum) bool {
	p := t.Published
	return p.Metadata != "" && p.Commit >= commit && p.Trimmed == f.Floor.Trimmed.Offset && t.Erased == f.Floor.Erased.Rev
}

const (
	attrIcebergRev     = "rev"
	attrIcebergFailure = "failure"

	icebergNames = "iceberg-names"
)

func icebergKey(id FeedID) storage.Key {
	return storage.Key{Partition: "iceberg/" + string(id), Sort: "table"}
}

// IcebergTable returns a feed's table. Its Rev is 0 if it has never had one.
func (c *Catalog) IcebergTable(ctx context.Context, id FeedID) (IcebergTable, error) {
	var t IcebergTable
	item, err := c.get(ctx, icebergKey(id))
	if errors.Is(err, storage.ErrNotFound) {
		return t, nil
	} else if err != nil {
		return t, err
	}
	err = cmp.Or(decode(item, attrDoc, &t), decode(item, attrIcebergFailure, &t.Failure))
	return t, err
}

// SaveIcebergTable stores an edited table with some tasks, unless it has been changed since it was read or its feed is gone.
// It is the commit point of a refresh. It returns the table as it then is.
func (c *Catalog) SaveIcebergTable(ctx context.Context, feed Identity, t IcebergTable, tasks ...Task) (IcebergTable, error) {
	t.Rev, t.Failure = t.Rev+1, IcebergFailure{}
	writes := []storage.Write{putNextRev(icebergKey(feed.ID), t, attrIcebergRev, t.Rev-1), check(feedKey(feed.Name), feed.live()...)}
	for _, task := range tasks {
		writes = append(writes, task.put())
	}
	return t, c.transact(ctx, writes...)
}

// FailIcebergTable notes that a refresh has failed, unless the table has been changed since. It stops no other refresh.
func (c *Catalog) FailIcebergTable(ctx context.Context, id FeedID, t IcebergTable, detail string, now time.Time) error {
	failure := IcebergFailure{Since: t.Failure.Since, Count: t.Failure.Count + 1, Detail: detail}
	if failure.Since == 0 {
		failure.Since = record.MicrosOf(now)
	}
	return ignoreConditionFailure(c.apply(ctx, storage.Write{
		Op: storage.Update, Key: icebergKey(id), Set: []storage.Attr{encode(attrIcebergFailure, failure)},
		If: []storage.Cond{storage.Is(storage.Int(attrIcebergRev, t.Rev))},
	}))
}

// DeleteIcebergTable deletes the item of a feed that has been deleted.
func (c *Catalog) DeleteIcebergTable(ctx context.Context, id FeedID) error {
	return c.apply(ctx, remove(icebergKey(id)))
}

// IcebergClaim gives a table's name to a feed. It counts only while that feed is live and has the setting.
type IcebergClaim struct {
	Feed  Identity `json:"feed"`
	Nonce string   `json:"nonce"` // new each time that it is written
}

// Many engines take no account of letter case, so neither do claims.
func claimKey(name api.IcebergName) storage.Key {
	return storage.Key{Partition: icebergNames, Sort: strings.ToLower(name.String())}
}

func (claim IcebergClaim) unchanged() storage.Cond {
	if claim.Nonce == "" {
		return storage.Absent()
	}
	return storage.Is(storage.Text(attrID, claim.Nonce))
}

// IcebergClaimChange puts a feed's claim in the place of the one that was read, which may be zero.
type IcebergClaimChange struct{ Old, New IcebergClaim }

func (change IcebergClaimChange) write() storage.Write {
	w := put(claimKey(api.IcebergNameOf(change.New.Feed.Name)), change.New, change.Old.unchanged())
	w.Set = append(w.Set, storage.Text(attrID, change.New.Nonce))
	return w
}

// IcebergClaim returns the claim on a name, or the zero value.
func (c *Catalog) IcebergClaim(ctx context.Context, name api.IcebergName) (IcebergClaim, error) {
	return getOrZero[IcebergClaim](ctx, c, claimKey(name))
}

// IcebergClaims returns all the claims, in order of their names.
func (c *Catalog) IcebergClaims(ctx context.Context) ([]IcebergClaim, error) {
	return queryAs(ctx, c, storage.Query{Partition: icebergNames}, document[IcebergClaim])
}

// ChangeIcebergClaim is for a feed that has the setting and no claim, as a restored one does.
func (c *Catalog) ChangeIcebergClaim(ctx context.Context, change IcebergClaimChange) error {
	return c.transact(ctx, change.write(), check(feedKey(change.New.Feed.Name), change.New.Feed.live()...))
}

// DeleteIcebergClaim deletes a claim, unless it has been written since it was read.
func (c *Catalog) DeleteIcebergClaim(ctx context.Context, claim IcebergClaim) error {
	return ignoreConditionFailure(c.apply(ctx, remove(claimKey(api.IcebergNameOf(claim.Feed.Name)), claim.unchanged())))
}

// IcebergChange is what goes with a change of a feed's iceberg setting.
type IcebergChange struct {
	Claim   *IcebergClaimChange // nil if it is turned off
	Refresh Task
}

// IcebergPoint is the point that the tables of one source's feeds are being brought to.
type IcebergPoint struct {
	Rev    int64         `json:"rev"`
	Point  api.Date      `json:"point"`
	Chosen record.Micros `json:"chosen"`
	Spread bool          `json:"spread,omitzero"` // each of those tables has a task to go there
}

func icebergPointKey(source string) storage.Key {
	return storage.Key{Partition: sourceKey(source).Partition, Sort: "iceberg"}
}

// IcebergPoint returns a source's point, or the zero value.
func (c *Catalog) IcebergPoint(ctx context.Context, source string) (IcebergPoint, error) {
	return getOrZero[IcebergPoint](ctx, c, icebergPointKey(source))
}

// SaveIcebergPoint stores an edited point, unless it has been changed since it was read.
func (c *Catalog) SaveIcebergPoint(ctx context.Context, source string, point *IcebergPoint) error {
	point.Rev++
	return c.apply(ctx, putNextRev(icebergPointKey(source), point, attrIcebergRev, point.Rev-1))
}
