package storage

import (
	"context"
	"time"
)

// Address says where a queue is.
type Address string

// The job queues, which every backend has.
const (
	SealJobs   Address = "seal"
	UpkeepJobs Address = "upkeep"
	// PushJobs may deliver a message before its delay is over. On AWS it only sends: each message invokes the dispatcher.
	PushJobs Address = "push"
)

// IsJobQueue reports whether the address is that of a job queue, and not of a queue for wake-ups.
func (a Address) IsJobQueue() bool { return a == SealJobs || a == UpkeepJobs || a == PushJobs }

// JobEvent is a message of [PushJobs] as the event of a function.
type JobEvent struct {
	Job string `json:"job"`
}

// SQS's limits, which every backend keeps to.
const (
	MaxDelay       = 900 * time.Second
	MaxReceiveWait = 20 * time.Second
)

// Queue carries hints. A message may be lost, repeated or late, so it only ever makes things sooner.
type Queue interface {
	// Send delivers body after delay, which SQS rounds up to whole seconds.
	// A queue that is gone is ErrNotFound.
	Send(ctx context.Context, to Address, body string, delay time.Duration) error
	// Receive waits up to wait for messages, and removes those it returns. SQS rounds wait down to
	// whole seconds, and may lose a message to a receive whose ctx has ended.
	// A queue that is gone is ErrNotFound.
	Receive(ctx context.Context, from Address, wait time.Duration) ([]string, error)
	// Create makes a queue for wake-ups, or finds it. A name is at most 32 of a-z and 0-9.
	// On SQS a new queue may refuse calls for a second.
	Create(ctx context.Context, name string) (Address, error)
	// Delete removes a queue that Create made. One that is already gone is no error.
	Delete(ctx context.Context, name string) error
}
