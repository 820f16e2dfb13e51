// Package core has the services that the engine's operations share.
package core

import (
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Services is one process's way to its backend. An operation embeds it, and reaches the table only through Catalog.
type Services struct {
	storage.Ports
	Catalog   *catalog.Catalog
	Store     *view.Store
	Scheduler *tasks.Scheduler
	Retry     retry.Loop
}
