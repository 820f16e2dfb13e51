package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// The budgets of a backup and a restore.
const (
	mostCommandBytes = 500e6
	mostCopiedShare  = 0.05 // of a backup's bytes, after 1% more records
)

// backupBench times a backup beside an export, and a restore beside the appends that made the feed.
type backupBench struct {
	program string
	data    *dataset
	misses  []error
}

func runBackup(ctx context.Context, o options) error {
	b := backupBench{program: o.sealfeed, data: generate(o.records)}
	fmt.Printf("%d records\n\n| Step | Time | Peak memory of the command | |\n| --- | --- | --- | --- |\n", o.records)
	err := withServer(ctx, sealfeedStore{o.sealfeed}, o.dir, producers, func(p *process, conns []conn) error {
		start := time.Now()
		if err := appendAll(ctx, conns, b.data); err != nil {
			return err
		}
		appending := time.Since(start)
		fmt.Printf("| append | %.1f s | | |\n", appending.Seconds())
		place := filepath.Join(p.dir, "backups")
		if err := conns[0].upkeep(ctx); err != nil {
			return err
		}
		if err := b.backUp(ctx, p, place); err != nil {
			return err
		}
		if err := b.restore(ctx, o.dir, place, appending); err != nil {
			return err
		}
		if err := b.backUpAgain(ctx, p, conns, place); err != nil {
			return err
		}
		return b.erase(ctx, p)
	})
	return errors.Join(append(b.misses, err)...)
}

func (b *backupBench) want(ok bool, miss string) {
	if !ok {
		b.misses = append(b.misses, errors.New(miss))
	}
}

// commandRun is the outcome of one command.
type commandRun struct {
	took          time.Duration
	peak          int64
	Bytes, Copied int64 // as a backup prints them
}

func (r commandRun) print(step, remark string) {
	fmt.Printf("| %s | %.1f s | %d MB | %s |\n", step, r.took.Seconds(), r.peak/1e6, remark)
}

func (b *backupBench) command(ctx context.Context, server *process, args ...string) (run commandRun, err error) {
	output, used, err := runTimed(ctx, "", nil, b.program, append(args, "--url", "http://"+server.address())...)
	if err != nil {
		return run, err
	}
	run.took, run.peak = time.Duration(used.seconds*float64(time.Second)), used.memory
	b.want(run.peak < mostCommandBytes, args[0]+" took 500 MB or more")
	return run, json.Unmarshal(output, &run)
}

func (b *backupBench) backUp(ctx context.Context, p *process, place string) error {
	file := filepath.Join(p.dir, "orders.ndjson")
	export, err := b.command(ctx, p, "export", "orders", "--out", file)
	if err := errors.Join(err, os.Remove(file)); err != nil {
		return err
	}
	export.print("`export` in `RAW`, as NDJSON", "")
	backup, err := b.command(ctx, p, "backup", place)
	backup.print("`backup`", fmt.Sprintf("%d MB, in %.2f of the export's time", backup.Bytes/1e6, backup.took.Seconds()/export.took.Seconds()))
	b.want(backup.took <= 2*export.took, "the backup took more than twice as long as the export")
	return err
}

func (b *backupBench) restore(ctx context.Context, dir, place string, appending time.Duration) error {
	return withServer(ctx, sealfeedStore{b.program}, dir, 1, func(p *process, conns []conn) error {
		if err := conns[0].(*sealfeedConn).feed.Delete(ctx); err != nil {
			return err
		}
		restore, err := b.command(ctx, p, "restore", place)
		if err != nil {
			return err
		}
		restore.print("`restore`", fmt.Sprintf("%.2f of the appends' time; the server took %d MB",
			restore.took.Seconds()/appending.Seconds(), p.peakMemory()/1e6))
		b.want(restore.took <= appending, "the restore took longer than the appends")
		_, err = readRate(ctx, conns[0].read, b.data.all)
		return err
	})
}

func (b *backupBench) backUpAgain(ctx context.Context, p *process, conns []conn, place string) error {
	more := &dataset{batches: b.data.batches[:max(len(b.data.batches)/100, 1)]}
	if err := errors.Join(appendAll(ctx, conns, more), conns[0].upkeep(ctx)); err != nil {
		return err
	}
	backup, err := b.command(ctx, p, "backup", place)
	share := float64(backup.Copied) / float64(backup.Bytes)
	backup.print("`backup` after 1% more and maintenance", fmt.Sprintf("it copied %.1f%% of the bytes", 100*share))
	b.want(share <= mostCopiedShare, "the second backup copied more than 5% of the bytes")
	return err
}

// erase sends the request itself, for the header that counts the objects which it wrote.
func (b *backupBench) erase(ctx context.Context, p *process) error {
	objects, err := filepath.Glob(filepath.Join(p.dataDir(), "objects/feeds/*/pack/*"))
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+p.address()+"/v1/feeds/orders/erase",
		strings.NewReader(`{"keys": ["order-0000042"], "key_too": true}`))
	if err != nil {
		return err
	}
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var erasure api.Erasure
	var gets, puts int64
	_, err = fmt.Sscanf(response.Header.Get("Sealfeed-Usage"), "blob_get=%d, blob_put=%d", &gets, &puts)
	if err := errors.Join(err, json.NewDecoder(response.Body).Decode(&erasure)); err != nil || erasure.State != api.ErasureDone {
		return errors.Join(err, fmt.Errorf("the erasure gave %s: %+v", response.Status, erasure))
	}
	fmt.Printf("| erasing one key | %.1f s | | for its %d records it rewrote %d of %d objects |\n",
		time.Since(start).Seconds(), erasure.Records, puts, len(objects))
	b.want(puts <= erasure.Records, "the erasure rewrote more packs than the key had records")
	return nil
}
