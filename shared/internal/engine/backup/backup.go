// Package backup is the server's side of backups. It serves a feed as of one commit, and puts a feed together again.
//
// A snapshot is a fork that never appears: it has a copy of its feed's manifest, so the packs stay while maintenance
// goes on. It is read as segments, whose contents depend on the feed's history and not on its packs. A snapshot
// says which offsets are unchanged since an earlier one, so a client need only fetch the rest.
//
// A restore checks each segment, makes a pack of it, and adds that to the manifest of a feed that does not exist yet.
// Its subscriptions wait in the same way. When the packs cover the whole history, one transaction creates the feed.
// That is the commit point. A snapshot or a restore that is abandoned is purged as an abandoned fork is.
//
// The erasures that the feed has had since its backup are applied to each segment as it arrives, so their records are
// never stored. They are those that the client sends, and those in any ledger of the feed's heritage.
package backup

import (
	"time"

	"github.com/sealfeed/sealfeed/shared/internal/engine/core"
	"github.com/sealfeed/sealfeed/shared/internal/engine/derived"
	"github.com/sealfeed/sealfeed/shared/internal/engine/feed"
	"github.com/sealfeed/sealfeed/shared/internal/engine/seal"
	"github.com/sealfeed/sealfeed/shared/internal/engine/subscription"
)

// lifetime is how long a snapshot or an unfinished restore lasts.
const lifetime = 24 * time.Hour

// Manager serves snapshots and restores. It is safe for concurrent use.
type Manager struct {
	core.Services
	sealer        *seal.Sealer
	feeds         *feed.Manager
	subscriptions *subscription.Manager
	derived       *derived.Tracker
}

// New makes a manager.
func New(
	services core.Services, sealer *seal.Sealer, feeds *feed.Manager, subscriptions *subscription.Manager, tracker *derived.Tracker,
) *Manager {
	return &Manager{Services: services, sealer: sealer, feeds: feeds, subscriptions: subscriptions, derived: tracker}
}
