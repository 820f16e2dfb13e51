package arrow

import (
	"bytes"
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

// sample returns a column of each layout, with a null in every third row. The Python client's tests have pyarrow read each type.
func sample(t testing.TB) Batch {
	cells := []string{`"é"`, `-7`, `"-12345678901234567890.5"`, `true`, `"1960-01-02"`}
	batch, err := NewBatch([]api.ScanColumn{
		{Name: "a", Type: "text"}, {Name: "b", Type: "integer"}, {Name: "c", Type: "decimal(38,2)"}, {Name: "d", Type: "boolean"},
		{Name: "e", Type: "date"},
	})
	if err != nil {
		t.Fatal(err)
	}
	for row := range 11 {
		for i := range batch {
			if (row+i)%3 == 0 {
				batch[i].AppendNull()
			} else if err := batch[i].AppendCell([]byte(cells[i])); err != nil {
				t.Fatal(err)
			}
		}
	}
	return batch
}

// copyOf touches every cell.
func copyOf(b Batch) Batch {
	picks := make([]Pick, b.Len())
	for row := range picks {
		picks[row].Row = uint32(row)
	}
	copied := b.Empty()
	copied.Gather([]Batch{b}, picks)
	return copied
}

func TestAStreamReadsBack(t *testing.T) {
	for _, batch := range []Batch{sample(t), sample(t).Empty()} {
		stream := batch.AppendStream(nil)
		read, err := batch.Read(stream)
		if err != nil || !bytes.Equal(copyOf(read).AppendStream(nil), stream) {
			t.Fatalf("%d rows read back as %v, %v", batch.Len(), read, err)
		}
		if _, err := batch[1:].Read(stream); err == nil {
			t.Error("a stream of other columns was read")
		}
	}
}

func FuzzRead(f *testing.F) {
	batch := sample(f)
	f.Add(batch.AppendStream(nil))
	f.Add(batch.AppendRows(nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if read, err := batch.Read(stream); err == nil && copyOf(read).Len() != read.Len() {
			t.Error("the rows cannot be copied")
		}
	})
}
