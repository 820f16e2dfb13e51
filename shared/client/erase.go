package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Erase removes every record of some keys from the feed and from all that are related to it by forks, and waits
// until that is done. It is not repeated, because a repeat would also erase what has been written to the keys since.
// If the wait fails, the result still names the erasure, which the server finishes by itself.
func (f *Feed) Erase(ctx context.Context, req api.EraseRequest) (api.Erasure, error) {
	f = f.Pin()
	post := send(http.MethodPost, f.route.to("erase"), req)
	post.once = !req.DryRun
	erasure, err := call[api.Erasure](ctx, f.client, post)
	if err != nil || erasure.State != api.ErasureRunning {
		return erasure, err
	}
	err = until(ctx, func() (bool, error) {
		now, err := f.Erasure(ctx, erasure.ID)
		if err == nil {
			erasure = now
		}
		return erasure.State != api.ErasureRunning, err
	})
	return erasure, err
}

// Erasure describes one erasure.
func (f *Feed) Erasure(ctx context.Context, id string) (api.Erasure, error) {
	return call[api.Erasure](ctx, f.client, f.route.to("erasures").named("erasure", id).get(nil))
}

// Erasures yields the erasures of the feed and of those that it is related to, oldest first.
func (f *Feed) Erasures(ctx context.Context) iter.Seq2[api.Erasure, error] {
	f = f.Pin()
	return list(ctx, f.client, f.route.to("erasures").get(nil), func(l *api.ErasureList) ([]api.Erasure, string) { return l.Erasures, l.Next })
}
