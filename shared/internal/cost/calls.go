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

	smallAppend   = 32 << 10 // with which a feed's streams are light, and queue messages are stored together
	maxTableWAL   = 4000
	maxInlinePack = 2600

	mergeFanIn     = 8
	tinyMergeFanIn = 32
	tinyPack       = 64 << 10

	finishedStreamLife = day + hour

	pollSeconds    = 15 // half of a member's lease
	recheckSeconds = 5
	relayBytes     = 1 << 20
)

// storedBytes is what a record takes in a pack, with its entries in the two sorted runs.
func storedBytes(recordBytes float64) float64 { return recordBytes/compression + 60 }

// writeUnits is what it takes to write an item of about that size.
func writeUnits(bytes float64) float64 { return max(1, bytes/1024+0.5) }

// share is 1 if something holds, and otherwise 0.
func share(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (w Workload) batchBytes() float64       { return float64(w.Batch) * float64(w.RecordBytes) }
func (w Workload) bytesPerSecond() float64   { return w.Rate * float64(w.RecordBytes) }
func (w Workload) appendsPerSecond() float64 { return w.Rate / float64(w.Batch) }
func (w Workload) small() bool               { return w.batchBytes() <= smallAppend }

// messagesPerInvocation is how many messages of the ingest queue the importer gets at a time.
func (w Workload) messagesPerInvocation() float64 {
	const eventBytes = 6 << 20
	return min(1+batchWindow*w.appendsPerSecond()/queuePollers, batchMessages, eventBytes/w.batchBytes())
}

// appendsPerBatch is how many appends are stored as one WAL object.
func (w Workload) appendsPerBatch() float64 {
	if w.Via == ViaQueue && w.small() {
		return min(w.messagesPerInvocation(), api.MaxAppendRecords/float64(w.Batch))
	}
	return 1
}

func (w Workload) batchesPerSecond() float64 { return w.appendsPerSecond() / w.appendsPerBatch() }
func (w Workload) feeds() float64            { return math.Ceil(w.batchesPerSecond() / feedAppends) }

// walBytes is the size of a WAL object. A short one hardly compresses.
func (w Workload) walBytes() float64 { return 150 + w.appendsPerBatch()*w.batchBytes()/compression }

// walObjects is 1 if a batch is an object, and 0 if it is an item.
func (w Workload) walObjects() float64 { return share(w.walBytes() > maxTableWAL) }

// walUnits is the write units that storing a batch takes, and deleting it again.
func (w Workload) walUnits() float64 { return (1 - w.walObjects()) * math.Ceil(w.walBytes()/1024) }

// batchesPerStream is the batch that opens a stream and those that come before it closes. SQS
// rounds the delay up to whole seconds.
func (w Workload) batchesPerStream() float64 {
	open := math.Ceil(w.SealAfter.Seconds()) + 0.055
	return min(1+open*w.batchesPerSecond()/w.feeds(), w.streamRoom())
}

// streamRoom is how many batches fill a stream.
func (w Workload) streamRoom() float64 {
	return min(streamAppends, streamBytes/(w.appendsPerBatch()*w.batchBytes()))
}

// streamsPerSecond is how many streams are opened, filled and sealed, which is every commit that is not made at once.
func (w Workload) streamsPerSecond() float64 {
	return (w.batchesPerSecond() - w.atOncePerSecond()) / w.batchesPerStream()
}

func (w Workload) commitsPerSecond() float64 { return w.streamsPerSecond() + w.atOncePerSecond() }

// commitBytes is the size of a commit's pack.
func (w Workload) commitBytes() float64 {
	return 250 + w.Rate/w.commitsPerSecond()*storedBytes(float64(w.RecordBytes))
}

// packObjects is the share of commits whose packs are objects, and not inline. Their sizes vary.
func (w Workload) packObjects() float64 { return min(max(2*w.commitBytes()/maxInlinePack-1.5, 0), 1) }

// packUnits is the write units of a new pack's item.
func (w Workload) packUnits() float64 {
	return w.packObjects() + (1-w.packObjects())*writeUnits(250+min(w.commitBytes(), 0.6*maxInlinePack))
}

// atOncePerSecond is how many batches become commits in one transaction, since no other append is in the way.
func (w Workload) atOncePerSecond() float64 {
	const crowded = 17 // batches a second, at which most find another in the way
	if w.SealAfter > 0 || w.Via == ViaQueue && w.appendsPerBatch() > 2 {
		return 0
	}
	small := (1 - w.walObjects()) * share(250+w.appendsPerBatch()*float64(w.Batch)*storedBytes(float64(w.RecordBytes)) <= maxInlinePack)
	return w.batchesPerSecond() * small * math.Exp(-math.Pow(w.batchesPerSecond()/crowded, 2))
}

// rewrites is how often merging copies a byte on its way from its commit's pack to a full one.
func (w Workload) rewrites() float64 {
	tiny := max(math.Log(tinyPack/w.commitBytes())/math.Log(tinyMergeFanIn), 0)
	return tiny + max(math.Log(packBytes/max(w.commitBytes(), tinyPack))/math.Log(mergeFanIn), 0)
}

// streamUnits is the write units of a stream's item when it lists so many batches.
func (w Workload) streamUnits(batches float64) float64 {
	return writeUnits(300 + batches*(36+24*w.walObjects()))
}

// sweeping is the three schedules, when they find nothing to do.
var sweeping = use{invocations: 3.0 / 60, readUnits: 8.0 / 60, gbSeconds: (0.01*workerGB + 0.03*requestGB) / 60}

// appending is all that it takes to make appends durable.
func (w Workload) appending() (u use) {
	appends, gb := w.appendsPerSecond(), requestGB
	u.add(appends, use{writeUnits: 1, gbSeconds: w.batchBytes() * writeCPU * coreGB}) // with its idempotency record
	switch w.Via {
	case ViaQueue:
		messages := w.messagesPerInvocation()
		requests := math.Ceil(messages / messagesPerRequest)
		gb = workerGB
		u.add(appends, use{queueRequests: queueUnits(w.batchBytes()), gbSeconds: callCPU * coreGB})
		u.add(appends/messages, use{invocations: 1, queueRequests: requests * (1 + queueUnits(messages*w.batchBytes()/requests))})
	case ViaURL:
		u.add(appends, use{invocations: 1})
	default:
		u.add(appends, use{invocations: 1, gatewayUnits: gatewayUnits(w.batchBytes() / compression)})
	}
	u.add(w.batchesPerSecond()-w.atOncePerSecond(), use{
		puts: w.walObjects(), writeUnits: w.walUnits() + w.streamUnits(w.batchesPerStream()/2), gbSeconds: (0.019 + 0.031*w.walObjects()) * gb,
	})
	return u
}

func (w Workload) committing() (u use) {
	atOnce := w.atOncePerSecond()
	u.add(atOnce, use{readUnits: 2, writeUnits: 5 + 2*w.packUnits(), gbSeconds: 0.035 * requestGB})

	commits, full := w.streamsPerSecond(), w.streamUnits(w.batchesPerStream())
	u.add(w.batchesPerSecond()-atOnce, use{gets: w.walObjects(), readUnits: 1 - w.walObjects(), writeUnits: w.walUnits()})
	// Opening a stream, and sealing it.
	u.add(commits, use{
		puts: w.packObjects(), readUnits: 4, writeUnits: 6 + 3*full + 2*w.packUnits(), queueRequests: 3, invocations: 1,
		gbSeconds: (0.09 + 0.04*w.packObjects() + 0.06*w.walObjects()) * requestGB,
	})
	// Each of the other functions that are appending finds the stream closed, and some of them race to open the next.
	others := min(w.batchesPerStream()-1, 0.04*w.batchesPerSecond()/w.feeds())
	u.add(commits*others, use{readUnits: 4, writeUnits: 4 + 2*full, gbSeconds: 0.04 * requestGB})
	// A sealer that finds the stream before its own unfinished does some of that one's work again.
	overlap := min(commits/w.feeds()*(0.025+0.06*w.walObjects()), 1)
	u.add(commits*overlap, use{puts: 0.7 * w.packObjects(), readUnits: 20, writeUnits: 9, gbSeconds: 0.15 * requestGB})
	// Spare messages: the first one of a stream that fills early, and one for each stream that a sweep finds.
	spare := min(w.SealAfter.Seconds()/60, 1) + share(w.batchesPerStream() == w.streamRoom())
	u.add(commits*spare, use{readUnits: 3, writeUnits: full, queueRequests: 3, invocations: 1, gbSeconds: 0.015 * requestGB})

	u.add(1, w.merging())
	return u
}

func (w Workload) merging() (u use) {
	commits, fanIn := w.commitsPerSecond(), float64(mergeFanIn)
	if w.commitBytes() < tinyPack {
		fanIn = tinyMergeFanIn
	}
	u.add(commits, use{gets: w.packObjects(), writeUnits: 2 * w.packUnits()})
	u.add(commits/(fanIn-1), use{puts: 1, gets: 1, readUnits: 12, writeUnits: 10, queueRequests: 3, invocations: 1, gbSeconds: 0.2 * workerGB})
	// A feed's upkeep, in each minute that had a commit.
	u.add(min(commits, w.feeds()/60), use{readUnits: 8, writeUnits: 4, gbSeconds: 0.06 * workerGB})
	u.add(w.bytesPerSecond()*(1+w.rewrites()), use{gbSeconds: writeCPU * coreGB})
	return u
}

// reading is one consumer, which asks for the largest pages. While it waits, its poll is a running function.
func (w Workload) reading() (u use) {
	commits := w.commitsPerSecond()
	u.add(w.feeds(), use{gbSeconds: waiterGB, writeUnits: 1.0 / 45}) // It renews its registration.
	// The polls that find nothing, and the looks at the head meanwhile.
	quiet := func(seconds float64) float64 { return commits / math.Expm1(seconds*commits/w.feeds()) }
	u.add(quiet(pollSeconds), use{readUnits: 3, writeUnits: 1, invocations: 1, gatewayUnits: 1})
	u.add(quiet(recheckSeconds), use{readUnits: 1, queueRequests: 1})
	u.add(commits, use{queueRequests: 3})
	// A poll that advances past one page, and gives the next.
	pages := w.pagesPerSecond(api.MaxPageBytes)
	u.add(pages, use{gets: w.packObjects(), readUnits: 5, writeUnits: 1, invocations: 1, gatewayUnits: 1})
	if w.bytesPerSecond()/pages > relayBytes {
		u.add(pages, use{gets: 2, readUnits: 3, invocations: 1, gbSeconds: 0.08 * requestGB})
	}
	u.add(w.bytesPerSecond(), use{gbSeconds: readCPU * coreGB})
	return u
}

// pagesPerSecond is how many pages a consumer takes if it keeps up, and each has as many records as fit in so many bytes.
func (w Workload) pagesPerSecond(pageBytes float64) float64 {
	const jsonOverhead = 110
	commits := w.commitsPerSecond()
	pageRecords := min(api.MaxPageRecords, math.Ceil(pageBytes/float64(w.RecordBytes+jsonOverhead)))
	return commits * math.Ceil(w.Rate/commits/pageRecords)
}

// logging is the lines of background work, and each commit's SealLag. A request that succeeds leaves none.
func (w Workload) logging() (u use) {
	commits := w.commitsPerSecond()
	jobs := w.streamsPerSecond() + w.merging().invocations + min(commits, w.feeds()/60) + w.pushing().invocations
	if w.Via == ViaQueue {
		jobs += w.appendsPerSecond() / w.messagesPerInvocation()
	}
	return use{logBytes: jobs*jobLine + w.streamsPerSecond()*metricLine}
}

// tableGB is what the table holds: the idempotency records and the finished streams until they expire, and the list of packs.
func (w Workload) tableGB() float64 {
	const (
		itemOverhead     = 100
		idempotencyBytes = 180 + itemOverhead
		packItemBytes    = 250 + itemOverhead
		untilDeleted     = day // TTL deletes late
	)
	streams := w.commitsPerSecond() * (300 + itemOverhead) * (finishedStreamLife + untilDeleted)
	packs := w.Rate * storedBytes(float64(w.RecordBytes)) * w.Retention.Seconds() / packBytes * packItemBytes
	return (w.appendsPerSecond()*idempotencyBytes*(day+untilDeleted) + streams + packs) / gb
}

// metricsMonth is the price of SealLag, the one metric that a healthy stack reports, for so many commits a second.
func metricsMonth(commits float64) float64 { return metricMonth * min(commits*hour, 1) }
