package cli_test

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/engine/push"
)

// copier is a transform that copies records without their versions, and fails on a tombstone.
const copier = `awk '/"tombstone"/ { exit 1 } { sub(/"version":[0-9]+,/, ""); print }'`

const deadLetters = "dead"

// output is the feed that a feed is copied to.
type output struct {
	begun int // the step that made it and its subscription
	rows  table
}

func outputOf(f *feed) string { return f.name + ".out" }

func subscribe(f *feed, command string, flags ...string) []string {
	return append([]string{"subscribe", f.name + ".copy", "--feed", f.name, "--exec", command, "--output", outputOf(f),
		"--retries", "0"}, flags...)
}

// transform brings the output up to date, after which it must be equal to the feed.
func (m *mix) transform(f *feed) bool {
	if f.output == nil {
		m.try("subscription", "delete", f.name+".copy")
		m.try("feed", "delete", outputOf(f))
		m.must("feed", "create", outputOf(f))
		f.output = &output{begun: m.now}
	}
	run := subscribe(f, copier, "--deletes", "pass")
	if !m.took(m.try(run...), "commit_truncated") {
		m.must("subscription", "seek", f.name+".copy", "earliest")
		m.must(run...)
	}
	f.output = &output{begun: f.output.begun, rows: maps.Clone(f.rows)}
	return true
}

// transformBadly runs a transform that must stop, and leave its records for the next.
func (m *mix) transformBadly(f *feed) bool {
	m.put(f, "a")
	m.transform(f)
	if m.oneIn(2) {
		m.must("delete", f.name, "a")
		delete(f.rows, "a")
		m.refuses("--deletes pass", subscribe(f, copier, "--dead-letter", deadLetters)...)
	} else {
		m.put(f, "a")
		m.put(f, "b")
		m.refuses("none has succeeded", subscribe(f, pick(m, []string{"exit 1", "false | cat"}), "--dead-letter", deadLetters)...)
	}
	m.check()
	return m.transform(f)
}

// setAside makes a dead letter, which an erasure of its key must then take.
func (m *mix) setAside(f *feed) bool {
	key := pick(m, keys)
	m.transform(f)
	m.put(f, key)
	m.must(subscribe(f, "exit 1", "--dead-letter", deadLetters)...)
	isLetter := func(r api.Record) bool { return r.Key == key && r.Headers[api.HeaderFeedID] == f.id }
	if !slices.ContainsFunc(ask[api.Record](m, "read", deadLetters), isLetter) {
		m.Fatalf("%s did not become a dead letter", key)
	}
	m.eraseKey(f, key)
	if slices.ContainsFunc(ask[api.Record](m, "read", deadLetters), isLetter) {
		m.Fatalf("the dead letter of %s outlived its erasure", key)
	}
	return true
}

// receiver stands in for every webhook, so that nothing is sent anywhere.
type receiver struct {
	accepting bool
	got       []api.Record
}

func (*receiver) Check(string) error { return nil }

func (r *receiver) Send(_ context.Context, request push.Request) (push.Response, error) {
	if !r.accepting {
		return push.Response{Status: http.StatusUnprocessableEntity}, nil
	}
	r.got = append(r.got, request.Records...)
	return push.Response{Status: http.StatusOK}, nil
}

// redrive sends a webhook its dead letters, but none that is superseded, or that an earlier subscription of its name left.
func (m *mix) redrive(f *feed) bool {
	dispatch := func(accepting bool) {
		m.receiver.accepting = accepting
		m.work(app.Dispatcher, app.Dispatcher, app.Sealer)
	}
	for i, rejected := range [][]string{{"a"}, {"b", "c"}} {
		if i > 0 {
			m.must("subscription", "delete", "hook")
		}
		m.must("subscription", "create", "hook", "--feed", f.name, "--from", "head")
		m.must("subscription", "push", "hook", "--to", "http://127.0.0.1/", "--mode", "LATEST",
			"--dead-letter", deadLetters, "--max-attempts", "1")
		for _, key := range rejected {
			m.put(f, key)
			dispatch(false)
		}
	}
	m.put(f, "b")
	dispatch(true)
	m.receiver.got = nil
	m.must("subscription", "redrive", "hook")
	dispatch(true)
	if got := m.receiver.got; len(got) != 1 || got[0].Key != "c" {
		m.Fatalf("the redrive sent %v, want only c", got)
	}
	m.must("subscription", "delete", "hook")
	return true
}
