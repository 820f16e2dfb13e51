package cost

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// TableJob is one table that the command loads again and again.
type TableJob struct {
	Rows      int64
	RowBytes  int     // of a row as JSON, with its key
	Changed   float64 // the share of the rows that each load changes
	LoadsADay float64
	Readers   int           // that each read the whole table after each load
	Retention time.Duration // of the history
	Iceberg   bool
}

// EstimateTable prices a table's loads.
func EstimateTable(j TableJob) (Bill, error) {
	switch {
	case j.Rows < 1 || j.Rows > 1e10:
		return Bill{}, errors.New("a table must have from 1 to 10 billion rows")
	case j.RowBytes < 1 || j.RowBytes > api.MaxPayloadBytes:
		return Bill{}, fmt.Errorf("a row must have from 1 to %d bytes", api.MaxPayloadBytes)
	case !(j.Changed >= 0 && j.Changed <= 1):
		return Bill{}, errors.New("a load changes from 0% to 100% of the rows")
	case !(j.LoadsADay > 0 && j.LoadsADay <= day):
		return Bill{}, errors.New("there must be more than 0 loads a day, and at most one a second")
	case j.Readers < 0:
		return Bill{}, errors.New("the number of readers cannot be negative")
	case j.Retention <= 0:
		return Bill{}, errors.New("the retention must be above 0: a feed that keeps everything costs more each month")
	}
	loads := month * j.loadsPerSecond()
	bill := Bill{
		Appends: loads * j.loading().dollars(),
		Commits: loads * j.committing().dollars(),
		Readers: loads * j.reading().dollars() * float64(j.Readers),
		Storage: j.storedGB() * s3GBMonth,
		Table:   j.tableGB() * tableGBMonth,
		Logs:    loads * j.logging().dollars(),
		Metrics: metricsMonth(j.loadsPerSecond()),
		Feeds:   1,
	}
	if j.Iceberg {
		bill.Iceberg = loads*j.refreshing().dollars() + j.icebergGB()*s3GBMonth
	}
	return bill.withTotal(), nil
}

func (j TableJob) loadsPerSecond() float64 { return j.LoadsADay / day }
func (j TableJob) bytes() float64          { return float64(j.Rows) * float64(j.RowBytes) }
func (j TableJob) packedBytes() float64    { return float64(j.Rows) * storedBytes(float64(j.RowBytes)) }

// requests is how many pages or appends carry a share of the rows.
func (j TableJob) requests(share float64) float64 {
	return math.Ceil(share * max(float64(j.Rows)/api.MaxPageRecords, j.bytes()/api.MaxPageBytes))
}

// The methods that give a use give that of one load.

func (j TableJob) reading() (u use) {
	u.add(j.requests(1), use{gets: 3, readUnits: 1, invocations: 1, gatewayUnits: 1, gbSeconds: 0.08 * requestGB})
	u.add(j.bytes(), use{gbSeconds: readCPU * coreGB})
	return u
}

// loading is reading the table to compare with it, and sending the rows that differ.
func (j TableJob) loading() use {
	u, appends := j.reading(), j.requests(j.Changed)
	u.add(6, use{readUnits: 2, writeUnits: 2, invocations: 1, gatewayUnits: 1, gbSeconds: 0.02 * requestGB})
	u.add(appends, use{puts: 1, writeUnits: 2, invocations: 1, gbSeconds: 0.05 * requestGB})
	u.add(j.Changed*j.bytes(), use{gatewayUnits: 1.0 / compression / (512 << 10), gbSeconds: writeCPU * coreGB})
	return u
}

// compactions is how often, for each load, retention has the whole table written again. That is at most daily.
func (j TableJob) compactions() float64 { return min(1/j.LoadsADay, 1) * share(j.Changed > 0) }

func (j TableJob) committing() (u use) {
	u.add(j.requests(j.Changed), use{gets: 1})
	for _, written := range []float64{j.Changed, j.compactions()} {
		packs := math.Ceil(written * j.packedBytes() / packBytes)
		u.add(packs, use{puts: 2, gets: 2, readUnits: 20, writeUnits: 25, queueRequests: 3, invocations: 1, gbSeconds: 0.4 * workerGB})
		u.add(written*j.bytes(), use{gbSeconds: writeCPU * coreGB})
	}
	return u
}

func (j TableJob) logging() use { return use{logBytes: 6*jobLine + metricLine} }

func (j TableJob) storedGB() float64 {
	history := j.loadsPerSecond() * j.Changed * j.Retention.Seconds()
	deleted := j.loadsPerSecond() * (2*j.Changed + j.compactions()) * backupSeconds
	return j.packedBytes() * (1 + history + deleted) / gb
}

func (j TableJob) tableGB() float64 {
	const itemBytes = 1024
	return (j.packedBytes()/packBytes + j.loadsPerSecond()*finishedStreamLife) * itemBytes / gb
}

// icebergRewrites is how many times the rows of one load's change are written: once, and again as deletes build up in their files.
const icebergRewrites = 4

func (j TableJob) refreshing() (u use) {
	u.add(share(j.Changed > 0), use{puts: 6, gets: 20, readUnits: 20, writeUnits: 10, queueRequests: 3, invocations: 1, gbSeconds: workerGB})
	u.add(min(icebergRewrites*j.Changed, 1)*j.bytes(), use{gbSeconds: writeCPU * coreGB})
	return u
}

func (j TableJob) icebergGB() float64 {
	const snapshotLife = 7 * day
	replaced := j.loadsPerSecond() * min(icebergRewrites*j.Changed, 1) * (snapshotLife + backupSeconds)
	return j.bytes() / compression * (1 + replaced) / gb
}
