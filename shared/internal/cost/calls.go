package cost

import (
	"math"

	"github.com/sealfeed/sealfeed/shared/api"
)

// What the engine does for a workload, each second. The numbers of calls are those of the real code,
// on average, and the seconds are the sums of their latencies.

const (
	compression = 3 // of JSON with some random ids in it

	feedAppends   = 200 // a second; a stream's item takes 1,000 write units a second, and an append some 3
	streamAppends = 64
	streamBytes   = 64 << 20
	packBytes     = 64 << 20
	mergeFanIn    = 8
	pollSeconds   = 5
)

// storedBytes is what a record takes in a pack, with its entries in the two sorted runs.
func storedBytes(recordBytes float64) float64 { return recordBytes/compression + 60 }

func (w Workload) batchBytes() float64 { return float64(w.Batch) * float64(w.RecordBytes) }

func (w Workload) bytesPerSecond() float64 { return w.Rate * float64(w.RecordBytes) }

func (w Workload) appendsPerSecond() float64 { return w.Rate / float64(w.Batch) }

func (w Workload) feeds() float64 { return math.Ceil(w.appendsPerSecond() / feedAppends) }

// appendsPerCommit is the append that opens a stream and those that come before it closes. SQS
// rounds the delay up to whole seconds.
func (w Workload) appendsPerCommit() float64 {
	open := math.Ceil(w.SealAfter.Seconds()) + 0.09
	return min(1+open*w.appendsPerSecond()/w.feeds(), w.streamRoom())
}

// streamRoom is how many appends fill a stream.
func (w Workload) streamRoom() float64 { return min(streamAppends, streamBytes/w.batchBytes()) }

func (w Workload) commitsPerSecond() float64 { return w.appendsPerSecond() / w.appendsPerCommit() }

// rewrites is how often merging copies a byte on its way from its commit's pack to a full one.
func (w Workload) rewrites() float64 {
	commitBytes := w.appendsPerCommit() * float64(w.Batch) * storedBytes(float64(w.RecordBytes))
	return max(math.Log(packBytes/commitBytes)/math.Log(mergeFanIn), 0)
}

// streamUnits is the write units of a stream's item when it lists so many appends.
func streamUnits(appends float64) float64 { return max(1, (300+60*appends)/1024+0.5) }

// sweeping is the three schedules, when they find nothing to do.
var sweeping = use{invocations: 3.0 / 60, readUnits: 6.0 / 60, gbSeconds: 0.01 * (2*workerGB + requestGB) / 60}

func (w Workload) appending() (u use) {
	u.add(w.appendsPerSecond(), use{
		puts: 1, writeUnits: 1 + streamUnits(w.appendsPerCommit()/2), invocations: 1,
		gatewayUnits: gatewayUnits(w.batchBytes() / compression),
		gbSeconds:    0.05*requestGB + w.batchBytes()*writeCPU*workerGB,
	})
	return u
}

func (w Workload) committing() (u use) {
	commits := w.commitsPerSecond()
	u.add(w.appendsPerSecond(), use{gets: 1})
	// Opening a stream, and sealing it.
	u.add(commits, use{
		puts: 1, readUnits: 8, writeUnits: 15 + 3*streamUnits(w.appendsPerCommit()), queueRequests: 3, invocations: 1,
		gbSeconds: 0.02*requestGB + 0.16*workerGB,
	})
	// Spare messages: the first one of a stream that fills early, and one for each stream that a sweep finds.
	spare := min(w.SealAfter.Seconds()/60, 1)
	if w.appendsPerCommit() == w.streamRoom() {
		spare++
	}
	u.add(commits*spare, use{
		readUnits: 3, writeUnits: streamUnits(w.appendsPerCommit()), queueRequests: 3, invocations: 1, gbSeconds: 0.02 * workerGB,
	})
	// Merging: each of these leaves seven packs fewer.
	u.add(commits/(mergeFanIn-1), use{
		puts: 1, gets: mergeFanIn, readUnits: 8, writeUnits: 2 * (mergeFanIn + 4), queueRequests: 3, invocations: 1, gbSeconds: 0.2 * workerGB,
	})
	// A feed's upkeep, in each minute that had a commit.
	u.add(min(commits, w.feeds()/60), use{readUnits: 2, writeUnits: 3, gbSeconds: 0.03 * workerGB})
	u.add(w.bytesPerSecond()*(1+w.rewrites()), use{gbSeconds: writeCPU * workerGB})
	return u
}

// reading is one consumer, which asks for the largest pages. While it waits, its poll is a running function.
func (w Workload) reading() (u use) {
	commits := w.commitsPerSecond()
	pages := w.pagesPerSecond(api.MaxPageBytes)
	u.add(w.feeds(), use{gbSeconds: requestGB})
	u.add(max(w.feeds()/pollSeconds-commits/2, 0), use{readUnits: 4, writeUnits: 1, queueRequests: 1, invocations: 1, gatewayUnits: 1})
	u.add(commits, use{queueRequests: 3})
	// A poll that gives records, and the advance after it.
	u.add(pages, use{gets: 1, readUnits: 8, writeUnits: 2, invocations: 2, gatewayUnits: 2})
	u.add(w.bytesPerSecond(), use{gbSeconds: readCPU * workerGB})
	return u
}

// pagesPerSecond is how many pages a consumer takes if it keeps up, and each has as many records as fit in so many bytes.
func (w Workload) pagesPerSecond(pageBytes float64) float64 {
	const jsonOverhead = 110
	commits := w.commitsPerSecond()
	pageRecords := min(api.MaxPageRecords, math.Ceil(pageBytes/float64(w.RecordBytes+jsonOverhead)))
	return commits * math.Ceil(w.Rate/commits/pageRecords)
}
