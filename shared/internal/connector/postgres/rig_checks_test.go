//go:build cdc

package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/sealfeed/sealfeed/shared/api"
)

func (r *rig) hasNoticed(part string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Contains(strings.Join(r.notices, "\n"), part)
}

func (r *rig) Notice(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notices = append(r.notices, text)
}

func (r *rig) Copying(string, int64, int64, bool) {}
func (r *rig) Lag(int64, time.Duration)           {}

func (r *rig) noticed(parts ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	contains(r, "the notices", strings.Join(r.notices, "\n"), parts...)
}

func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s: %q is not in %q", what, part, text)
		}
	}
}

func (r *rig) config(tables ...string) Config {
	return Config{DSN: r.dsn("postgres"), Tables: tables, Observer: r}
}

func (r *rig) run(config Config) []Summary {
	r.Helper()
	summaries, err := Run(r.Context(), r.server, config)
	ok(r, err)
	return summaries
}

// follow runs the connector in the background. Stop returns what it ended with.
func (r *rig) follow(config Config) (stop func() error) {
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error, 1)
	config.Follow, config.limits.checkpoint = true, 200*time.Millisecond
	go func() {
		_, err := Run(ctx, r.server, config)
		ended <- err
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	r.Cleanup(func() { _ = stop() })
	return stop
}

// awaitCaughtUp waits until the slot has confirmed all that has been committed, and the feeds are complete.
func (r *rig) awaitCaughtUp() {
	r.Helper()
	now, since := r.ask(`SELECT pg_logical_emit_message(true, 'test', '')`), api.Instant(time.Now())
	defer eventually(r, "there is a later point", func() bool {
		for feed, err := range r.server.Feeds(r.Context()) {
			if ok(r, err); feed.Source.ID != "" {
				return since.Before(r.source(feed.Name).Point)
			}
		}
		return false
	})
	eventually(r, "the slot is at "+now, func() bool {
		return r.ask(`SELECT confirmed_flush_lsn >= '`+now+`' FROM pg_replication_slots WHERE slot_name = 'sealfeed'`) == "true"
	})
}

func (r *rig) refused(config Config, says ...string) {
	r.Helper()
	_, err := Run(r.Context(), r.server, config)
	if err == nil {
		r.Fatalf("the run succeeded, but should have said %q", says)
	}
	contains(r, "the error", err.Error(), says...)
}

func (r *rig) differences(config Config) (all []string) {
	r.Helper()
	ok(r, Check(r.Context(), r.server, config, func(d Difference) error {
		all = append(all, d.Key+" "+string(d.Problem))
		return nil
	}))
	return all
}

func (r *rig) records(feed string, q api.PageQuery) (all []api.Record) {
	r.Helper()
	for record, err := range r.server.Feed(feed).Records(r.Context(), q) {
		ok(r, err)
		all = append(all, record)
	}
	return all
}

// log returns a feed's records after a commit as "key=value", with no value for a tombstone.
func (r *rig) log(feed string, from api.Position) (lines []string) {
	r.Helper()
	for _, record := range r.records(feed, api.PageQuery{From: from}) {
		lines = append(lines, record.Key+"="+string(record.Value))
	}
	return lines
}

func (r *rig) equal(what string, got []string, want ...string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s:\n got %.300q\nwant %.300q", what, got, want)
	}
}

// mirrors checks that a feed has just the rows of a table, by PostgreSQL's own rendering of them as JSON.
func (r *rig) mirrors(feed, table string) {
	r.Helper()
	canonical := func(text []byte) string {
		var value map[string]json.RawMessage
		ok(r, json.Unmarshal(text, &value))
		sorted, err := json.Marshal(value)
		ok(r, err)
		return string(bytes.ReplaceAll(sorted, []byte(" "), nil))
	}
	var got, want []string
	for _, record := range r.records(feed, api.PageQuery{Mode: api.Latest}) {
		if record.Form != api.Tombstone {
			got = append(got, canonical(record.Value))
		}
	}
	for line := range strings.Lines(r.ask(`SELECT string_agg(to_jsonb(t)::text, E'\n') FROM ` + table + ` t`)) {
		want = append(want, canonical([]byte(line)))
	}
	slices.Sort(got)
	slices.Sort(want)
	for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
		got, want = got[1:], want[1:]
	}
	r.equal("from its first difference, the feed "+feed, got[:min(len(got), 3)], want[:min(len(want), 3)]...)
}

// writtenOnce checks that no key has two records of one version.
func (r *rig) writtenOnce(feed string) {
	r.Helper()
	seen := map[string]bool{}
	for _, record := range r.records(feed, api.PageQuery{NoPayload: true}) {
		id := fmt.Sprint(record.Key, " at version ", record.Version)
		if seen[id] {
			r.Fatalf("the feed %s has key %s twice", feed, id)
		}
		seen[id] = true
	}
}

// tamper writes records behind the connector's back, as a seal with its own source can.
func (r *rig) tamper(feed string, records ...api.Record) {
	r.Helper()
	source := r.describe(feed).Source
	var p position
	ok(r, json.Unmarshal([]byte(source.Position), &p))
	ok(r, p.LSN.Scan(r.source(feed).Position))
	text, err := jsonv2.Marshal(p)
	ok(r, err)
	source.Position, source.Revision = string(text), source.Revision+1
	stream, err := r.server.Feed(feed).Open(r.Context(), api.OpenRequest{})
	ok(r, err)
	_, err = stream.Append(r.Context(), records)
	ok(r, err)
	_, err = stream.Seal(r.Context(), api.SealRequest{Source: source})
	ok(r, err)
}

// large is SQL for text of about that many bytes, which does not compress into a row.
func large(seed string, size int) string {
	return fmt.Sprintf("(SELECT string_agg(md5(%s::text || n), '') FROM generate_series(1, %d) n)", seed, size/32)
}
