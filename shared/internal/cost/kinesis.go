package cost

import "math"

// Kinesis is priced at its cheapest: the producer packs each batch, compressed as Sealfeed's client would, into records of its own.

func (w Workload) packedBytes() float64 { return w.batchBytes() / compression }

func (w Workload) allReaders() float64 { return float64(w.Readers) + float64(w.PushReaders) }

// keptGB is the data that is older than from, and no older than to.
func (w Workload) keptGB(from, to float64) float64 {
	return w.appendsPerSecond() * w.packedBytes() / gb * max(min(w.Retention.Seconds(), to)-from, 0)
}

// kinesisOnDemand is the bill for one stream, which rounds records up to 1 KB on the way in.
func (w Workload) kinesisOnDemand() float64 {
	in, out := w.appendsPerSecond()*math.Ceil(w.packedBytes()/1024)*1024/gb, w.appendsPerSecond()*w.packedBytes()/gb
	storage := w.keptGB(day, 7*day)*kinesisWeekMonth + w.keptGB(7*day, math.Inf(1))*kinesisLongMonth
	return month*(kinesisStreamHour/hour+in*kinesisGBIn+out*w.allReaders()*kinesisGBOut) + storage
}

// kinesisProvisioned is the bill for the fewest shards that carry the traffic, with none to spare.
func (w Workload) kinesisProvisioned() float64 {
	const (
		shardBytesIn, shardBytesOut = 1 << 20, 2 << 20 // a second
		shardRecords                = 1000
		putUnitBytes                = 25 << 10
	)
	bytes := w.appendsPerSecond() * w.packedBytes()
	shards := math.Ceil(max(bytes/shardBytesIn, bytes*w.allReaders()/shardBytesOut, w.appendsPerSecond()/shardRecords))
	shardHour := kinesisShardHour + kinesisExtendedHour*share(w.Retention.Seconds() > day)
	puts := w.appendsPerSecond() * math.Ceil(w.packedBytes()/putUnitBytes)
	return month*(shards*shardHour/hour+puts*kinesisPutUnit) + w.keptGB(7*day, math.Inf(1))*kinesisLongMonth
}
