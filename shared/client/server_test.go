package client_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app/server"
	"github.com/sealfeed/sealfeed/shared/client"
)

// serverURL is a real embedded server, which the tests and examples share.
var serverURL string

func TestMain(m *testing.M) {
	if err := withServer(func() { m.Run() }); err != nil {
		panic(err)
	}
}

func withServer(run func()) error {
	dir, err := os.MkdirTemp("", "sealfeed-client")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	backend, err := server.OpenDir(dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ready, done := make(chan string), make(chan error)
	go func() {
		done <- server.Serve(ctx, backend, server.Config{Listen: "127.0.0.1:0", Ready: func(url string) { ready <- url }})
	}()
	select {
	case err := <-done:
		return err
	case serverURL = <-ready:
	}
	run()
	stop()
	return <-done
}

// newFeed makes an empty feed, in place of any of that name.
func newFeed(name string) *client.Feed {
	c, err := client.New(serverURL)
	check(err)
	feed := c.Feed(name)
	if err := feed.Delete(context.Background()); !errors.Is(err, api.ErrFeedNotFound) {
		check(err)
	}
	check(errorOf(feed.Create(context.Background(), api.SettingsPatch{})))
	return feed
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// commit appends a record for each key, as one commit.
func commit(feed *client.Feed, keys ...string) {
	var records []api.Record
	for _, key := range keys {
		records = append(records, text(key, "value of "+key))
	}
	check(errorOf(feed.Append(context.Background(), records, client.Sealed())))
}

func collect[T any](t *testing.T, values iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for value, err := range values {
		must(t, err)
		all = append(all, value)
	}
	return all
}

func keys(records []api.Record) (joined string) {
	for _, r := range records {
		joined += r.Key
	}
	return joined
}

func TestEveryFormComesBackAsItWasSent(t *testing.T) {
	feed := newFeed("forms")
	records := []api.Record{
		{Key: "a/b?c#d e+f%2F", Version: 1<<63 - 1, HasVersion: true, Value: []byte("\x00<\n"), Headers: map[string]string{"h": "é"}},
		{Form: api.JSON, Value: []byte(`{"a":1.50,"a":"<\u00e9>"}`)},
		{Form: api.Binary, Value: []byte{0xff, 0}, Fingerprint: []byte{1}},
		{Key: "gone", HasVersion: true, Form: api.Tombstone},
	}
	must(t, errorOf(feed.Append(t.Context(), records, client.Sealed())))
	got := collect(t, feed.Records(t.Context(), api.PageQuery{Limit: 1}))
	for i, r := range got {
		got[i] = api.Record{
			Key: r.Key, Version: r.Version, HasVersion: r.HasVersion, Form: r.Form, Value: r.Value, Headers: r.Headers, Fingerprint: r.Fingerprint,
		}
	}
	equal(t, "records", got, records)
	latest, err := feed.Latest(t.Context(), records[0].Key, api.Head)
	must(t, err)
	equal(t, "the value of an awkward key", latest.Value, records[0].Value)
}

func TestIteratorsEndWhileTheFeedGrows(t *testing.T) {
	feed := newFeed("growing")
	commit(feed, "a", "b", "a")
	commit(feed, "c", "d")
	var got []api.Record
	for record, err := range feed.Records(t.Context(), api.PageQuery{Mode: api.Latest, Limit: 1}) {
		must(t, err)
		got = append(got, record)
		commit(feed, "d", "e")
	}
	equal(t, "keys", keys(got), "bacd")
}

func TestListsSpanPages(t *testing.T) {
	const n = 2*api.DefaultPageRecords + 500
	feed := newFeed("long")
	var many, same []string
	for i := range n {
		many, same = append(many, fmt.Sprintf("%05d", i)), append(same, "same")
	}
	commit(feed, many...)
	commit(feed, same...)
	equal(t, "history", len(collect(t, feed.History(t.Context(), "same"))), n)
	equal(t, "a stream", len(collect(t, feed.Stream(1).Records(t.Context(), api.PageQuery{}))), n)

	var changed []string
	for entry, err := range feed.Diff(t.Context(), api.AtCommit(0), api.Head) {
		must(t, err)
		if changed = append(changed, entry.Key); len(changed) == 1 {
			commit(feed, "too late for this diff")
		}
	}
	equal(t, "the diff", changed, append(many, "same"))
}

func TestConcurrentSendersKeepTheirOrder(t *testing.T) {
	const senders, each = 4, 500
	feed := newFeed("produced")
	producer := feed.Producer(t.Context(), client.ProducerOptions{BatchRecords: 100})
	var group sync.WaitGroup
	for sender := range senders {
		group.Go(func() {
			for i := range each {
				check(producer.Send(t.Context(), text(strconv.Itoa(sender), strconv.Itoa(i))))
			}
		})
	}
	group.Wait()
	must(t, producer.Close(t.Context()))
	commit(feed, "end")

	next := map[string]int{}
	for _, r := range collect(t, feed.Records(t.Context(), api.PageQuery{})) {
		if r.Key != "end" {
			equal(t, "a value of sender "+r.Key, string(r.Value), strconv.Itoa(next[r.Key]))
			next[r.Key]++
		}
	}
	equal(t, "counts", next, map[string]int{"0": each, "1": each, "2": each, "3": each})
}
