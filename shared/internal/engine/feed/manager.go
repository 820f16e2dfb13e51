// Package feed creates, changes, forks and deletes feeds.
package feed

import (
	"github.com/sealfeed/sealfeed/shared/internal/catalog"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
	"github.com/sealfeed/sealfeed/shared/internal/engine/tasks"
	"github.com/sealfeed/sealfeed/shared/internal/storage"
	"github.com/sealfeed/sealfeed/shared/internal/storage/retry"
	"github.com/sealfeed/sealfeed/shared/internal/view"
)

// Manager changes feeds as a whole. It is safe for concurrent use.
type Manager struct {
	catalog   *catalog.Catalog
	store     *view.Store
	iceberg   *iceberg.Tables
	scheduler *tasks.Scheduler
	clock     storage.Clock
	rand      storage.Rand
	retry     retry.Loop
}

// New makes a manager.
func New(cat *catalog.Catalog, store *view.Store, ports storage.Ports, tables *iceberg.Tables) *Manager {
	return &Manager{
		catalog: cat, store: store, iceberg: tables, scheduler: tasks.NewScheduler(cat, ports),
		clock: ports.Clock, rand: ports.Rand, retry: retry.New(ports),
	}
}
