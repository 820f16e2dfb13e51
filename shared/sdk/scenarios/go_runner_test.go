package scenarios_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// step has the arguments of every operation.
type step struct {
	Op, URL, Token, Feed, Subscription, Key, Into, Prefix string
	Member, Segments, Output, Right                       string
	From, To, Since, At, End                              api.Position
	Mode                                                  api.Mode
	Records                                               []api.Record
	Appends                                               []api.Append
	Offsets                                               []api.Offset
	Stream                                                api.StreamNum
	Source                                                api.Source
	Push                                                  api.PushRequest
	Seal, Group, Force                                    bool
	Retries, Limit, Commit                                int

	Deletes    client.Deletes
	Keys       []string
	KeyToo     bool               `json:"key_too"`
	DryRun     bool               `json:"dry_run"`
	PageSize   int                `json:"page_size"`
	WaitMS     int                `json:"wait_ms"`
	IfHead     *api.CommitNum     `json:"if_head"`
	IfErasures *int64             `json:"if_erasures"`
	AsOf       api.Date           `json:"as_of"`
	DeadLetter string             `json:"dead_letter"`
	OnConflict api.ConflictPolicy `json:"on_conflict"`
}

// shownRecord is a record as every runner returns it.
type shownRecord struct {
	Key       string            `json:"key"`
	Version   int64             `json:"version"`
	Offset    api.Offset        `json:"offset"`
	Payload   []byte            `json:"payload"`
	Tombstone bool              `json:"tombstone"`
	Headers   map[string]string `json:"headers"`
}

func show(records ...api.Record) object {
	shown := []shownRecord{}
	for _, r := range records {
		shown = append(shown, shownRecord{r.Key, r.Version, r.Offset, r.Value, r.Form == api.Tombstone, r.Headers})
	}
	return object{"records": shown}
}

func collect[T any](items iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func showAll(records iter.Seq2[api.Record, error]) (any, error) {
	all, err := collect(records)
	return show(all...), err
}

type goRunner struct{ client *client.Client }

func (g *goRunner) run(text []byte) ([]byte, error) {
	var s step
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, err
	}
	result, err := g.do(context.Background(), s)
	_, stopped := errors.AsType[*client.RecordError](err)
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case errors.Is(err, errFatal):
		result = object{"error": "fatal"}
	case stopped:
		result = object{"error": "process"}
	case refused:
		result = object{"error": refusal.Code, "floor": refusal.Floor, "index": refusal.Index}
	case err != nil: // The Go client returns a broken connection's own error.
		result = object{"error": api.ErrUnavailable, "detail": err.Error()}
	case result == nil:
		result = object{}
	}
	return encode(result), nil
}

func (g *goRunner) do(ctx context.Context, s step) (_ any, err error) {
	if s.Op == "connect" {
		g.client, err = client.New(s.URL, client.WithToken(s.Token), client.WithRetries(s.Retries))
		return nil, err
	}
	feed := g.client.Feed(s.Feed)
	query := api.PageQuery{From: s.From, To: s.To, Since: s.Since, Mode: s.Mode, Limit: s.PageSize}
	switch s.Op {
	case "create":
		return feed.Create(ctx, api.SettingsPatch{})
	case "info":
		return feed.Describe(ctx)
	case "delete":
		return nil, feed.Delete(ctx)
	case "append":
		if s.Stream != 0 {
			return feed.Stream(s.Stream).Append(ctx, s.Records, s.writeOptions()...)
		}
		return feed.Append(ctx, s.Records, s.writeOptions()...)
	case "open":
		stream, err := feed.Open(ctx, api.OpenRequest{})
		if err != nil {
			return nil, err
		}
		return object{"stream": stream.Number()}, nil
	case "produce":
		if s.Stream == 0 {
			return nil, produce(ctx, feed.Producer(ctx, client.ProducerOptions{}), s.Records)
		}
		return nil, produce(ctx, feed.Stream(s.Stream).Producer(ctx, client.ProducerOptions{}), s.Records)
	case "seal":
		return feed.Stream(s.Stream).Seal(ctx, api.SealRequest{IfHead: s.IfHead, IfErasures: s.IfErasures, Source: s.Source, AsOf: s.AsOf})
	case "abort":
		if s.Force {
			return nil, feed.Stream(s.Stream).ForceAbort(ctx)
		}
		return nil, feed.Stream(s.Stream).Abort(ctx)
	case "read":
		if s.Stream != 0 {
			return showAll(feed.Stream(s.Stream).Records(ctx, query))
		}
		return showAll(feed.Records(ctx, query))
	case "copy":
		records, err := collect(feed.Records(ctx, query))
		if err != nil {
			return nil, err
		}
		return g.client.Feed(s.Into).Append(ctx, records, client.Sealed())
	case "erase":
		return feed.Erase(ctx, api.EraseRequest{Keys: s.Keys, KeyToo: s.KeyToo, DryRun: s.DryRun})
	case "allow":
		return feed.Erase(ctx, api.EraseRequest{Keys: s.Keys, Allow: true})
	case "suppressed":
		keys, err := feed.Suppressed(ctx, s.Keys)
		return object{"suppressed": keys}, err
	case "erasure":
		return feed.Erasure(ctx, s.Key)
	case "erasures":
		erasures, err := collect(feed.Erasures(ctx))
		return object{"listed": len(erasures)}, err
	case "clone":
		return clone(ctx, feed, g.client.Feed(s.Into).Restore("r"))
	case "abort_restore":
		return nil, feed.Restore("r").Abort(ctx)
	case "latest":
		record, err := feed.Latest(ctx, s.Key, s.At)
		if errors.Is(err, api.ErrKeyNotFound) {
			return show(), nil
		}
		return show(record), err
	case "history":
		return showAll(feed.History(ctx, s.Key))
	case "table":
		return showAll(feed.Table(ctx, api.TableQuery{At: s.At, Prefix: s.Prefix, Limit: s.PageSize}))
	case "diff":
		return showChanges(feed.Changes(ctx, api.DiffQuery{From: s.From, To: s.To, Prefix: s.Prefix}))
	case "fork":
		return feed.Fork(ctx, s.Into, s.At)
	case "merge":
		return g.client.Merge(ctx, api.MergeRequest{Left: s.Feed, Right: s.Right, OnConflict: s.OnConflict, Force: s.Force})
	case "revert":
		if s.Commit != 0 {
			return feed.Revert(ctx, api.RevertRequest{Commit: api.AtCommit(api.CommitNum(s.Commit)), Force: s.Force})
		}
		return feed.Revert(ctx, api.RevertRequest{To: s.To, Force: s.Force})
	case "source":
		return g.client.Source(ctx, s.Key)
	case "report_point":
		state, err := g.client.Source(ctx, s.Key)
		if err != nil {
			return nil, err
		}
		state.Revision, state.Point = state.Revision+1, s.AsOf
		return g.client.ReportSource(ctx, s.Key, state)
	case "seal_pending":
		return nil, feed.SealPending(ctx)
	case "pinned_info":
		return feed.WithID(s.Key).Describe(ctx)
	case "trim":
		if s.Force {
			return feed.ForceTrim(ctx, s.To)
		}
		return feed.Trim(ctx, s.To)
	case "compact":
		return feed.Compact(ctx, s.To)
	}
	return g.subscribed(ctx, s, feed.Subscription(s.Subscription, ""))
}

func (g *goRunner) subscribed(ctx context.Context, s step, sub *client.Subscription) (any, error) {
	switch s.Op {
	case "poll":
		query := api.SubscriptionQuery{PageQuery: api.PageQuery{Mode: s.Mode, Limit: s.Limit}, Member: s.Member, Segments: s.Segments}
		page, err := sub.Poll(ctx, query, time.Duration(s.WaitMS)*time.Millisecond)
		result := show(page.Records...)
		result["end"], result["more"] = page.End, page.More
		return result, err
	case "describe":
		return sub.Describe(ctx)
	case "advance":
		return sub.Advance(ctx, api.AdvanceRequest{End: s.End})
	case "ack":
		return sub.Ack(ctx, api.AckRequest{Offsets: s.Offsets})
	case "seek":
		return sub.Seek(ctx, s.To)
	case "join":
		return sub.Join(ctx, s.Member, time.Minute)
	case "unsubscribe":
		return nil, sub.Delete(ctx)
	case "set_push":
		return sub.SetPush(ctx, s.Push)
	case "push":
		return sub.Push(ctx)
	case "delete_push":
		return nil, sub.DeletePush(ctx)
	case "redrive":
		return sub.Redrive(ctx)
	case "transact":
		tx := api.Transaction{Appends: s.Appends}
		if s.End != "" {
			tx.Advance = &api.TransactionAdvance{Subscription: s.Subscription, End: s.End}
		}
		return g.client.Transact(ctx, tx, s.writeOptions()...)
	case "consume":
		var seen []api.Record
		err := sub.Consume(ctx, func(_ context.Context, records []api.Record) error {
			seen = append(seen, records...)
			return nil
		}, client.WithQuery(api.PageQuery{Limit: s.PageSize}), client.UntilIdle(time.Millisecond))
		return show(seen...), err
	case "process":
		options := client.ProcessOptions{Output: s.Output, DeadLetter: s.DeadLetter, Deletes: s.Deletes, Group: s.Group}
		options.Query.Limit = s.PageSize
		return nil, sub.Process(ctx, copyGoodRecords, options)
	}
	panic("no such operation: " + s.Op)
}

func (s step) writeOptions() []client.WriteOption {
	options := []client.WriteOption{client.IdempotencyKey(s.Key)}
	if s.Seal {
		options = append(options, client.Sealed())
	}
	return options
}

func produce(ctx context.Context, producer *client.Producer, records []api.Record) error {
	for _, record := range records {
		if err := producer.Send(ctx, record); err != nil {
			return err
		}
	}
	return producer.Close(ctx)
}

func showChanges(changes iter.Seq2[api.Change, error]) (any, error) {
	all, err := collect(changes)
	shown := []object{}
	for _, c := range all {
		entry := object{"key": c.Key, "fields": c.Fields}
		for name, side := range map[string]*api.KeyValue{"before": c.Before, "after": c.After} {
			if side != nil {
				entry[name] = string(side.Value)
			}
		}
		shown = append(shown, entry)
	}
	return object{"changes": shown}, err
}

var errFatal = errors.New("the database is down")

func copyGoodRecords(_ context.Context, records []api.Record) ([]api.Record, error) {
	for i, r := range records {
		if strings.HasPrefix(r.Key, "bare") {
			records[i] = api.Record{Key: r.Key, Form: r.Form, Value: r.Value}
		}
		if r.Key == "fatal" {
			return nil, client.Fatal(errFatal)
		}
		if strings.HasPrefix(r.Key, "bad") {
			return nil, fmt.Errorf("%s is bad", r.Key)
		}
	}
	return records, nil
}

func clone(ctx context.Context, feed *client.Feed, restore *client.Restore) (_ api.Feed, err error) {
	snapshot, err := feed.Snapshot(ctx, "")
	if err == nil {
		_, err = restore.Begin(ctx, snapshot.Feed)
	}
	for entry, listErr := range feed.Ledger(ctx) {
		err = errors.Join(err, listErr, restore.AddLedgerEntry(ctx, entry))
	}
	for from, to := snapshot.Feed.Trimmed.Offset, snapshot.Feed.Head.Offset; from < to && err == nil; {
		var segment []byte
		if segment, from, err = feed.Segment(ctx, snapshot.ID, from, to); err == nil {
			err = restore.AddSegment(ctx, segment)
		}
	}
	head, headErr := feed.Head(ctx)
	subscription := api.SubscriptionImage{Name: "cloned", Segments: []api.SegmentPosition{{Segments: "0-127", Position: head.Cursor}}}
	if err := errors.Join(err, headErr, feed.ReleaseSnapshot(ctx, snapshot.ID), restore.AddSubscription(ctx, subscription)); err != nil {
		return api.Feed{}, err
	}
	return restore.Finish(ctx, api.FinishRestoreRequest{Lineage: snapshot.Lineage})
}
