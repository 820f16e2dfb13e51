package client_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// cursorTest is a cursor with assertions.
type cursorTest struct {
	client.Cursor
	t *testing.T
}

// read reads until the cursor has nothing more to give, or just once if the options bound it.
func (c cursorTest) read(want string, options ...client.ReadOptions) {
	c.t.Helper()
	got := ""
	for {
		records, err := c.Read(c.t.Context(), append(options, client.ReadOptions{})[0])
		must(c.t, err)
		if got += keys(records); len(records) == 0 || len(options) > 0 {
			break
		}
	}
	equal(c.t, "keys read", got, want)
}

func (c cursorTest) stands(read, acked api.Offset, backlog int64, more bool) {
	c.t.Helper()
	gotMore, err := c.HasMore(c.t.Context())
	must(c.t, err)
	equal(c.t, "HasMore", gotMore, more)
	state, err := c.State(c.t.Context())
	must(c.t, err)
	equal(c.t, "state", state, client.CursorState{Read: read, Acked: acked, Backlog: backlog})
}

// acked takes a picture of the offsets from 0, with an x for each that is acknowledged.
func (c cursorTest) acked(want string) {
	c.t.Helper()
	got := ""
	for offset := range api.Offset(len(want)) {
		acked, err := c.IsAcked(c.t.Context(), offset)
		must(c.t, err)
		got += map[bool]string{true: "x", false: "."}[acked]
	}
	equal(c.t, "acknowledged", got, want)
}

// bothKinds runs a test on a durable and on an ephemeral cursor, at the start of a feed that fill has filled.
func bothKinds(t *testing.T, fill func(*client.Feed), test func(*testing.T, *client.Feed, cursorTest)) {
	for _, kind := range []string{"durable", "ephemeral"} {
		name := t.Name() + "-" + kind
		t.Run(kind, func(t *testing.T) {
			feed := newFeed(name)
			fill(feed)
			cursor, err := feed.Cursor(t.Context(), api.Earliest)
			if kind == "durable" {
				cursor, err = feed.Subscription(name, api.Earliest).Cursor(t.Context())
			}
			must(t, err)
			defer cursor.Close()
			test(t, feed, cursorTest{cursor, t})
		})
	}
}

func sixRecords(feed *client.Feed) {
	commit(feed, "a", "b", "c")
	commit(feed, "d", "e", "f")
}

func TestCursorReadBounds(t *testing.T) {
	bothKinds(t, sixRecords, func(t *testing.T, _ *client.Feed, c cursorTest) {
		c.read("ab", client.ReadOptions{Limit: 2})
		c.read("c", client.ReadOptions{MaxBytes: 1})
		c.read("e", client.ReadOptions{End: new(api.Offset(5)), Skip: func(r api.Record) bool { return r.Key == "d" }})
		c.read("", client.ReadOptions{End: new(api.Offset(5)), Wait: time.Hour})
		c.stands(5, 0, 6, true)
		must(t, c.Rewind(t.Context()))
		c.read("abc", client.ReadOptions{MaxBytes: 3 * len("a"+"value of a")})
	})
}

func TestCursorAcknowledgements(t *testing.T) {
	bothKinds(t, sixRecords, func(t *testing.T, _ *client.Feed, c cursorTest) {
		ctx := t.Context()
		c.read("ab", client.ReadOptions{Limit: 2})
		must(t, c.Ack(ctx, 4, 1))
		c.read("cdf")
		c.acked(".x..x..")
		c.stands(6, 0, 4, false)

		must(t, c.Ack(ctx, 0))
		must(t, c.Rewind(ctx))
		c.stands(2, 2, 3, true)
		c.read("cdf")
		must(t, c.AckThrough(ctx, 3, nil))
		must(t, c.AckThrough(ctx, 0, nil))
		c.acked("xxxxx..")
		c.stands(6, 5, 1, false)
		wantError(t, c.Ack(ctx, 6), api.ErrPositionAhead)
		wantError(t, c.Ack(ctx, -1), api.ErrInvalidRequest)

		must(t, c.Seek(ctx, api.AtCommit(1)))
		c.acked("xxx....")
		c.read("def")
		must(t, c.Seek(ctx, api.Head))
		c.stands(6, 6, 0, false)
	})
}

func TestCursorOverCompactedRecords(t *testing.T) {
	bothKinds(t, func(feed *client.Feed) {
		commit(feed, "a", "b", "c", "b", "c", "d")
		check(errorOf(feed.Compact(t.Context(), api.Head)))
	}, func(t *testing.T, _ *client.Feed, c cursorTest) {
		c.read("abcd")
		must(t, c.Ack(t.Context(), 0, 3))
		must(t, c.Rewind(t.Context()))
		c.read("cd")
		must(t, c.Ack(t.Context(), 4, 5))
		c.stands(6, 6, 0, false)
	})
}

func TestCursorWaitsWithoutHoldingUpOthers(t *testing.T) {
	bothKinds(t, sixRecords, func(t *testing.T, feed *client.Feed, c cursorTest) {
		c.read("abcdef")
		got := make(chan string)
		wait := func() {
			records, err := c.Read(t.Context(), client.ReadOptions{Wait: time.Hour})
			got <- fmt.Sprint(keys(records), " ", errors.Is(err, client.ErrClosed))
		}
		go wait()
		must(t, c.AckThrough(t.Context(), 5, nil))
		commit(feed, "g")
		equal(t, "after a commit", <-got, "g false")
		go wait()
		c.Close()
		equal(t, "after Close", <-got, " true")
	})
}

func TestCursorNeverReadsANewFeedOfTheSameName(t *testing.T) {
	bothKinds(t, sixRecords, func(t *testing.T, feed *client.Feed, c cursorTest) {
		c.read("abcdef")
		must(t, c.AckThrough(t.Context(), 2, nil))
		commit(newFeed(feed.Name()), "1", "2", "3", "4", "5", "6", "7")
		_ = c.Rewind(t.Context()) // A durable cursor fails here already.
		for _, err := range []error{errorOf(c.Read(t.Context(), client.ReadOptions{})), errorOf(c.State(t.Context()))} {
			if !errors.Is(err, api.ErrFeedNotFound) && !errors.Is(err, api.ErrSubscriptionNotFound) {
				t.Errorf("the error is %v", err)
			}
		}
	})
}

func TestEphemeralCursorHasNoProperties(t *testing.T) {
	feed := newFeed("ephemeral")
	sixRecords(feed)
	cursor, err := feed.Cursor(t.Context(), api.AtOffset(2))
	must(t, err)
	wantError(t, errorOf(cursor.Properties(t.Context())), errors.ErrUnsupported)
	wantError(t, cursor.AckThrough(t.Context(), 3, map[string]string{"a": "b"}), errors.ErrUnsupported)
	cursorTest{cursor, t}.stands(2, 2, 4, true)
}

func TestDurableCursor(t *testing.T) {
	ctx, feed := t.Context(), newFeed("durable")
	sixRecords(feed)
	sub := feed.Subscription("durable", api.Earliest)
	open := func() cursorTest {
		cursor, err := sub.Cursor(ctx)
		must(t, err)
		return cursorTest{cursor, t}
	}
	first := open()
	first.read("abcdef")
	must(t, first.AckThrough(ctx, 1, map[string]string{"file": "part-1"}))
	first.Close()

	c := open()
	properties, err := c.Properties(ctx)
	must(t, err)
	equal(t, "properties", properties, map[string]string{"file": "part-1"})
	c.read("cdef")

	// Someone else's seek wins over what this cursor had read.
	must(t, errorOf(sub.Seek(ctx, api.Earliest)))
	wantError(t, c.Ack(ctx, 3), api.ErrPositionConflict)
	wantError(t, c.AckThrough(ctx, 3, nil), api.ErrPositionConflict)
	wantError(t, c.AckThrough(ctx, 3, properties), api.ErrPositionConflict)
	wantError(t, errorOf(c.Read(ctx, client.ReadOptions{})), api.ErrPositionConflict)
	must(t, c.Rewind(ctx))
	c.read("abcdef")

	// Only a and d are in these segments.
	must(t, errorOf(sub.Advance(ctx, api.AdvanceRequest{End: api.Head, Segments: "64-79"})))
	c.acked("x..x..")
}

func TestACursorsBacklogIsNeverAboveTheFeedsRecords(t *testing.T) {
	ctx, feed := t.Context(), newFeed("thinned")
	commit(feed, "first", "a", "a", "a")
	must(t, errorOf(feed.Compact(ctx, api.Head)))
	durable, err := feed.Subscription("thinned", "").Cursor(ctx)
	must(t, err)
	ephemeral, err := feed.Cursor(ctx, "")
	must(t, err)
	for _, cursor := range []client.Cursor{durable, ephemeral} {
		state, err := cursor.State(ctx)
		must(t, err)
		equal(t, "the state", state, client.CursorState{Backlog: 2, BacklogIsBound: true})
		cursor.Close()
	}
}
