package duckdb

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/testing/servertest"
)

func TestTheFeedsOfASourceAreReadAtOnePoint(t *testing.T) {
	ctx, server := t.Context(), servertest.Start(t)
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	state := api.SourceState{Name: "db", Activity: api.SourceRunning}
	commit := func(date api.Date, isPoint bool) {
		state.Revision, state.Feeds = state.Revision+1, nil
		for _, name := range []string{"a", "b"} {
			feed, err := server.Feed(name).Create(ctx, api.SettingsPatch{})
			ok(err)
			stream, err := server.Feed(name).Open(ctx, api.OpenRequest{})
			ok(err)
			_, err = stream.Seal(ctx, api.SealRequest{AsOf: date, Source: api.Source{Name: "db", ID: "db", Revision: state.Revision}})
			ok(err)
			state.Feeds = append(state.Feeds, api.SourceFeed{Name: name, ID: feed.ID})
		}
		if isPoint {
			state.Point = date
		}
		_, err := server.ReportSource(ctx, "db", state)
		ok(err)
	}
	expect := func(feeds *Feeds, name string, want api.CommitNum) {
		t.Helper()
		from, err := feeds.find(ctx, name)
		ok(err)
		end, err := server.Feed(from.feed).HeadAt(ctx, from.at)
		if ok(err); end.Commit != want {
			t.Errorf("%s is read at commit %d, want %d", name, end.Commit, want)
		}
	}

	commit("2025-03-03T10:01:00Z", false)
	if _, err := (&Feeds{Server: server}).find(ctx, "a"); err == nil {
		t.Error("a feed was read before its source had a point")
	}
	commit("2025-03-03T10:02:00Z", true)
	commit("2025-03-03T10:03:00Z", false)
	query := &Feeds{Server: server}
	expect(query, "a", 2)
	expect(query, "a@head", 3)
	commit("2025-03-03T10:04:00Z", true)
	expect(query, "b", 2)
}
