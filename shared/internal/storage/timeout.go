package storage

import (
	"context"
	"time"
)

// InlineTimeout bounds work that a request does itself but may leave to the background. It ends after
// 20 s, or sooner if the request needs the time to answer.
func InlineTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := 20 * time.Second
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)*4/5)
	}
	return context.WithTimeout(ctx, limit)
}
