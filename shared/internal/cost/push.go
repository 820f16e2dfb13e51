package cost

import "github.com/sealfeed/sealfeed/shared/api"

// receiverSeconds is how long a webhook is assumed to take over a request. The dispatcher is billed while it waits.
const receiverSeconds = 0.1

// pushing is all the push readers, each with the largest requests. Between commits they use nothing.
func (w Workload) pushing() (u use) {
	if w.PushReaders == 0 {
		return u
	}
	commits, readers := w.commitsPerSecond(), float64(w.PushReaders)
	// A commit stores a task, and invokes the dispatcher, which lists the feed's pushes.
	u.add(commits, use{writeUnits: 2, readUnits: 1, invocations: 1, gbSeconds: 0.02 * requestGB})
	// An invocation for each, which ends when it finds nothing more to send.
	u.add(commits*readers, use{readUnits: 2, invocations: 1, gbSeconds: 0.01 * requestGB})
	// A request, between the write that claims its records and the one that settles it.
	u.add(w.pagesPerSecond(api.MaxPushBytes)*readers, use{
		gets: w.packObjects(), readUnits: 4, writeUnits: 2, gbSeconds: (0.04 + 0.03*w.packObjects() + receiverSeconds) * requestGB,
	})
	// The schedule checks on each, in a minute that had a commit.
	u.add(min(commits, w.feeds()/60)*readers, use{readUnits: 5, writeUnits: 3, invocations: 1, gbSeconds: 0.06 * requestGB})
	u.add(w.bytesPerSecond()*readers, use{gbSeconds: readCPU * workerGB})
	return u
}
