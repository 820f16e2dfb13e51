package load

import (
	"errors"
	"io"
	"strconv"
	"testing"
)

func TestARelayKeepsTheOrderAndReportsTheEarlierFault(t *testing.T) {
	const rows, never = 20 * relayRows, -1
	errRead, errTake := errors.New("read"), errors.New("take")
	for _, c := range []struct {
		readFails, takeFails, taken int
		want                        error
	}{
		{never, never, rows, nil},
		{700, never, 699, errRead},
		{700, 699, 699, errTake},
		{never, 3, 3, errTake},
	} {
		read, taken := 0, 0
		var payload []byte
		err := relay(func(r *row) error {
			switch read++; {
			case read == c.readFails:
				return errRead
			case read > rows:
				return io.EOF
			}
			payload = strconv.AppendInt(payload[:0], int64(read), 10)
			r.line, r.Value = read, payload
			return nil
		}, func(some []row) error {
			for _, r := range some {
				if taken++; r.line != taken || string(r.Value) != strconv.Itoa(taken) {
					t.Errorf("row %d, %q, came in place of %d", r.line, r.Value, taken)
				}
				if taken == c.takeFails {
					return errTake
				}
			}
			return nil
		})
		if !errors.Is(err, c.want) || taken != c.taken || read > taken+relayGroups*relayRows {
			t.Errorf("%+v: %d were read and %d taken: %v", c, read, taken, err)
		}
	}
}
