package client

import (
	"context"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Schema returns the schema that the feed had at a position, by default its head. If it had none, the error is [api.ErrSchemaNotFound].
func (f *Feed) Schema(ctx context.Context, at api.Position) (api.Schema, error) {
	return call[api.Schema](ctx, f.client, f.route.to("schema").get(params{"at": string(at)}))
}

// SetSchema gives the feed a schema, in a commit with no records, and waits until the server has checked the present rows.
// If one does not fit, the error is [api.ErrInvalidRecord]. The result has no Commit if the feed had that schema already.
func (f *Feed) SetSchema(ctx context.Context, schema api.Schema) (api.SchemaChange, error) {
	f = f.Pin()
	change, err := call[api.SchemaChange](ctx, f.client, send(http.MethodPut, f.route.to("schema"), schema))
	return f.awaitSchema(ctx, change, err)
}

// DropSchema lets the feed take any record. No load gives it a schema again, unless it declares a type.
func (f *Feed) DropSchema(ctx context.Context) (api.SchemaChange, error) {
	f = f.Pin()
	change, err := call[api.SchemaChange](ctx, f.client, f.route.to("schema").request(http.MethodDelete))
	return f.awaitSchema(ctx, change, err)
}

func (f *Feed) awaitSchema(ctx context.Context, change api.SchemaChange, err error) (api.SchemaChange, error) {
	if err != nil || change.Stream == 0 {
		return change, err
	}
	stream, err := f.Stream(change.Stream).Seal(ctx, api.SealRequest{}) // It is closed, so this only waits for the outcome.
	return api.SchemaChange{Commit: stream.Commit}, err
}
