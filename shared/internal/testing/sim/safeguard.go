package sim

import (
	"slices"
	"strings"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

// Safeguard is something that the engine relies on and that a run can take away, at the table's
// port, to show that the checks notice.
type Safeguard string

// The safeguards.
const (
	HeadCondition       Safeguard = "head-condition"        // a commit needs the head that it read
	IdempotencyRecord   Safeguard = "pin"                   // an idempotency key stays with its stream
	EpochCheck          Safeguard = "epoch-check"           // an object that may have been swept cannot become live
	RegisterBeforeCheck Safeguard = "register-before-check" // a poll is registered by the time that it looks
	HoldCondition       Safeguard = "hold-condition"        // the floor rises only if no subscription has moved back
	ManifestCondition   Safeguard = "layout-condition"      // a step of maintenance needs the manifest that it read
	BatchCondition      Safeguard = "batch-condition"       // a stream takes each batch once
	OwnerCondition      Safeguard = "owner-condition"       // a client cannot append to a stream that the server is filling
	SourceCondition     Safeguard = "source-condition"      // a source is stored only over the revision before it
	ReportCondition     Safeguard = "report-condition"      // and so is a report on all of a source's feeds
	PositionCondition   Safeguard = "position-condition"    // a transaction needs the subscription to be where its page began
	PushCondition       Safeguard = "push-condition"        // a commit that schedules no push needs the feed to have none
	OrderCondition      Safeguard = "order-condition"       // a commit at once needs no stream to have been opened meanwhile
	ErasureCondition    Safeguard = "erasure-condition"     // a step of an erasure needs that to be the next
)

// Safeguards lists them all.
var Safeguards = []Safeguard{
	HeadCondition, IdempotencyRecord, EpochCheck, RegisterBeforeCheck, HoldCondition, ManifestCondition, BatchCondition, OwnerCondition,
	SourceCondition, ReportCondition,
	PositionCondition, PushCondition, OrderCondition, ErasureCondition,
}

// weaken returns a write without the conditions that are the safeguard. Appending says whether it is part of a write to a stream.
func (s Safeguard) weaken(w storage.Write, appending bool) storage.Write {
	if s == "" {
		return w
	}
	w.If = slices.DeleteFunc(slices.Clone(w.If), func(c storage.Cond) bool {
		switch s {
		case HeadCondition:
			return c.Attr.Name == "commit"
		case IdempotencyRecord:
			return strings.HasPrefix(w.Key.Partition, "pin/")
		case EpochCheck:
			return c.Attr.Name == "epoch"
		case HoldCondition:
			return c.Attr.Name == "hold_rev"
		case ManifestCondition:
			return c.Attr.Name == "layout_rev"
		case BatchCondition:
			return c.Attr.Name == "ids"
		case OrderCondition:
			return c.Attr.Name == "streams" && w.Op == storage.Update && w.Set[0].Name == "head"
		case OwnerCondition:
			return c.Attr.Name == "owner"
		case SourceCondition:
			return strings.HasPrefix(w.Key.Partition, "feed/") && (c.Attr.Name == "source_rev" || c.Attr.Name == "has_source")
		case ReportCondition:
			return strings.HasPrefix(w.Key.Partition, "source/")
		case PositionCondition:
			return appending && c.Attr.Name == "change"
		case PushCondition:
			return c.Attr.Name == "push"
		case ErasureCondition:
			return strings.HasPrefix(w.Key.Partition, "erasures/") && w.Op == storage.Check
		default:
			return false
		}
	})
	return w
}

// putsOff reports whether a write is to be answered at once and made later.
func (s Safeguard) putsOff(w storage.Write) bool {
	return s == RegisterBeforeCheck && w.Op == storage.Put && strings.HasPrefix(w.Key.Partition, "waiter/")
}
