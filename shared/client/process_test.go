package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// pipeline is a subscription to a feed with a record for each letter of a text, an output and a dead-letter feed.
type pipeline struct {
	*testing.T
	source, output, dead *client.Feed
	sub                  *client.Subscription
	options              client.ProcessOptions
}

func newPipeline(t *testing.T, letters string) *pipeline {
	name := strings.ReplaceAll(t.Name(), "/", ".")
	p := &pipeline{T: t, source: newFeed(name), output: newFeed(name + ".out"), dead: newFeed(name + ".dead")}
	commit(p.source, strings.Split(letters, "")...)
	p.sub = p.source.Subscription(name, api.Earliest)
	p.options = client.ProcessOptions{Output: p.output.Name(), DeadLetter: p.dead.Name()}
	return p
}

// expect checks the keys in the output and the dead-letter feed, and the subscription's next offset.
func (p *pipeline) expect(output, dead string, next api.Offset) {
	p.Helper()
	for feed, want := range map[*client.Feed]string{p.output: output, p.dead: dead} {
		commit(feed, "")
		equal(p.T, "the keys of "+feed.Name(), keys(collect(p.T, feed.Records(p.Context(), api.PageQuery{}))), want)
	}
	described, err := p.sub.Describe(p.Context())
	must(p.T, err)
	equal(p.T, "the next offset", described.NextOffset, next)
}

// copyAllButX copies records, and fails on a page with the key "x".
func copyAllButX(_ context.Context, records []api.Record) ([]api.Record, error) {
	if strings.Contains(keys(records), "x") {
		return nil, errors.New("x is no good")
	}
	return records, nil
}

func TestProcessSetsAsideTheRecordsThatFail(t *testing.T) {
	for name, group := range map[string]bool{"alone": false, "group": true} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t, "xabxxcdefgx")
			p.options.Group = group
			must(t, p.sub.Process(t.Context(), copyAllButX, p.options))

			letters := collect(t, p.dead.Records(t.Context(), api.PageQuery{})) // They are readable when it returns.
			equal(t, "the second dead letter's payload", string(letters[1].Value), "value of x")
			described, err := p.sub.Describe(t.Context())
			must(t, err)
			equal(t, "its headers", letters[1].Headers, map[string]string{
				"sealfeed-feed": p.source.Name(), "sealfeed-subscription": p.source.Name(),
				"sealfeed-offset": "3", "sealfeed-error": "x is no good",
				"sealfeed-feed-id": described.FeedID, "sealfeed-subscription-id": described.ID,
			})
			equal(t, "the dead letters that it shows", fmt.Sprint(described.DeadLetters.Records, described.DeadLetters.Feed), "4"+p.dead.Name())
			p.expect("abcdefg", "xxxx", 11)
		})
	}
}

func TestProcessStopsAtARecordWithNowhereToGo(t *testing.T) {
	p := newPipeline(t, "abcxd")
	p.options.DeadLetter = ""
	failure, ok := errors.AsType[*client.RecordError](p.sub.Process(t.Context(), copyAllButX, p.options))
	equal(t, "it names offset 3", ok && failure.Record.Offset == 3, true)
	p.expect("abc", "", 3)
}

func TestABrokenTransformMakesNoDeadLetters(t *testing.T) {
	t.Run("too-many", func(t *testing.T) {
		p := newPipeline(t, "a"+strings.Repeat("x", api.MaxFailuresInARow)+"b")
		if err := p.sub.Process(t.Context(), copyAllButX, p.options); err == nil || !strings.Contains(err.Error(), "100 records in a row") {
			t.Errorf("it gave %v", err)
		}
		p.expect("a", "", 1)
	})
	t.Run("one-fewer", func(t *testing.T) {
		failing := strings.Repeat("x", api.MaxFailuresInARow-1)
		p := newPipeline(t, failing+"b")
		must(t, p.sub.Process(t.Context(), copyAllButX, p.options))
		p.expect("b", failing, api.MaxFailuresInARow)
	})
	t.Run("fatal", func(t *testing.T) {
		p, down := newPipeline(t, "xxdb"), errors.New("the database is down")
		err := p.sub.Process(t.Context(), func(ctx context.Context, records []api.Record) ([]api.Record, error) {
			if keys(records) == "d" {
				return nil, client.Fatal(down)
			}
			return copyAllButX(ctx, records)
		}, p.options)
		equal(t, "it gives the transform's error", errors.Is(err, down), true)
		p.expect("", "", 0)
	})
	t.Run("limit", func(t *testing.T) {
		p := newPipeline(t, "axxxb")
		p.options.Limit = 3
		_, stopped := errors.AsType[*client.RecordError](p.sub.Process(t.Context(), copyAllButX, p.options))
		equal(t, "it names a record", stopped, true)
		p.expect("a", "", 1)
	})
}

func TestProcessRetriesAPageBeforeSplittingIt(t *testing.T) {
	p := newPipeline(t, "abcd")
	p.options.Retries = 2
	var pages []string
	must(t, p.sub.Process(t.Context(), func(_ context.Context, records []api.Record) ([]api.Record, error) {
		if pages = append(pages, keys(records)); len(pages) < 3 {
			return records, errors.New("not yet")
		}
		return records, nil
	}, p.options))
	equal(t, "the pages", pages, []string{"abcd", "abcd", "abcd"})
	p.expect("abcd", "", 4)
}

func TestOutputTooLargeForATransactionSplitsThePage(t *testing.T) {
	const copies = api.MaxAppendRecords/3 + 1
	p := newPipeline(t, "abcde")
	var want string
	for _, key := range "abcde" {
		want += strings.Repeat(string(key), copies)
	}
	must(t, p.sub.Process(t.Context(), func(_ context.Context, records []api.Record) (output []api.Record, _ error) {
		for i := range records {
			output = append(output, slices.Repeat(records[i:i+1], copies)...)
		}
		return output, nil
	}, p.options))
	p.expect(want, "", 5)
}

func TestAPageThatAnotherWorkerHasCommittedIsNotStoredAgain(t *testing.T) {
	p, overtaken := newPipeline(t, "abcd"), false
	must(t, p.sub.Process(t.Context(), func(ctx context.Context, records []api.Record) ([]api.Record, error) {
		if !overtaken {
			overtaken = true
			rival := p.options
			rival.Limit = 1
			must(t, p.sub.Process(ctx, copyAllButX, rival))
		}
		return records, nil
	}, p.options))
	p.expect("abcd", "", 4)
}
