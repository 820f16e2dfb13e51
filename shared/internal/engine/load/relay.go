package load

import (
	"cmp"
	"errors"
	"io"

	"github.com/sealfeed/sealfeed/shared/internal/workgroup"
)

// A relay hands rows over in groups that stay in the processors' caches.
const (
	relayRows   = 512
	relayBytes  = 256 << 10
	relayGroups = 4
)

// relay calls read until that returns io.EOF, and gives each row to take, in order, on another processor. Take must not keep its
// argument. It stops soon after either has failed, and returns the error of the earlier row.
func relay(read, take func(*row) error) error {
	full, free := make(chan []row, relayGroups), make(chan []row, relayGroups)
	for range relayGroups {
		free <- nil
	}
	taking := workgroup.New()
	taking.Go(func() error {
		defer close(free)
		for rows := range full {
			for i := range rows {
				if err := take(&rows[i]); err != nil {
					return err
				}
			}
			free <- rows
		}
		return nil
	})
	var err error
	for rows := range free {
		rows, err = readSome(read, rows[:0])
		if full <- rows; err != nil {
			break
		}
	}
	close(full)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(taking.Wait(), err)
}

func readSome(read func(*row) error, rows []row) ([]row, error) {
	for size := 0; len(rows) < relayRows && size < relayBytes; {
		rows = append(rows, row{})
		last := &rows[len(rows)-1]
		if err := read(last); err != nil {
			return rows[:len(rows)-1], err
		}
		size += len(last.Value)
	}
	return rows, nil
}
