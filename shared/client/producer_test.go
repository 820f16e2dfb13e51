package client_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// beforeDigit starts a record of one character: no flags, no key, and the length of its value.
const beforeDigit = "\x00\x00\x01"

// batches returns each append's values, joined.
func (s *script) batches() (batches []string) {
	for _, r := range s.requests() {
		batches = append(batches, strings.ReplaceAll(r.body, beforeDigit, ""))
	}
	return batches
}

func sendDigits(t *testing.T, p *client.Producer, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		must(t, p.Send(t.Context(), text("", strconv.Itoa(i))))
	}
}

func TestProducerBatchesByCountAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, receipt(0, 3), receipt(3, 1), receipt(4, 1))
		p := c.Feed("f").Producer(t.Context(), client.ProducerOptions{BatchRecords: 3, Linger: time.Second})
		sendDigits(t, p, 0, 4)
		wantError(t, p.Send(t.Context(), api.Record{Form: api.Tombstone}), api.ErrInvalidRecord)
		time.Sleep(999 * time.Millisecond)
		equal(t, "before the linger is over", s.batches(), []string{"012"})
		time.Sleep(2 * time.Millisecond)
		equal(t, "after it", s.batches(), []string{"012", "3"})

		sendDigits(t, p, 4, 5)
		must(t, p.Close(t.Context()))
		equal(t, "after Close", s.batches(), []string{"012", "3", "4"})
		wantError(t, p.Send(t.Context(), text("", "late")), client.ErrClosed)
	})
}

func TestProducerOnAStreamBatchesByBytesAndExpectsItsSeq(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, receipt(10, 2), receipt(12, 2), receipt(14, 1))
		p := c.Feed("f").Stream(4).Producer(t.Context(), client.ProducerOptions{BatchBytes: 2 * len(beforeDigit+"0")})
		sendDigits(t, p, 0, 5)
		time.Sleep(time.Hour)
		equal(t, "before Flush", s.batches(), []string{"01", "23"})
		must(t, p.Flush(t.Context()))
		const line = "POST /v1/feeds/f/streams/4/records"
		equal(t, "requests", s.lines(), []string{line, line + "?expect_seq=12", line + "?expect_seq=14"})
		must(t, p.Close(t.Context()))
	})
}

func TestProducerPushesBackAndStopsAtAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, s := scripted(t, receipt(0, 2), func(r *http.Request) (*http.Response, error) {
			time.Sleep(time.Minute)
			return problem(api.ErrFeedNotFound)(r)
		})
		p := c.Feed("f").Producer(t.Context(), client.ProducerOptions{BatchRecords: 2})
		sendDigits(t, p, 0, 8)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, p.Send(impatient, text("", "8")), context.DeadlineExceeded)

		for _, err := range []error{p.Send(t.Context(), text("", "8")), p.Flush(t.Context()), p.Close(t.Context())} {
			wantError(t, err, api.ErrFeedNotFound)
			e, _ := errors.AsType[*client.ProduceError](err)
			equal(t, "stored, unknown and unsent", []int64{e.Stored, e.Unknown, e.Unsent}, []int64{2, 2, 4})
		}
		equal(t, "batches", s.batches(), []string{"01", "23"})
	})
}

func TestProducerReportsWhatItsContextCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted(t)
		ctx, cancel := context.WithCancel(t.Context())
		p := c.Feed("f").Producer(ctx, client.ProducerOptions{})
		sendDigits(t, p, 0, 3)
		cancel()
		synctest.Wait()
		e, ok := errors.AsType[*client.ProduceError](p.Close(t.Context()))
		if !ok || e.Unsent != 3 || !errors.Is(e, context.Canceled) {
			t.Errorf("Close gives %v", e)
		}
	})
}
