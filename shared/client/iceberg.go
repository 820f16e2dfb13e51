package client

import (
	"context"
	"net/http"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Iceberg returns the state of the feed's Iceberg table.
func (f *Feed) Iceberg(ctx context.Context) (api.IcebergTable, error) {
	return call[api.IcebergTable](ctx, f.client, f.route.to("iceberg").get(nil))
}

// RefreshIceberg brings the feed's Iceberg table up to its head, or to its source's newest point, and waits until that is done.
func (f *Feed) RefreshIceberg(ctx context.Context) (table api.IcebergTable, err error) {
	f = f.Pin()
	err = until(ctx, func() (bool, error) {
		request := send(http.MethodPost, f.route.to("iceberg").to("refresh"), api.RefreshRequest{Commit: table.Wanted})
		table, err = call[api.IcebergTable](ctx, f.client, request)
		return table.Wanted == 0, err
	})
	return table, err
}
