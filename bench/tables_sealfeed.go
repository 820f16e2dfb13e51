package main

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// sealfeedTable keeps a table in a feed of the embedded server, through the command.
type sealfeedTable struct {
	program, dir string
	server       *process
	address      string
}

func (s sealfeedTable) run(ctx context.Context, answer any, args ...string) (usage, error) {
	output, used, err := runTimed(ctx, s.dir, []string{"SEALFEED_URL=http://" + s.address, "SEALFEED_TOKEN="}, s.program, args...)
	if err != nil {
		return used, err
	}
	return used, json.Unmarshal(output, answer)
}

func (s sealfeedTable) firstLoad(ctx context.Context) (rows int, _ usage, _ error) {
	var changes tableChanges
	used, err := s.run(ctx, &changes, "load", "t", firstCSV, "--key", "id")
	return changes.Added, used, err
}

func (s sealfeedTable) nextLoad(ctx context.Context) (changes tableChanges, _ usage, _ error) {
	used, err := s.run(ctx, &changes, "load", "t", nextCSV)
	return changes, used, err
}

// setChecks gives the empty feed the schema that a first load would, and then ten checks.
func (s sealfeedTable) setChecks(ctx context.Context, shape shape) error {
	const sampleCSV, sampleRows = "sample.csv", 1000
	if _, err := shape.writeCSV(filepath.Join(s.dir, sampleCSV), sampleRows, false); err != nil {
		return err
	}
	var sample struct {
		Schema struct{ Columns []struct{ Name, Type string } }
	}
	if _, err := s.run(ctx, &sample, "load", "sample", sampleCSV, "--key", "id"); err != nil {
		return err
	}
	if _, err := s.run(ctx, new(struct{}), "feed", "create", "t"); err != nil {
		return err
	}
	args := []string{"schema", "set", "t", "--key", "id"}
	for _, column := range sample.Schema.Columns {
		args = append(args, "--type", column.Name+"="+column.Type)
	}
	_, err := s.run(ctx, new(struct{}), append(args, strings.Fields(shape.checks)...)...)
	return err
}

func (s sealfeedTable) writeParquet(ctx context.Context, name string) (usage, error) {
	return s.run(ctx, new(struct{}), "table", "t", "--out", name)
}

// diskBytes is the size of the objects. The table and the reserve for a full disk take some 4 MB more, whatever a store holds.
func (s sealfeedTable) diskBytes(ctx context.Context) (int64, error) {
	if _, err := s.run(ctx, new(struct{}), "maintain", "t"); err != nil {
		return 0, err
	}
	time.Sleep(collectTime)
	return s.server.diskBytes("objects")
}

// uploadBytes loads the first file again, which undoes the night's changes, and counts all that the command sends.
func (s sealfeedTable) uploadBytes(ctx context.Context) (int64, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	var sent byteCounter
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			go relay(in, s.server.address(), &sent)
		}
	}()
	s.address = listener.Addr().String()
	_, err = s.run(ctx, new(struct{}), "load", "t", firstCSV)
	return sent.Load(), err
}

// relay joins a connection to a server. If that fails, so does the command that has made the connection.
func relay(in net.Conn, server string, sent io.Writer) {
	defer in.Close()
	out, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer out.Close()
	go func() { _, _ = io.Copy(in, out) }()
	_, _ = io.Copy(io.MultiWriter(sent, out), in)
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}
