package client

import (
	"context"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// SetPush has the server post the subscription's records to a URL, or replaces the settings of its push and
// resumes that. The result has the signing secret only if this call made it.
//
// It is not repeated, because a repeat would not show the secret. After a lost reply, call it with RotateSecret.
func (s *Subscription) SetPush(ctx context.Context, req api.PushRequest) (api.Push, error) {
	if err := s.bind(ctx); err != nil {
		return api.Push{}, err
	}
	return call[api.Push](ctx, s.client, send(http.MethodPut, s.route.to("push"), req).atMostOnce())
}

// Push returns the settings and the state of the subscription's push, or [api.ErrPushNotFound].
func (s *Subscription) Push(ctx context.Context) (api.Push, error) {
	return call[api.Push](ctx, s.client, s.route.to("push").get(nil))
}

// DeletePush goes back to pulling. The subscription keeps its position.
func (s *Subscription) DeletePush(ctx context.Context) error {
	return s.client.do(ctx, s.route.to("push").request(http.MethodDelete), discard)
}

// Redrive has the server send the subscription's dead letters to its push URL again, and returns how many there are.
// It is not repeated, because a repeat would count none of them.
func (s *Subscription) Redrive(ctx context.Context) (api.Redrive, error) {
	return call[api.Redrive](ctx, s.client, s.route.to("redrive").request(http.MethodPost).atMostOnce())
}
