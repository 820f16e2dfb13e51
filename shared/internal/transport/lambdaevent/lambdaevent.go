// Package lambdaevent turns Lambda's events into calls of ordinary handlers, and their results into
// Lambda's answers. Nothing here runs after an answer, since Lambda then freezes the process.
package lambdaevent

import (
	"context"
	"time"
)

const (
	// maxPayloadBytes is Lambda's limit on an event or an answer, JSON envelope included.
	maxPayloadBytes = 6 << 20
	// answerMargin is kept back from an invocation's time, so that work which runs late is
	// reported and not killed.
	answerMargin = 2 * time.Second
)

// Handler takes an event and returns the answer, both as JSON. It is a lambda.Handler.
type Handler func(ctx context.Context, event []byte) ([]byte, error)

// Invoke calls h.
func (h Handler) Invoke(ctx context.Context, event []byte) ([]byte, error) { return h(ctx, event) }

// withMargin returns a context that ends answerMargin before ctx does.
func withMargin(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-answerMargin))
}
