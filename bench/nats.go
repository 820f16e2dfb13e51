package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const subjectPrefix = "o."

// natsStore is JetStream on files, with one replica and a subject for each key.
type natsStore struct {
	program     string
	synced      bool // sync every write, not every two minutes
	compression jetstream.StoreCompression
}

func (s natsStore) command(p *process) (*exec.Cmd, error) {
	interval := "2m"
	if s.synced {
		interval = "always"
	}
	config := filepath.Join(p.dir, "nats.conf")
	text := fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q, sync_interval: %q }\n", p.address(), p.dataDir(), interval)
	return exec.Command(s.program, "--config", config), os.WriteFile(config, text, 0o600)
}

func (s natsStore) connect(ctx context.Context, address string) (conn, error) {
	nc, err := nats.Connect("nats://" + address)
	if err != nil {
		return nil, err
	}
	c := &natsConn{conn: nc}
	if c.jetstream, err = jetstream.New(nc, jetstream.WithDefaultTimeout(natsPatience),
		jetstream.WithPublishAsyncTimeout(natsPatience)); err == nil {
		c.stream, err = c.jetstream.CreateStream(ctx, jetstream.StreamConfig{
			Name: "orders", Subjects: []string{subjectPrefix + "*"}, Storage: jetstream.FileStorage, Compression: s.compression,
		})
	}
	if err != nil {
		nc.Close()
	}
	return c, err
}

// natsPatience covers finding the last message of millions of subjects.
const natsPatience = 5 * time.Minute

type natsConn struct {
	conn      *nats.Conn
	jetstream jetstream.JetStream
	stream    jetstream.Stream
	pending   []jetstream.PubAckFuture
}

// append publishes a whole batch before it waits for any acknowledgement.
func (c *natsConn) append(ctx context.Context, events []event) error {
	c.pending = c.pending[:0]
	for _, e := range events {
		ack, err := c.jetstream.PublishAsync(subjectPrefix+string(e.key), e.value)
		if err != nil {
			return err
		}
		c.pending = append(c.pending, ack)
	}
	for _, ack := range c.pending {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (c *natsConn) appendOne(ctx context.Context, e event) error {
	_, err := c.jetstream.Publish(ctx, subjectPrefix+string(e.key), e.value)
	return err
}

func (*natsConn) flush(context.Context) error { return nil }

// upkeep leaves time for the last full block to be compressed.
func (*natsConn) upkeep(context.Context) error {
	time.Sleep(time.Second)
	return nil
}

func (c *natsConn) read(ctx context.Context, got *tally) error {
	return c.consume(ctx, jetstream.DeliverAllPolicy, got)
}

func (c *natsConn) latest(ctx context.Context, got *tally) error {
	return c.consume(ctx, jetstream.DeliverLastPerSubjectPolicy, got)
}

// consume reads through the cheapest consumer that there is: in memory, with no acknowledgements.
func (c *natsConn) consume(ctx context.Context, policy jetstream.DeliverPolicy, got *tally) error {
	consumer, err := c.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: policy, FilterSubject: subjectPrefix + "*", AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(pageRecords))
	if err != nil {
		return err
	}
	defer messages.Stop()
	ctx, cancel := context.WithTimeout(ctx, 2*natsPatience)
	defer cancel()
	defer context.AfterFunc(ctx, messages.Stop)()
	for range consumer.CachedInfo().NumPending {
		message, err := messages.Next()
		if err != nil {
			return err
		}
		got.add(strings.TrimPrefix(message.Subject(), subjectPrefix), message.Data())
	}
	return nil
}

func (c *natsConn) close() { c.conn.Close() }
