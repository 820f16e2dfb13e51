package main

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	batchRecords  = 1000
	recordsPerKey = 5
	producers     = 4
	singleWriters = 64
)

// event is one record. Its slices share the memory of a dataset.
type event struct{ key, value []byte }

// dataset is what every store is given. It is made before any clock starts, and holds no pointer
// for each record, so that it costs the clients' garbage collector nothing.
type dataset struct {
	batches [][]byte // each record's key and then its value, both after a 16-bit length
	bytes   int64    // of the values
	all     tally
	winners tally // the last record of each key
}

// generate makes the same order events on every run. A key belongs to one producer, so that its
// last record is the same in every store.
func generate(records int) *dataset {
	random := rand.New(rand.NewPCG(1, 2))
	keysEach := max(records/recordsPerKey/producers, 1)
	last := make([]uint64, keysEach*producers)
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	d := new(dataset)
	var batch, key, value []byte
	for i := range records {
		// Every key comes once, in scattered order, and after that they are drawn at random.
		producer, nth := len(d.batches)%producers, len(d.batches)/producers*batchRecords+i%batchRecords
		slot := int(int64(nth) * 1_000_003 % int64(keysEach))
		if nth >= keysEach {
			slot = random.IntN(keysEach)
		}
		id := slot*producers + producer
		at = at.Add(time.Duration(random.ExpFloat64() * float64(20*time.Millisecond)))
		key, value = fmt.Appendf(key[:0], "order-%07d", id), appendOrder(value[:0], random, at)

		batch = append(binary.LittleEndian.AppendUint16(batch, uint16(len(key))), key...)
		batch = append(binary.LittleEndian.AppendUint16(batch, uint16(len(value))), value...)
		d.bytes += int64(len(value))
		d.all.add(string(key), value)
		last[id] = hash(string(key), value)
		if (i+1)%batchRecords == 0 || i+1 == records {
			d.batches, batch = append(d.batches, batch), make([]byte, 0, len(batch)+len(batch)/50)
		}
	}
	for _, h := range last {
		if h != 0 {
			d.winners.count++
			d.winners.sum += h
		}
	}
	return d
}

// events appends the records of one batch.
func (d *dataset) events(to []event, batch int) []event {
	b := d.batches[batch]
	field := func() []byte {
		end := 2 + int(binary.LittleEndian.Uint16(b))
		f := b[2:end:end]
		b = b[end:]
		return f
	}
	for len(b) > 0 {
		to = append(to, event{key: field(), value: field()})
	}
	return to
}

var (
	statuses   = []string{"placed", "paid", "packed", "shipped", "delivered", "returned", "cancelled"}
	currencies = []string{"USD", "USD", "EUR", "EUR", "GBP", "JPY", "INR", "BRL"}
	cities     = []string{
		"Lisbon", "Osaka", "Nairobi", "Toronto", "São Paulo", "Pune", "Kraków", "Denver", "Lyon", "Perth", "Accra", "Quito", "Oslo", "Hanoi",
		"Leeds", "Austin",
	}
	notes = []string{"leave at door", "gift wrap", "call on arrival", "fragile", "no plastic", "after 5 pm"}
)

// appendOrder writes about 200 bytes of JSON. Its ids and amounts are random, as real ones are, and
// no compressor can shorten those.
func appendOrder(b []byte, random *rand.Rand, at time.Time) []byte {
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	b = fmt.Appendf(b, `{"event":"%016x","at":"`, random.Uint64())
	b = at.AppendFormat(b, "2006-01-02T15:04:05.000Z")
	b = fmt.Appendf(b, `","customer":%d,"status":"%s","total":`, random.IntN(5_000_000), pick(statuses))
	b = strconv.AppendFloat(b, 2+80*random.ExpFloat64(), 'f', 2, 64)
	b = fmt.Appendf(b, `,"currency":"%s"`, pick(currencies))
	if random.IntN(2) == 0 {
		b = fmt.Appendf(b, `,"zip":"%05d"`, random.IntN(100_000))
	}
	if random.IntN(10) < 9 {
		b = fmt.Appendf(b, `,"city":"%s"`, pick(cities))
	}
	if random.IntN(5) == 0 {
		b = fmt.Appendf(b, `,"note":"%s"`, pick(notes))
	}
	b = append(b, `,"items":[`...)
	for i := range 1 + random.IntN(3)/2 {
		if i > 0 {
			b = append(b, ',')
		}
		b = fmt.Appendf(b, `{"sku":"%c%c-%05d","qty":%d}`, 'A'+random.IntN(26), 'A'+random.IntN(26), random.IntN(100_000), 1+random.IntN(5))
	}
	return append(b, "]}"...)
}

// tally stands for a set of records, in any order.
type tally struct {
	count int
	sum   uint64
}

var seed = maphash.MakeSeed()

func hash(key string, value []byte) uint64 {
	return (maphash.String(seed, key) | 1) * maphash.Bytes(seed, value)
}

func (t *tally) add(key string, value []byte) {
	t.count++
	t.sum += hash(key, value)
}

// check fails unless t has just the records that want has.
func (t tally) check(want tally) error {
	switch {
	case t.count != want.count:
		return fmt.Errorf("it gave %d records, not %d", t.count, want.count)
	case t.sum != want.sum:
		return fmt.Errorf("the %d records that it gave are not the ones written", t.count)
	}
	return nil
}
