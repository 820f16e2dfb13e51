package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/client"
)

// sealfeedStore is the embedded server, with every setting at its default.
type sealfeedStore struct{ program string }

func (s sealfeedStore) command(p *process) (*exec.Cmd, error) {
	return exec.Command(s.program, "serve", "--dir", p.dataDir(), "--listen", p.address()), nil
}

func (sealfeedStore) connect(ctx context.Context, address string) (conn, error) {
	c, err := client.New("http://" + address)
	if err != nil {
		return nil, err
	}
	feed := c.Feed("orders")
	_, err = feed.Create(ctx, api.SettingsPatch{})
	return &sealfeedConn{client: c, feed: feed}, err
}

type sealfeedConn struct {
	client  *client.Client
	feed    *client.Feed
	records []api.Record
}

func (c *sealfeedConn) append(ctx context.Context, events []event) error {
	c.records = c.records[:0]
	for _, e := range events {
		c.records = append(c.records, api.Record{Key: string(e.key), Form: api.JSON, Value: e.value})
	}
	_, err := c.feed.Append(ctx, c.records)
	return err
}

func (c *sealfeedConn) appendOne(ctx context.Context, e event) error {
	_, err := c.feed.Append(ctx, []api.Record{{Key: string(e.key), Form: api.JSON, Value: e.value}})
	return err
}

// flush seals the last stream, as a producer that has finished would, and waits for any before it.
func (c *sealfeedConn) flush(ctx context.Context) error {
	for stream, err := range c.feed.Streams(ctx, api.StreamOpen) {
		if err == nil {
			_, err = c.feed.Stream(stream.Stream).Seal(ctx, api.SealRequest{})
		}
		if err != nil {
			return err
		}
	}
	return await(ctx, 10*time.Minute, func() error {
		feed, err := c.feed.Describe(ctx)
		if err == nil && !feed.OldestUnsealed.IsZero() {
			err = fmt.Errorf("a stream of %v is not sealed", feed.OldestUnsealed)
		}
		return err
	})
}

// collectTime is longer than the server keeps the packs that it has replaced.
const collectTime = 12 * time.Second

func (c *sealfeedConn) upkeep(ctx context.Context) error {
	_, err := c.feed.Maintain(ctx)
	time.Sleep(collectTime)
	return err
}

func (c *sealfeedConn) read(ctx context.Context, got *tally) error {
	return c.readMode(ctx, api.Raw, got)
}

func (c *sealfeedConn) latest(ctx context.Context, got *tally) error {
	return c.readMode(ctx, api.Latest, got)
}

func (c *sealfeedConn) readMode(ctx context.Context, mode api.Mode, got *tally) error {
	for r, err := range c.feed.Records(ctx, api.PageQuery{Mode: mode, Limit: pageRecords}) {
		if err != nil {
			return err
		}
		got.add(r.Key, r.Value)
	}
	return nil
}

func (c *sealfeedConn) close() { c.client.Close() }
