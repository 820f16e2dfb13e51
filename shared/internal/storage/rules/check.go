// Package rules holds the rules that the backends share: which calls are within AWS's limits,
// and what a conditional write does to an item. With one copy of them, what passes on the embedded
// backend passes on AWS.
package rules

import (
	"fmt"
	"unicode/utf8"

	"github.com/sealfeed/sealfeed/shared/internal/storage"
)

const (
	maxAttrNameBytes = 255
	maxTerms         = 80 // keeps an update or a condition within DynamoDB's 4 KB for an expression
)

func limitf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", storage.ErrLimit, fmt.Sprintf(format, args...))
}

// CheckKey refuses a key that DynamoDB would.
func CheckKey(key storage.Key) error {
	if err := checkKeyPart("partition", key.Partition, storage.MaxPartitionBytes); err != nil {
		return err
	}
	return checkKeyPart("sort", key.Sort, storage.MaxSortBytes)
}

func checkKeyPart(part, value string, most int) error {
	switch {
	case value == "" || len(value) > most:
		return limitf("a %s key has %d bytes, not 1 to %d", part, len(value), most)
	case !utf8.ValidString(value):
		return limitf("%s key %q is not UTF-8", part, value)
	}
	return nil
}

// CheckQuery refuses a query that DynamoDB would.
func CheckQuery(q storage.Query) error {
	if q.Limit < 0 {
		return limitf("a query's limit is %d", q.Limit)
	}
	for _, bound := range []string{q.From, q.To, q.After} {
		if bound == "" {
			continue
		}
		if err := checkKeyPart("sort", bound, storage.MaxSortBytes); err != nil {
			return err
		}
	}
	return checkKeyPart("partition", q.Partition, storage.MaxPartitionBytes)
}

// CheckWrite refuses a [storage.Table.Write] that is wrong whatever the table holds.
func CheckWrite(w storage.Write) error {
	if w.Op == storage.Check {
		return limitf("a Check outside a transaction")
	}
	return checkWrite(w)
}

// CheckTransaction refuses a [storage.Table.Transact] that is wrong whatever the table holds.
func CheckTransaction(writes []storage.Write) error {
	if len(writes) == 0 || len(writes) > storage.MaxTransactionItems {
		return limitf("a transaction has %d writes, not 1 to %d", len(writes), storage.MaxTransactionItems)
	}
	size, seen := 0, make(map[storage.Key]bool, len(writes))
	for _, w := range writes {
		if err := checkWrite(w); err != nil {
			return err
		}
		if seen[w.Key] {
			return limitf("a transaction has two writes on item %q", w.Key)
		}
		seen[w.Key] = true
		size += WriteSize(w)
	}
	return checkTransactionSize(size)
}

// WriteSize is the size of the item that w would make from nothing.
func WriteSize(w storage.Write) int {
	return storage.Item{Key: w.Key, Attrs: w.Set}.Size() + storage.Item{Attrs: w.Add}.Size() - storage.Item{}.Size()
}

func checkItemSize(key storage.Key, size int) error {
	if size > storage.MaxItemBytes {
		return limitf("item %q would have %d bytes, more than %d", key, size, storage.MaxItemBytes)
	}
	return nil
}

func checkTransactionSize(size int) error {
	if size > storage.MaxTransactionBytes {
		return limitf("a transaction has %d bytes, more than %d", size, storage.MaxTransactionBytes)
	}
	return nil
}

func checkWrite(w storage.Write) error {
	if err := CheckKey(w.Key); err != nil {
		return err
	}
	if err := checkShape(w); err != nil {
		return err
	}
	seen := make(map[string]bool, len(w.Set)+len(w.Add))
	for _, attrs := range [][]storage.Attr{w.Set, w.Add} {
		for _, attr := range attrs {
			if err := checkAttr(attr); err != nil {
				return err
			}
			if seen[attr.Name] {
				return limitf("a write changes attribute %q twice", attr.Name)
			}
			seen[attr.Name] = true
		}
	}
	for _, attr := range w.Add {
		if attr.Kind != storage.KindInt && attr.Kind != storage.KindList {
			return limitf("attribute %q is added to, but is no number or list", attr.Name)
		}
	}
	for _, cond := range w.If {
		if err := checkCond(cond); err != nil {
			return err
		}
	}
	return checkItemSize(w.Key, WriteSize(w))
}

func checkShape(w storage.Write) error {
	changes := len(w.Set) + len(w.Add)
	switch {
	case w.Op < storage.Put || w.Op > storage.Check:
		return limitf("unknown kind of write %d", w.Op)
	case w.Op == storage.Put && len(w.Add) > 0:
		return limitf("a Put cannot Add")
	case w.Op == storage.Update && (changes == 0 || changes > maxTerms):
		return limitf("an Update has %d changes, not 1 to %d", changes, maxTerms)
	case (w.Op == storage.Delete || w.Op == storage.Check) && changes > 0:
		return limitf("a Delete or a Check cannot Set or Add")
	case w.Op == storage.Check && len(w.If) == 0:
		return limitf("a Check has no condition")
	case len(w.If) > maxTerms:
		return limitf("a write has %d conditions, more than %d", len(w.If), maxTerms)
	}
	return nil
}

func checkAttr(attr storage.Attr) error {
	name := attr.Name
	if name == "" || name == "pk" || name == "sk" || len(name) > maxAttrNameBytes || !utf8.ValidString(name) {
		return limitf("%q cannot name an attribute", name)
	}
	if attr.Kind < storage.KindInt || attr.Kind > storage.KindList {
		return limitf("attribute %q has unknown kind %d", name, attr.Kind)
	}
	valid := utf8.ValidString(attr.Text)
	for _, element := range attr.List {
		valid = valid && utf8.ValidString(element)
	}
	if !valid {
		return limitf("attribute %q is not UTF-8", name)
	}
	return nil
}

func checkCond(cond storage.Cond) error {
	isInt, isText := cond.Attr.Kind == storage.KindInt, cond.Attr.Kind == storage.KindText
	var fits bool
	switch cond.Test {
	case storage.TestAbsent, storage.TestExists:
		return nil
	case storage.TestIs:
		fits = isInt || isText
	case storage.TestAtMost:
		fits = isInt
	case storage.TestLacks:
		fits = isText
	}
	if !fits {
		return limitf("test %d does not apply to attribute %q of kind %d", cond.Test, cond.Attr.Name, cond.Attr.Kind)
	}
	return checkAttr(cond.Attr)
}
