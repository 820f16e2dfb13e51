package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"
)

const (
	valkeyStream = "orders"
	valkeyPage   = 10_000
)

// valkeyStore syncs every write, and spends no time on snapshots or on rewriting its log.
type valkeyStore struct{ program string }

func (s valkeyStore) command(p *process) (*exec.Cmd, error) {
	return exec.Command(s.program, "--bind", "127.0.0.1", "--port", p.port, "--dir", p.dataDir(),
		"--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0"), nil
}

func (valkeyStore) connect(_ context.Context, address string) (conn, error) {
	c, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{address}, ForceSingleClient: true, DisableCache: true, PipelineMultiplex: -1,
	})
	return &valkeyConn{client: c}, err
}

type valkeyConn struct {
	client   valkey.Client
	commands valkey.Commands
}

// append sends a batch as one pipeline.
func (c *valkeyConn) append(ctx context.Context, events []event) error {
	c.commands = c.commands[:0]
	for _, e := range events {
		c.commands = append(c.commands, c.add(e))
	}
	for _, result := range c.client.DoMulti(ctx, c.commands...) {
		if err := result.Error(); err != nil {
			return err
		}
	}
	return nil
}

// appendOne leaves it to the client to put the commands that wait at the same time in one pipeline.
func (c *valkeyConn) appendOne(ctx context.Context, e event) error {
	return c.client.Do(ctx, c.add(e)).Error()
}

func (c *valkeyConn) add(e event) valkey.Completed {
	return c.client.B().Xadd().Key(valkeyStream).Id("*").FieldValue().
		FieldValue("k", valkey.BinaryString(e.key)).FieldValue("v", valkey.BinaryString(e.value)).Build()
}

func (*valkeyConn) flush(context.Context) error { return nil }

func (*valkeyConn) upkeep(context.Context) error { return nil }

// read fetches each page while the one before is tallied, as Sealfeed's client does.
func (c *valkeyConn) read(ctx context.Context, got *tally) error {
	pages := make(chan []valkey.ValkeyMessage, 1)
	var fetching errgroup.Group
	fetching.Go(func() error {
		defer close(pages)
		for from := "-"; ; {
			page, err := c.client.Do(ctx, c.client.B().Xrange().Key(valkeyStream).Start(from).End("+").Count(valkeyPage).Build()).ToArray()
			if err != nil || len(page) == 0 {
				return err
			}
			last, err := page[len(page)-1].AsXRangeEntry()
			if err != nil {
				return err
			}
			pages <- page
			from = "(" + last.ID
		}
	})
	var err error
	for page := range pages {
		for i := 0; i < len(page) && err == nil; i++ {
			err = tallyEntry(&page[i], got)
		}
	}
	return errors.Join(err, fetching.Wait())
}

// tallyEntry takes an entry apart in place, which is faster than the client's map of its fields.
func tallyEntry(entry *valkey.ValkeyMessage, got *tally) error {
	parts, _ := entry.ToArray()
	if len(parts) == 2 {
		if fields, _ := parts[1].ToArray(); len(fields) == 4 {
			key, keyErr := fields[1].ToString()
			value, valueErr := fields[3].AsBytes()
			got.add(key, value)
			return errors.Join(keyErr, valueErr)
		}
	}
	return fmt.Errorf("entry %v is not a key and a value", entry)
}

func (*valkeyConn) latest(context.Context, *tally) error { return errors.ErrUnsupported }

func (c *valkeyConn) close() { c.client.Close() }
