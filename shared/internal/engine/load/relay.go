package load

import (
	"cmp"
	"errors"
	"io"

	"github.com/sealfeed/sealfeed/shared/api"
	"github.com/sealfeed/sealfeed/shared/internal/format/record"
	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A relay hands rows over in groups that stay in the processors' caches.
const (
	relayRows   = 512
	relayBytes  = 256 << 10
	relayGroups = 4
)

// rowGroup is some rows, and the memory of their payloads.
type rowGroup struct {
	rows     []row
	payloads slab
}

// relay calls read until that returns io.EOF, and gives the rows to take, in order, on another processor. Read may use its
// payload's memory again, and take must not keep any. It stops soon after either has failed, and returns the error of the earlier row.
func relay(read func(*row) error, take func([]row) error) error {
	full, free := make(chan *rowGroup, relayGroups), make(chan *rowGroup, relayGroups)
	for range relayGroups {
		free <- new(rowGroup)
	}
	taking := workgroup.New()
	taking.Go(func() error {
		defer close(free)
		for group := range full {
			if err := take(group.rows); err != nil {
				return err
			}
			free <- group
		}
		return nil
	})
	var err error
	for group := range free {
		err = group.fill(read, relayRows, relayBytes)
		if full <- group; err != nil {
			break
		}
	}
	close(full)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(taking.Wait(), err)
}

// fill replaces the rows with the next, until there are so many, or so many bytes of them, or read fails.
func (g *rowGroup) fill(read func(*row) error, rows int, bytes int64) error {
	g.rows = g.rows[:0]
	g.payloads.reset()
	for len(g.rows) < rows && bytes > 0 {
		g.rows = append(g.rows, row{})
		last := &g.rows[len(g.rows)-1]
		if err := read(last); err != nil {
			g.rows = g.rows[:len(g.rows)-1]
			return err
		}
		last.Value = g.payloads.clone(last.Value)
		bytes -= record.Bytes(&last.Record)
	}
	return nil
}

// each is the [eachRow] of the rows.
func (g *rowGroup) each(visit func(*api.Record) error) (err error) {
	for i := 0; i < len(g.rows) && err == nil; i++ {
		err = visit(&g.rows[i].Record)
	}
	return err
}
