package cost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/app"
	"github.com/sealfeed/sealfeed/shared/internal/connector/inbox"
)

// sendMessage appends records through the ingest queue.
func (s *stack) sendMessage(records []api.Record) {
	body := []byte(`{"feed":"f","records":[`)
	for _, r := range records {
		body = fmt.Appendf(body, `{"key":%q,"value":%s},`, r.Key, r.Value)
	}
	s.dice.wait(sendLatency)
	s.bill(use{queueRequests: queueUnits(float64(len(body)))})
	s.messages <- inbox.Message{ID: fmt.Sprint(s.sent.Add(1)), Body: string(body[:len(body)-1]) + "]}"}
}

// pollIngestQueue is one of Lambda's pollers. It receives and deletes as many messages a request as SQS allows.
func (s *stack) pollIngestQueue() {
	var running sync.WaitGroup
	defer running.Wait()
	for {
		batch, size := s.gather()
		if len(batch) == 0 {
			return
		}
		requests := math.Ceil(float64(len(batch)) / messagesPerRequest)
		s.bill(use{queueRequests: requests + requests*queueUnits(size/requests)})
		running.Go(func() {
			s.invoke(s.t.Context(), app.Importer, func(ctx context.Context, e *environment) error {
				e.cpu.spend(size * writeCPU)
				return errors.Join(inbox.New(e.Engine).Messages(ctx, batch)...)
			})
		})
	}
}

// gather returns the messages that come within the batch window of the first, or none once the test is over.
func (s *stack) gather() (batch []inbox.Message, size float64) {
	var window <-chan time.Time
	for len(batch) < batchMessages {
		select {
		case m := <-s.messages:
			if batch, size = append(batch, m), size+float64(len(m.Body)); window == nil {
				window = time.After(batchWindow * time.Second)
			}
		case <-window:
			return batch, size
		case <-s.t.Context().Done():
			return nil, 0
		}
	}
	return batch, size
}
