package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// store is one of the systems compared, with its settings.
type store interface {
	command(*process) (*exec.Cmd, error)
	// connect makes a client with a connection of its own, and the stream if there is none.
	connect(ctx context.Context, address string) (conn, error)
}

// conn is one client of a store's stream.
type conn interface {
	// append returns once the store has acknowledged every record.
	append(context.Context, []event) error
	// appendOne is append for one record. Many goroutines may call it at once.
	appendOne(context.Context, event) error
	// flush returns once all that was acknowledged can be read.
	flush(context.Context) error
	// upkeep has the store tidy its files, and returns when they are at their final size.
	upkeep(context.Context) error
	read(context.Context, *tally) error
	// latest reads the last record of each key, or returns [errors.ErrUnsupported].
	latest(context.Context, *tally) error
	close()
}

// figures is what was measured of one store. Whatever was not is 0.
type figures struct {
	append, read, latest float64 // records a second
	single, shared       float64 // appends a second
	disk                 float64 // bytes a record
	memory               float64 // the server's peak, in MiB
}

// withServer calls work with a new server, and so many clients of it.
func withServer(ctx context.Context, s store, dir string, clients int, work func(*process, []conn) error) (err error) {
	p, err := startProcess(ctx, s, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.stop()) }()
	conns := make([]conn, clients)
	for i := range conns {
		if conns[i], err = s.connect(ctx, p.address()); err != nil {
			return fmt.Errorf("connect: %w", err)
		}
		defer conns[i].close()
	}
	return work(p, conns)
}

// measureBulk appends the data in batches, and reads it back.
func (f *figures) measureBulk(ctx context.Context, s store, dir string, data *dataset) error {
	return withServer(ctx, s, dir, producers, func(p *process, conns []conn) (err error) {
		if f.append, err = rate(data.all.count, func() error { return appendAll(ctx, conns, data) }); err != nil {
			return fmt.Errorf("append: %w", err)
		}
		if err := conns[0].upkeep(ctx); err != nil {
			return fmt.Errorf("upkeep: %w", err)
		}
		bytes, err := p.diskBytes(".")
		if err != nil {
			return err
		}
		f.disk = float64(bytes) / float64(data.all.count)
		if f.read, err = readRate(ctx, conns[0].read, data.all); err != nil {
			return fmt.Errorf("read: %w", err)
		}
		if f.latest, err = readRate(ctx, conns[0].latest, data.winners); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("latest: %w", err)
		}
		f.memory = max(f.memory, float64(p.peakMemory())/(1<<20))
		return nil
	})
}

func appendAll(ctx context.Context, conns []conn, data *dataset) error {
	group, appending := errgroup.WithContext(ctx)
	for first, c := range conns {
		group.Go(func() (err error) {
			var events []event
			for batch := first; batch < len(data.batches) && err == nil; batch += len(conns) {
				events = data.events(events[:0], batch)
				err = c.append(appending, events)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return conns[0].flush(ctx)
}

// The one-record appends end at whichever of these comes first.
const (
	singleTime    = 10 * time.Second
	singleRecords = 300_000
)

// measureSingle has many goroutines each append one record, and wait for it, again and again. They share so many clients.
func (f *figures) measureSingle(ctx context.Context, s store, dir string, data *dataset, clients int) (perSecond float64, _ error) {
	var events []event
	for batch := range min(len(data.batches), singleRecords/batchRecords) {
		events = data.events(events, batch)
	}
	err := withServer(ctx, s, dir, clients, func(p *process, conns []conn) error {
		var taken atomic.Int64
		start := time.Now()
		group, appending := errgroup.WithContext(ctx)
		for i := range singleWriters {
			group.Go(func() (err error) {
				for err == nil && time.Since(start) < singleTime {
					n := int(taken.Add(1))
					if n > len(events) {
						break
					}
					err = conns[i%clients].appendOne(appending, events[n-1])
				}
				return err
			})
		}
		if err := errors.Join(group.Wait(), conns[0].flush(ctx)); err != nil {
			return fmt.Errorf("single: %w", err)
		}
		sent := events[:min(int(taken.Load()), len(events))]
		perSecond = float64(len(sent)) / time.Since(start).Seconds()

		var want tally
		for _, e := range sent {
			want.add(string(e.key), e.value)
		}
		if _, err := readRate(ctx, conns[0].read, want); err != nil {
			return fmt.Errorf("read after single: %w", err)
		}
		f.memory = max(f.memory, float64(p.peakMemory())/(1<<20))
		return nil
	})
	return perSecond, err
}

// readRate times a read, which must give just the records in want.
func readRate(ctx context.Context, read func(context.Context, *tally) error, want tally) (float64, error) {
	var got tally
	perSecond, err := rate(want.count, func() error { return read(ctx, &got) })
	if err != nil {
		return 0, err
	}
	return perSecond, got.check(want)
}

func rate(records int, work func() error) (float64, error) {
	runtime.GC() // No store pays for the garbage of the one before.
	start := time.Now()
	err := work()
	return float64(records) / time.Since(start).Seconds(), err
}
