// Package feed creates, changes, forks and deletes feeds.
package feed

import (
	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/iceberg"
)

// Manager changes feeds as a whole. It is safe for concurrent use.
type Manager struct {
	core.Services
	iceberg *iceberg.Tables
}

// New makes a manager.
func New(services core.Services, tables *iceberg.Tables) *Manager {
	return &Manager{Services: services, iceberg: tables}
}
