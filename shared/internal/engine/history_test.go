package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/engine"
	"github.com/sealfeed/sealfeed/shared/internal/engine/compact"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
)

var seeds = flag.Uint64("histories", 12, "how many random histories to try")

// Packs here are so small that a short history has every kind: commits that span packs, merged
// packs, merged runs of several shards, and compactions of several steps.
func TestRandomHistoriesMatchTheModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			h := history{Rand: random, feeds: map[string]*model{}, keys: 3 << random.IntN(7), batch: 4 << random.IntN(6)}
			h.world = newWorld(t, engine.Options{
				PackRecords: int64(h.batch/2 + 1),
				Compact:     compact.Options{PackBytes: int64(h.batch) * 100 << random.IntN(3), Runs: 2},
			})
			for range 150 {
				h.step()
			}
			for len(h.feeds) > 0 {
				h.remove(h.pick())
				h.settle()
				for name := range h.feeds {
					h.verify(name)
				}
			}
			h.settle()
			h.requireEmpty()
		})
	}
}

type history struct {
	*world
	*rand.Rand
	feeds       map[string]*model
	keys, batch int
}

func (h *history) pick() string { return slices.Sorted(maps.Keys(h.feeds))[h.IntN(len(h.feeds))] }

func (h *history) commitIn(lo, hi api.CommitNum) api.CommitNum {
	return lo + api.CommitNum(h.IntN(int(hi-lo+1)))
}

func (h *history) key() string { return fmt.Sprint("key-", h.IntN(1+h.IntN(h.keys))) }

func (h *history) same(what string, got, want any) {
	h.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		h.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (h *history) remove(name string) {
	h.ok(h.Feeds.Delete(h.t.Context(), name))
	delete(h.feeds, name)
}

func (h *history) step() {
	spare := fmt.Sprint("feed", h.IntN(3))
	if len(h.feeds) == 0 {
		h.create(spare, api.SettingsPatch{})
		h.feeds[spare] = &model{ends: []api.Offset{0}}
	}
	name := h.pick()
	m := h.feeds[name]
	switch n := h.IntN(100); {
	case n < 45:
		h.append(name, m)
	case n < 47:
		through := h.commitIn(0, m.head()/2)
		h.ok(h.Compactor.Trim(h.t.Context(), name, api.AtCommit(through)))
		m.trim(through)
	case n < 50:
		through := h.commitIn(0, m.head()*2/3)
		h.compact(name, through)
		m.compact(through)
	case n < 53 && h.feeds[spare] == nil:
		at := h.commitIn(m.floor, m.head())
		h.ok(h.Feeds.Fork(h.t.Context(), name, api.ForkRequest{Name: spare, At: api.AtCommit(at)}))
		h.feeds[spare] = m.fork(at)
	case n < 54 && len(h.feeds) > 1:
		h.remove(name)
	case n < 78:
		h.checkPages(name, m)
	case n < 85:
		h.checkDiff(name, m)
	case n < 92:
		h.checkKey(name, m)
	default:
		h.checkTotals(name, m)
	}
	h.disturb(name)
}

// disturb does, now and then, things that must change no answer.
func (h *history) disturb(name string) {
	switch h.IntN(16) {
	case 0, 1:
		h.deliver()
	case 2:
		if h.feeds[name] != nil {
			h.maintain(name)
		}
	case 3:
		h.pass(time.Duration(h.IntN(10)) * time.Hour)
	case 4:
		h.restart()
	case 5:
		for _, filter := range h.objects("filters/") {
			h.backend.Blobs.Remove(filter.Name)
		}
		h.restart()
	}
}

func (h *history) append(name string, m *model) {
	records := make([]api.Record, 1+h.IntN(1+h.IntN(h.batch)))
	for i := range records {
		r := put(h.key(), int64(h.IntN(3)*h.IntN(len(m.ends))), fmt.Sprint("value ", h.IntN(h.keys)))
		switch h.IntN(12) {
		case 0, 1:
			r = tombstone(r.Key, r.Version)
		case 2:
			r = put("", 0, string(r.Value))
		case 3:
			r.Headers = map[string]string{"source": "crm"}
		}
		if h.IntN(10) == 0 {
			r.Fingerprint = []byte{byte(h.IntN(4))}
		}
		records[i] = r
	}
	h.commit(name, records...)
	m.commit(records)
}

func (h *history) checkPages(name string, m *model) {
	from := h.commitIn(m.floor, m.head())
	if h.IntN(3) == 0 {
		from = max(m.floor, m.head()-1)
	}
	to := h.commitIn(from, m.head())
	lo, hi := m.ends[from], m.ends[to]
	q := api.PageQuery{
		From: api.AtCommit(from), To: api.AtCommit(to), Mode: []api.Mode{api.Raw, api.Dedup, api.Latest, api.Changes}[h.IntN(4)],
		Limit: 1 + h.IntN(3*h.batch), MaxBytes: h.IntN(2) * (400 + h.IntN(200*h.batch)),
	}
	switch n := h.IntN(5); {
	case n == 0:
		q.From, lo = api.Earliest, 0
	case n == 1 && lo < hi:
		lo += api.Offset(h.IntN(int(hi - lo)))
		q.From = api.AtOffset(lo)
	case n == 2 && q.Mode == api.Latest && m.trimmed == 0:
		q.From, lo = "0", 0
	}
	since := lo
	if n := h.IntN(3); n == 0 {
		q.Since, since = "0", 0
	} else if c := h.commitIn(m.floor, from); n == 1 && lo > 0 {
		q.Since, since = api.AtCommit(c), m.ends[c]
	}
	what, want := fmt.Sprintf("%s %+v", name, q), m.read(q.Mode, since, lo, hi)
	for first := true; ; first = false {
		page, err := h.Reader.Page(h.t.Context(), name, q)
		h.ok(err)
		n := len(page.Records)
		if n > len(want) || n == 0 && page.More || n > q.Limit || page.More != (n < len(want)) {
			h.t.Fatalf("%s: a page of %d with more=%t, when %d are left", what, n, page.More, len(want))
		}
		for i, r := range page.Records {
			r.Stream, r.Seq, r.Time = 0, 0, time.Time{}
			if got, want := r.AppendJSON(nil), want[i].AppendJSON(nil); string(got) != string(want) {
				h.t.Fatalf("%s: got %s, want %s", what, got, want)
			}
		}
		if page.More && want[n].Commit == want[n-1].Commit && want[n].Commit != want[0].Commit {
			h.t.Fatalf("%s: a page splits commit %d, which it does not start with", what, want[n].Commit)
		}
		if want = want[n:]; !page.More {
			h.same(what+": the last commit", page.Commit, to)
			return
		}
		h.same(what+": the commit covered", page.Commit, want[0].Commit-1)
		if q.From = page.End; first || h.IntN(8) == 0 {
			h.disturb(name)
		}
	}
}

func (h *history) checkDiff(name string, m *model) {
	from, to := h.commitIn(m.floor, m.head()), h.commitIn(m.floor, m.head())
	if n := h.IntN(3); n == 0 && m.trimmed == 0 {
		from = 0
	} else if n == 1 {
		from = max(to-1, m.floor)
	}
	var got []api.DiffEntry
	for q := (api.ListQuery{Limit: 1 + h.IntN(h.keys)}); ; h.disturb(name) {
		page, err := h.Reader.Diff(h.t.Context(), name, api.DiffQuery{From: api.AtCommit(from), To: api.AtCommit(to)}, q)
		h.ok(err)
		entries := slices.Concat(page.Added, page.Updated, page.Deleted)
		slices.SortFunc(entries, func(a, b api.DiffEntry) int { return strings.Compare(a.Key, b.Key) })
		if got, q.After = append(got, entries...), page.Next; page.Next == "" {
			break
		}
	}
	h.same(fmt.Sprint("diff ", name, from, to), got, m.diff(from, to))
}

func (h *history) checkKey(name string, m *model) {
	key, at := h.key(), h.commitIn(m.floor, m.head())
	got, err := h.Reader.Latest(h.t.Context(), name, key, api.AtCommit(at))
	if want := m.states(at)[key]; want == nil {
		h.refused(err, api.ErrKeyNotFound)
	} else {
		h.ok(err)
		h.same("latest "+key, got.Offset, want.Offset)
	}
	var all []api.Record
	for q := (api.ListQuery{Limit: 1 + h.IntN(100)}); ; {
		page, err := h.Reader.History(h.t.Context(), name, key, q)
		h.ok(err)
		if all, q.After = append(all, page.Records...), page.Next; page.Next == "" {
			break
		}
	}
	slices.Reverse(all)
	h.same("history "+key, offsetsOf(all), offsetsOf(slices.DeleteFunc(slices.Clone(m.records),
		func(r api.Record) bool { return r.Key != key })))
}

func (h *history) checkTotals(name string, m *model) {
	ctx := h.t.Context()
	feed, err := h.Reader.Feed(ctx, name)
	h.ok(err)
	var bytes int64
	for _, r := range m.records {
		bytes += record.Bytes(&r)
	}
	h.same("head, floor, records, bytes", []int64{int64(feed.Head), int64(feed.Floor), feed.Records, feed.Bytes},
		[]int64{int64(m.head()), int64(m.floor), int64(len(m.records)), bytes})

	next := m.floor + 1
	for q := (api.ListQuery{Limit: 1 + h.IntN(20)}); ; {
		log, err := h.Reader.Log(ctx, name, "", q)
		h.ok(err)
		for _, c := range log.Commits {
			h.same("a commit", []int64{int64(c.Commit), int64(c.FirstOffset), c.Records},
				[]int64{int64(next), int64(m.ends[next-1]), int64(m.ends[next] - m.ends[next-1])})
			if next++; h.IntN(5) == 0 { // Its item may have expired, or belong to the parent.
				page, err := h.Reader.StreamPage(ctx, name, c.Stream, api.PageQuery{Mode: api.Latest})
				h.ok(err)
				h.same("a stream", offsetsOf(page.Records), offsetsOf(m.read(api.Latest, c.FirstOffset, c.FirstOffset, m.ends[c.Commit])))
			}
		}
		if q.After = log.Next; log.Next == "" {
			break
		}
	}
	h.same("the end of the log", next, m.head()+1)
	streams, err := h.Reader.Streams(ctx, name, api.StreamSealed, api.ListQuery{})
	h.ok(err)
	h.same("sealed streams", len(streams.Streams), int(m.head()-m.floor))

	if m.floor > 0 {
		_, err := h.Reader.Page(ctx, name, api.PageQuery{From: api.AtCommit(m.floor - 1)})
		if problem, ok := errors.AsType[*api.Error](err); !ok || problem.Code != api.ErrCommitTruncated || problem.Floor != m.floor {
			h.t.Fatalf("a read from before floor %d gave %v", m.floor, err)
		}
	}
	h.verify(name)
}
