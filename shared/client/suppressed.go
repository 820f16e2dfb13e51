package client

import (
	"context"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Suppressed returns those of any number of keys that have been erased from the feed, and not allowed since.
// A loader leaves them out, and seals with [api.SealRequest.IfErasures].
func (f *Feed) Suppressed(ctx context.Context, keys []string) (suppressed []string, err error) {
	for _, lot := range api.SplitKeys(keys) {
		answer, err := call[api.SuppressedKeys](ctx, f.client, send(http.MethodPost, f.route.to("suppressed"), api.SuppressedRequest{Keys: lot}))
		if err != nil {
			return nil, err
		}
		suppressed = append(suppressed, answer.Keys...)
	}
	return suppressed, nil
}
