package sim

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/format/cursor"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// batch is the records of one append, however often it is sent. Each names it in a header.
type batch struct {
	name    string
	feed    string
	stream  api.StreamNum // if it is for an explicit one
	records []api.Record
	acks    []ack
	made    time.Duration
	keyed   bool
	scope   string // the feed that keeps the key of its transaction, if that moves no subscription
	again   bool   // it was stored a second time, after its key had been forgotten
}

// ack is a receipt, and the feeds that can have given it.
type ack struct {
	api.Receipt
	feeds []*feed
	late  bool // its key may have been forgotten by then
}

const batchHeader = "batch"

// sameContent reports whether two records are the same but for their places and versions.
func sameContent(a, b api.Record) bool {
	return a.Key == b.Key && a.Form == b.Form && bytes.Equal(a.Value, b.Value) && a.Headers[batchHeader] == b.Headers[batchHeader]
}

func sameRecord(a, b api.Record) bool {
	return sameContent(a, b) && a.Version == b.Version && a.Offset == b.Offset &&
		a.Commit == b.Commit && a.Stream == b.Stream && a.Seq == b.Seq
}

// observeCommit checks that a new head is the old one and one whole stream.
func (m *model) observeCommit(f *feed, was *catalog.Feed) {
	m.count("a commit is made")
	if !m.require(f.Head.Commit == was.Head.Commit+1 &&
		f.Head.Time > was.Head.Time, "the head of feed %s went from %+v to %+v", f.Name, was.Head, f.Head) {
		return
	}
	page, err := m.eye.Reader.Page(always, f.Name, api.PageQuery{From: api.AtCommit(was.Head.Commit)})
	records := page.Records
	if !m.require(err == nil && len(records) > 0 && len(records) == int(f.Head.Offset-was.Head.Offset),
		"commit %d of feed %s reads as %d records: %v", f.Head.Commit, f.Name, len(records), err) {
		return
	}
	stream, err := m.eye.Catalog.Stream(always, f.Identity, records[0].Stream)
	if !m.require(err == nil && stream.State == api.StreamSealed && stream.Commit == f.Head.Commit && stream.Records == int64(len(records)),
		"commit %d of feed %s has stream %+v: %v", f.Head.Commit, f.Name, stream, err) {
		return
	}
	for i, r := range records {
		m.require(r.Offset == was.Head.Offset+api.Offset(i) && r.Seq == api.Seq(i) && r.Stream == stream.Number && r.Commit == f.Head.Commit,
			"record %d of commit %d of feed %s is %+v", i, f.Head.Commit, f.Name, r)
	}
	m.require(stream.IfHead == nil || *stream.IfHead == was.Head.Commit, "stream %d of feed %s was sealed though the head had moved",
		stream.Number, f.Name)
	if f.Pushed {
		scheduled, err := m.eye.Catalog.TaskExists(always, catalog.PushTask(f.Identity, ""))
		m.require(scheduled, "commit %d of feed %s has stored no task to push it: %v", f.Head.Commit, f.Name, err)
	}
	m.observeSmall(f, was, stream)
	if stream.Auto {
		m.require(stream.Number > f.lastAuto, "auto stream %d of feed %s was sealed after %d", stream.Number, f.Name, f.lastAuto)
		f.lastAuto = stream.Number
	}
	f.records, f.ends = append(f.records, records...), append(f.ends, f.Head.Offset)
	f.states = append(f.states, state{m.now(), f.Head.Commit, f.Floor, slices.Concat(f.state().held, records)})
	f.events = append(f.events, cursor.Cursor{Feed: string(f.ID), Commit: was.Head.Commit, Offset: was.Head.Offset}.Position())
	if stream.Merge != nil {
		m.checkMerged(f, stream, records)
	} else {
		m.placeBatches(f, records)
	}
}

// placeBatches checks that a commit is whole batches, none of which the feed has had before.
func (m *model) placeBatches(f *feed, records []api.Record) {
	for len(records) > 0 {
		first := records[0]
		if first.Headers[api.HeaderSubscription] != "" {
			m.webhooks.lettersCommitted++
			records = records[1:]
			continue
		}
		b := m.batches[first.Headers[batchHeader]]
		whole := b != nil && b.feed == f.Name && (b.stream == 0 || b.stream == first.Stream) && len(records) >= len(b.records) &&
			slices.EqualFunc(b.records, records[:len(b.records)],
				func(sent, got api.Record) bool { return sameContent(sent, got) && sent.Version == got.Version })
		if !m.require(whole, "feed %s has no whole batch at offset %d", f.Name, first.Offset) {
			return
		}
		earlier, twice := f.placed[b]
		b.again = b.again || twice
		m.require(!twice || m.forgotten(b), "batch %s is in feed %s twice, at offsets %d and %d", b.name, f.Name, earlier.Offset, first.Offset)
		f.placed[b], records = first, records[len(b.records):]
	}
}

// forgotten reports whether a batch's idempotency key may have expired, by any clock, or gone with another feed that kept it.
func (m *model) forgotten(b *batch) bool {
	scopeDeleted := b.scope != b.feed && slices.ContainsFunc(m.holders(b.scope, b.made), func(f *feed) bool { return f.deleted != never })
	return b.keyed && (scopeDeleted || m.now()-b.made > catalog.IdempotencyWindow-2*m.plan.skew)
}

// checkMerged checks that a merge wrote what it planned, from the right, and that all of it wins.
func (m *model) checkMerged(f *feed, stream *catalog.Stream, records []api.Record) {
	m.count("a merge is published")
	plan := stream.Merge
	right := m.byID(plan.Right.ID)
	winners := keep(api.Latest, f.state().held, false)
	m.require(int64(len(records)) == plan.Records, "a merge into feed %s wrote %d of %d records", f.Name, len(records), plan.Records)
	for _, r := range records {
		copied := slices.ContainsFunc(right.records[:right.ends[plan.Right.Commit]],
			func(source api.Record) bool { return sameContent(source, r) })
		m.require(copied || r.Form == api.Tombstone, "a merge made up offset %d of feed %s", r.Offset, f.Name)
		m.require(len(between(winners, r.Offset, r.Offset+1)) == 1, "offset %d of feed %s was merged but does not win", r.Offset, f.Name)
	}
	if plan.Revert && f.Floor.Trimmed.Offset == 0 {
		m.checkReverted(f, plan)
	}
}

// checkReverted checks that each key which the undone commits changed is as it was before them, and that no other has moved.
func (m *model) checkReverted(f *feed, plan *catalog.MergePlan) {
	m.count("a revert is published")
	for _, key := range keys {
		at := func(commit api.CommitNum) string { return content(winner(f.records[:f.ends[commit]], key)) }
		want := at(f.Head.Commit - 1)
		if at(plan.Base.Commit) != at(plan.Right.Commit) {
			want = at(plan.Right.Commit)
		}
		m.require(at(f.Head.Commit) == want, "after the revert %+v, key %s is %q, not %q", plan, key, at(f.Head.Commit), want)
	}
}

// checkAcks checks, once every stream has finished, that each acknowledged batch is where its receipts say.
func (m *model) checkAcks(b *batch) {
	for _, ack := range b.acks {
		kept := slices.ContainsFunc(ack.feeds, func(f *feed) bool {
			if first, ok := f.placed[b]; ok {
				again := b.again || ack.late && f.deleted != never
				return again || first.Stream == ack.Stream && first.Seq == ack.FirstSeq && (ack.Commit == 0 || ack.Commit == first.Commit)
			}
			if ack.Commit != 0 {
				return false
			}
			s, err := m.eye.Catalog.Stream(always, f.Identity, ack.Stream)
			aborted := err == nil && s.State == api.StreamAborted || errors.Is(err, storage.ErrNotFound)
			return f.deleted != never || aborted && (m.abortable[streamName{f.Name, ack.Stream}] || b.stream != 0 && len(m.holders(f.Name, 0)) > 1)
		})
		m.require(kept, "batch %s was acknowledged with %+v, and is not there in feed %s", b.name, ack.Receipt, b.feed)
	}
}
