package apitest

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/backup"
)

// MoveFeeds backs up feeds of one server while they are in use, restores them on another, and brings them back.
// The place is a folder or an s3:// URL.
func MoveFeeds(t *testing.T, from, to Target, place string) {
	spec := loadSpec(t)
	moveFeeds(newSession(t, from, spec, http.DefaultTransport), newSession(t, to, spec, http.DefaultTransport), place)
}

// backups is [MoveFeeds] within one server, where the feeds must go before they can be restored.
func backups(s *session) { moveFeeds(s, s, s.TempDir()) }

func moveFeeds(from, to *session, location string) {
	place := must(backup.Open(from.Context(), location))(from)
	compacted := from.newFeed(`{"compaction": {"keep_commits": 6}, "seal_after_ms": 900000}`)
	trimmed := from.newFeed(`{"retention": {"max_commits": 8}, "keyed": false}`)
	backUpUnderLoad(place, to, compacted, trimmed)

	fork := compacted.fork("")
	fork.commit(put("merged", 0, "from the fork"))
	must(from.client.Merge(from.Context(), api.MergeRequest{Left: compacted.Name(), Right: fork.Name()}))(from)
	must(compacted.Erase(from.Context(), api.EraseRequest{Keys: []string{"k1"}}))(from)
	fork.commit(put("not merged", 0, "v"))
	must(compacted.Append(from.Context(), []api.Record{put("acknowledged", 0, "and not sealed")}))(from)
	names := []string{compacted.Name(), trimmed.Name(), fork.Name()}
	for _, name := range names { // From here on nothing changes them, so they can be compared.
		off := api.SettingsPatch{Retention: &api.Retention{}, Compaction: &api.Compaction{}}
		must(from.feed(name).Update(from.Context(), off))(from)
		must(from.feed(name).Maintain(from.Context()))(from)
	}
	subscription := compacted.busySubscription()
	oldCursor := must(compacted.Head(from.Context()))(from).Cursor

	for _, trip := range [][2]*session{{from, to}, {to, from}} {
		source, target := trip[0], trip[1]
		source.backUp(place, names...)
		want := source.contents(names)
		for _, name := range names {
			source.ok(source.feed(name).Delete(source.Context()))
		}
		target.restore(place, names...)
		equal(target, "the restored feeds", target.contents(names), want)
	}
	equal(from, "a plain append", compacted.table()["acknowledged"], "and not sealed")
	from.get(compacted.path + "/records?from=" + string(oldCursor)).refused(api.ErrInvalidCursor)
	push := must(subscription.Push(from.Context()))(from)
	equal(from, "the restored push", push.State, api.PushPaused)
	resumed := must(subscription.SetPush(from.Context(), api.PushRequest{PushSettings: push.PushSettings}))(from)
	equal(from, "resuming it shows a secret", resumed.Secret != "", true)
	from.ok(subscription.Delete(from.Context()))
	erasure := must(fork.Erase(from.Context(), api.EraseRequest{Keys: []string{"merged"}}))(from)
	equal(from, "the feeds that an erasure reaches", erasure.Feeds, []string{fork.Name(), compacted.Name()})
}

func (s *session) backUp(place backup.Place, names ...string) []backup.Taken {
	s.Helper()
	return must(backup.Take(s.Context(), s.client, place, names, func(int64) {}))(s)
}

func (s *session) restore(place backup.Place, names ...string) {
	s.Helper()
	choices, _, err := backup.Choose(s.Context(), place, 0, names)
	s.ok(err)
	must(backup.Restore(s.Context(), s.client, place, choices, func(int64) {}))(s)
}

// backUpUnderLoad takes backups while the feeds get commits and maintenance, and checks each against all that was written.
func backUpUnderLoad(place backup.Place, to *session, feeds ...feed) {
	s := feeds[0].s
	written := make([][]api.Record, len(feeds))
	var taken []backup.Taken
	for round := range 3 {
		var group errgroup.Group
		for i, f := range feeds {
			group.Go(func() error { return f.churn(&written[i], s.scaled(12, 5)) })
		}
		if round > 0 {
			taken = append(taken, s.backUp(place, feeds[0].Name(), feeds[1].Name())...)
		}
		s.ok(group.Wait())
	}
	for _, t := range taken {
		choices, _, err := backup.Choose(s.Context(), place, t.Backup, []string{t.Feed})
		s.ok(err)
		restored, image := to.feed(randomName()), choices[0].FeedImage
		choices[0].Settings.Retention, choices[0].Settings.Compaction = api.Retention{}, api.Compaction{}
		must(backup.Restore(s.Context(), to.client, place, []backup.Choice{choices[0].As(restored.Name())}, func(int64) {}))(to)
		all := written[slices.IndexFunc(feeds, func(f feed) bool { return f.Name() == t.Feed })][:image.Head.Offset]
		want := slices.DeleteFunc(slices.Clone(all[image.Trimmed.Offset:]), func(r api.Record) bool {
			later := all[min(r.Offset+1, image.Floor.Offset):image.Floor.Offset]
			return slices.ContainsFunc(later, func(other api.Record) bool { return other.Key == r.Key })
		})
		equal(to, fmt.Sprint("backup ", t.Backup, " of ", t.Feed), restored.read(api.PageQuery{}), want)
		restored.verify()
	}
}

// churn makes commits, with maintenance after every other one, and notes their records as they read.
func (f feed) churn(written *[]api.Record, commits int) error {
	ctx := f.s.Context()
	for i := range commits {
		n := len(*written)
		batch := []api.Record{
			{Key: fmt.Sprint("k", n%5), Form: api.JSON, Value: fmt.Appendf(nil, `{"n":%d.50}`, n%4), Headers: map[string]string{"n": fmt.Sprint(n)}},
			tombstone(fmt.Sprint("k", n%7), 0),
			{Key: fmt.Sprint("once-", n), Form: api.Binary, Value: []byte{0, 255}, Fingerprint: []byte{byte(n)}},
		}
		receipt, err := f.Append(ctx, batch, client.Sealed())
		if err != nil {
			return err
		}
		page, err := f.Page(ctx, api.PageQuery{From: api.AtCommit(receipt.Commit - 1)})
		if *written = append(*written, page.Records...); err == nil && i%2 == 1 {
			_, err = f.Maintain(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// busySubscription has segments at two positions, single acks, a property and a push that never gets through.
func (f feed) busySubscription() *client.Subscription {
	s, ctx := f.s, f.s.Context()
	subscription := f.Subscription(randomName(), "head~4")
	must(subscription.Advance(ctx, api.AdvanceRequest{End: "head~3", Segments: "0-63", Properties: map[string]string{"run": "7"}}))(s)
	must(subscription.Ack(ctx, api.AckRequest{Offsets: []api.Offset{must(f.Head(ctx))(s).NextOffset - 1}}))(s)
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	s.Cleanup(down.Close)
	must(subscription.SetPush(ctx, api.PushRequest{PushSettings: api.PushSettings{URL: down.URL, RetryMS: api.MaxPushRetryMS}}))(s)
	return subscription
}

// feedContents is all that can be read of a feed, without the cursors.
type feedContents struct {
	Feed          api.Feed
	Log           []api.Commit
	Reads         [][]api.Record
	Changes       [][]string
	Base          string // of a merge into the first feed
	Subscriptions []api.Subscription
	Pending       [][]api.Record // of each subscription
}

func (s *session) contents(names []string) (all []feedContents) {
	for _, name := range names {
		f := s.feed(name)
		f.verify()
		c := feedContents{Feed: f.describe(), Log: collect(s, f.Log(s.Context(), ""))}
		c.Feed.ID = ""
		floor := api.AtCommit(c.Feed.Floor)
		for _, mode := range []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes} {
			if c.Feed.Keyed || mode == api.Raw || mode == api.Dedup {
				c.Reads = append(c.Reads, f.read(api.PageQuery{Mode: mode}), f.read(api.PageQuery{Mode: mode, From: floor, To: "head~1"}))
			}
		}
		if c.Feed.Keyed {
			c.Reads = append(c.Reads, collect(s, f.History(s.Context(), "k1")), collect(s, f.History(s.Context(), "k2")))
			c.Changes = [][]string{f.changes(api.Earliest, api.Head), f.changes(floor, api.Head)}
			c.Base = collect(s, s.client.PreviewMerge(s.Context(), api.MergeRequest{Left: names[0], Right: name}))[0].Base
		}
		for _, sub := range collect(s, s.client.Subscriptions(s.Context(), name)) {
			c.Pending = append(c.Pending, must(s.client.Subscription(sub.Name).Page(s.Context(), api.SubscriptionQuery{}))(s).Records)
			sub.Position, sub.LagS, sub.Push = "", 0, nil
			sub.ID, sub.FeedID = "", ""
			for i := range sub.Segments {
				sub.Segments[i].Position = ""
			}
			c.Subscriptions = append(c.Subscriptions, sub)
		}
		all = append(all, c)
	}
	return all
}

// badRestores sends what no backup has. None of it may become a feed.
func badRestores(s *session) {
	ctx, source, target := s.Context(), s.newFeed(""), s.feed(randomName())
	source.commit(put("a", 0, "1"), put("b", 0, "2"))
	source.commit(put("c", 0, "3"))
	snapshot := must(source.Snapshot(ctx, ""))(s)
	segment := func(from, to api.Offset) []byte {
		data, _, err := source.Segment(ctx, snapshot.ID, from, to)
		s.ok(err)
		return data
	}
	first, rest := segment(0, 1), segment(1, 3)
	s.get(source.path+"/snapshots/"+snapshot.ID+"/segments?from=0&to=4").refused(api.ErrInvalidRequest, "0 to 3")
	s.get(s.newFeed("").path + "/snapshots/" + snapshot.ID + "/segments?from=0&to=1").refused(api.ErrSnapshotNotFound)
	s.ok(source.ReleaseSnapshot(ctx, snapshot.ID))
	s.get(source.path + "/snapshots/" + snapshot.ID + "/segments?from=0&to=1").refused(api.ErrSnapshotNotFound)

	refused := func(err error, code api.Code, word string) {
		s.Helper()
		if !errors.Is(err, code) || !strings.Contains(err.Error(), word) {
			s.Errorf("got %v, want %s saying %q", err, code, word)
		}
	}
	_, err := source.Restore("r").Begin(ctx, snapshot.Feed)
	refused(err, api.ErrFeedExists, "never overwrites")
	restore, image := target.Restore("r"), snapshot.Feed
	refused(restore.AddSegment(ctx, first), api.ErrRestoreNotFound, "open")
	image.Settings.SealAfterMS = -1
	_, err = restore.Begin(ctx, image)
	refused(err, api.ErrInvalidRequest, "seal_after_ms")

	must(restore.Begin(ctx, snapshot.Feed))(s)
	s.ok(restore.AddSegment(ctx, rest))
	refused(restore.AddSegment(ctx, first[:len(first)-1]), api.ErrInvalidRequest, "checksum")
	_, err = restore.Finish(ctx, api.FinishRestoreRequest{})
	refused(err, api.ErrInvalidRequest, "offset 0")
	equal(s, "what has arrived", must(restore.Begin(ctx, snapshot.Feed))(s).Stored, []api.OffsetRange{{1, 2}})
	s.ok(restore.AddSegment(ctx, first))
	limited := s.as(s.token([]string{target.Name()}, api.ScopeAdmin).Token)
	limited.do("POST "+target.path+"/restores/r/finish", `{"relative": "`+source.Name()+`"}`).refused(api.ErrForbidden)
	s.ok(restore.Abort(ctx))
	_, err = restore.Finish(ctx, api.FinishRestoreRequest{})
	refused(err, api.ErrRestoreNotFound, "aborted")
	s.get(target.path).refused(api.ErrFeedNotFound)
}
