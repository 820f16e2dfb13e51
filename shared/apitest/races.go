package apitest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// together runs n workers at once.
func (s *session) together(n int, work func(worker int) error) {
	s.Helper()
	var group errgroup.Group
	for worker := range n {
		group.Go(func() error { return work(worker) })
	}
	s.ok(group.Wait())
}

// settle commits all that the auto streams hold, by sealing one more record behind it, and returns the rest.
func (f feed) settle() []api.Record {
	f.s.Helper()
	f.commit(put("", 0, "last"))
	records := f.read(api.PageQuery{})
	return records[:len(records)-1]
}

func racingProducers(s *session) {
	f := s.newFeed(`{"seal_after_ms": 0}`)
	producers, batches := s.scaled(8, 4), s.scaled(20, 6)
	var receipts sync.Map // by each batch's first value
	s.together(producers, func(p int) error {
		for b := range batches {
			var options []client.WriteOption
			if (p+b)%5 == 0 {
				options = append(options, client.Sealed())
			}
			first := fmt.Sprint(p, "/", 2*b)
			receipt, err := f.Append(s.Context(), []api.Record{put(fmt.Sprint(p), 0, first), put(fmt.Sprint(p), 0, fmt.Sprint(p, "/", 2*b+1))},
				options...)
			if err != nil {
				return err
			}
			receipts.Store(first, receipt)
		}
		return nil
	})

	records, next := f.settle(), map[string]int{}
	equal(s, "records", len(records), 2*producers*batches)
	for i, r := range records {
		equal(s, "offset and value", fmt.Sprint(r.Offset, " ", string(r.Value)), fmt.Sprint(i, " ", r.Key, "/", next[r.Key]))
		next[r.Key]++
		if stored, ok := receipts.Load(string(r.Value)); ok {
			receipt := stored.(api.Receipt)
			equal(s, "stream and seq by the receipt", fmt.Sprint(receipt.Stream, receipt.FirstSeq), fmt.Sprint(r.Stream, r.Seq))
			equal(s, "the receipt's commit is right", receipt.Commit == 0 || receipt.Commit == r.Commit, true)
		}
	}
}

func racingSeals(s *session) {
	f, ctx := s.newFeed(""), s.Context()
	fill := func(n int) (streams []*client.Stream) {
		for i := range n {
			streams = append(streams, must(f.Open(ctx, api.OpenRequest{}))(s))
			must(streams[i].Append(ctx, []api.Record{put("k", 0, fmt.Sprint(streams[i].Number()))}))(s)
		}
		return streams
	}

	// Each stream is sealed twice at once, and all against each other.
	streams := fill(s.scaled(6, 3))
	commits := make([]api.CommitNum, 2*len(streams))
	s.together(len(commits), func(i int) error {
		sealed, err := streams[i/2].Seal(ctx, api.SealRequest{})
		if err == nil {
			commits[i] = *sealed.Commit
		}
		return err
	})
	records := f.read(api.PageQuery{})
	equal(s, "records", len(records), len(streams))
	for i, r := range records {
		at := slices.IndexFunc(streams, func(stream *client.Stream) bool { return stream.Number() == r.Stream })
		equal(s, "the commit, as read and as both seals gave it", []api.CommitNum{r.Commit, commits[2*at], commits[2*at+1]},
			slices.Repeat([]api.CommitNum{api.CommitNum(i + 1)}, 3))
	}

	head, rivals := f.describe().Head, fill(3)
	var won atomic.Int64
	s.together(len(rivals), func(i int) error {
		_, err := rivals[i].Seal(ctx, api.SealRequest{IfHead: &head})
		if err == nil {
			won.Add(1)
		} else if errors.Is(err, api.ErrHeadMoved) {
			return nil
		}
		return err
	})
	equal(s, "seals that won under one if_head", won.Load(), 1)
	equal(s, "the head", f.describe().Head, head+1)
}

// racingRepeats sends each batch several times at once under its key, while streams seal beneath them.
func racingRepeats(s *session) {
	f := s.newFeed(`{"seal_after_ms": 0}`)
	var want []string
	for batch := range s.scaled(15, 5) {
		want = append(want, fmt.Sprint("batch-", batch))
		receipts := make([]api.Receipt, 4)
		s.together(len(receipts), func(i int) (err error) {
			options := []client.WriteOption{client.IdempotencyKey(want[batch])}
			if i == 0 && batch%2 == 0 {
				options = append(options, client.Sealed())
			}
			receipts[i], err = f.Append(s.Context(), []api.Record{put("k", 0, want[batch])}, options...)
			return err
		})
		originals := 0
		for _, receipt := range receipts {
			equal(s, "a repeat's stream and seq", fmt.Sprint(receipt.Stream, receipt.FirstSeq), fmt.Sprint(receipts[0].Stream, receipts[0].FirstSeq))
			if !receipt.Duplicate {
				originals++
			}
		}
		if originals > 1 {
			s.Errorf("%d requests claim to have stored %s", originals, want[batch])
		}
	}
	equal(s, "the feed", values(f.settle()), want)
}
