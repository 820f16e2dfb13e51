package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"

	"github.com/sealfeed/sealfeed/shared/client"
	"github.com/sealfeed/sealfeed/shared/internal/connector/fetch"
)

// refusalsBeforeGivingUp spans a few tenths of a second: enough for a server that was started on the line before.
const refusalsBeforeGivingUp = 5

var errNoServer = errors.New("nothing is listening")

// connect does work with a client in which each name keeps to the feed or the subscription that first answers to it.
// A server that was never there is reported at once, while one that goes away in the middle gets all of the client's retries.
func (c *cli) connect(ctx context.Context, work func(context.Context, *client.Client) error) error {
	server, err := client.New(c.url, append(c.options, client.WithToken(c.token))...)
	if err != nil {
		return usagef("%w", err)
	}
	defer server.Close()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var tries atomic.Int64
	var reached atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { tries.Add(1) },
		GotConn: func(httptrace.GotConnInfo) { reached.Store(true) },
		ConnectDone: func(_, _ string, err error) {
			if errors.Is(err, syscall.ECONNREFUSED) && !reached.Load() && tries.Load() >= refusalsBeforeGivingUp {
				cancel(errNoServer)
			}
		},
	})

	err = work(ctx, server.Pin())
	if err != nil && errors.Is(context.Cause(ctx), errNoServer) {
		return c.unreachable(tryAgain{errNoServer})
	}
	dial, ok := errors.AsType[*net.OpError](err)
	_, isUnknown := errors.AsType[unknownOutcome](err)
	switch {
	case !ok || dial.Op != "dial" || ctx.Err() != nil || errors.Is(err, fetch.ErrPassing):
	case !reached.Load(): // So nothing can have happened.
		return c.unreachable(dial)
	case !isUnknown:
		return c.unreachable(err)
	}
	return err
}

func (c *cli) unreachable(cause error) error {
	return withHint(fmt.Errorf("cannot reach a server at %s: %w", c.url, cause),
		"Start one with `sealfeed serve --dir ./data`, or name another with --url or SEALFEED_URL.")
}
