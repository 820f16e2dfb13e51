// Package cost estimates a month's bill on AWS, and what Kinesis would charge for the same stream.
//
// The estimate is a formula. The package's tests run the real code over ports that add AWS's
// latencies, count its calls, and hold the formula to them.
package cost

import "math"

// List prices in us-east-1, in dollars, without the free tier.
const (
	s3Put        = 5.00 / million // or a listing
	s3Get        = 0.40 / million
	s3GBMonth    = 0.023
	readUnit     = 0.125 / million
	writeUnit    = 0.625 / million
	sqsRequest   = 0.40 / million
	invocation   = 0.20 / million
	gbSecond     = 0.0000133334 // on arm64
	gatewayUnit  = 1.00 / million
	tableGBMonth = 0.25 + 0.20 // with point-in-time recovery
	logGB        = 0.50 + 0.03 // taken in, and kept for a month
	metricMonth  = 0.30        // billed by the hours in which it is reported
	alarmMonth   = 0.10
	triggerMonth = 0.26 // Lambda's polls of an empty queue

	kinesisStreamHour = 0.04
	kinesisGBIn       = 0.08
	kinesisGBOut      = 0.04
	kinesisWeekMonth  = 0.10  // a GB-month of data that is one to seven days old
	kinesisLongMonth  = 0.023 // and of older data

	kinesisShardHour    = 0.015
	kinesisExtendedHour = 0.02 // more for a shard that keeps data for over a day
	kinesisPutUnit      = 0.014 / million
)

const (
	million = 1e6
	gb      = 1 << 30 // as AWS bills it
	hour    = 3600.0
	day     = 24 * hour
	month   = 730 * hour
)

// use is what AWS bills for, apart from storage and fixed charges.
type use struct {
	puts, gets            float64
	readUnits, writeUnits float64
	queueRequests         float64
	invocations           float64
	gbSeconds             float64
	gatewayUnits          float64
	logBytes              float64
}

// add adds more, so many times over.
func (u *use) add(times float64, more use) {
	u.puts += times * more.puts
	u.gets += times * more.gets
	u.readUnits += times * more.readUnits
	u.writeUnits += times * more.writeUnits
	u.queueRequests += times * more.queueRequests
	u.invocations += times * more.invocations
	u.gbSeconds += times * more.gbSeconds
	u.gatewayUnits += times * more.gatewayUnits
	u.logBytes += times * more.logBytes
}

func (u use) dollars() float64 {
	return u.puts*s3Put + u.gets*s3Get + u.readUnits*readUnit + u.writeUnits*writeUnit + u.queueRequests*sqsRequest +
		u.invocations*invocation + u.gbSeconds*gbSecond + u.gatewayUnits*gatewayUnit + u.logBytes*logGB/gb
}

// gatewayUnits is what a request with a body of that size counts as.
func gatewayUnits(bytes float64) float64 { return max(1, math.Ceil(bytes/(512<<10))) }

// queueUnits is what a request to SQS with so many bytes of messages counts as.
func queueUnits(bytes float64) float64 { return max(1, math.Ceil(bytes/(64<<10))) }

// coreGB is the memory with which a function gets a whole vCPU. A smaller one gets its share, so processor time costs the same at any size.
const coreGB = 1769.0 / 1024

// The sizes of lines in the log.
const (
	logOverhead = 26 // that CloudWatch adds to each
	jobLine     = 175 + logOverhead
	metricLine  = 195 + logOverhead
)

// How Lambda reads the ingest queue.
const (
	queuePollers       = 5 // each gathers a batch of its own
	batchWindow        = 2 // seconds
	batchMessages      = 100
	messagesPerRequest = 10
)

// The stack, as template.yaml has it by default.
const (
	requestGB = 1.0    // the memory of a function that serves routes, and of the sealer and the dispatcher
	workerGB  = coreGB // of the janitor and the importer
	waiterGB  = 128.0 / 1024
	triggers  = 2
	alarms    = 3

	backupSeconds = 7 * day // for which deleted objects are kept

	fixedMonth = triggers*triggerMonth + alarms*alarmMonth
)

// Seconds of one vCPU for each byte of records. They are assumptions: about one and a half times what
// the benchmark's server takes.
const (
	writeCPU = 20e-9 // to take an append, and again for each pack that the byte is put in
	readCPU  = 5e-9
)

// callCPU is the seconds of one vCPU that are assumed for an invocation, and for each call that it makes to AWS.
const callCPU = 0.0002
