package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

// shape is one kind of table. Its first column is the key, and its second is the one that changes overnight.
type shape struct {
	name    string
	columns []string
	row     func(id int, random *rand.Rand, changed bool) []string
	checks  string // ten flags of `sealfeed schema set`, of nearly every kind, which both days' rows pass
}

var shapes = []shape{
	{
		name: "narrow", columns: []string{"id", "quantity", "account", "day", "price", "balance"}, row: narrowRow,
		checks: `--required account --required day --min quantity=1 --max quantity=1000 --min price=0 --min day=2020-01-01
			--pattern account=[0-9]+ --unique id,account --max-change price=30% --min-rows 1`,
	},
	{
		name: "wide", row: wideRow,
		columns: []string{
			"id", "status", "name", "email", "phone", "street", "city", "zip", "currency", "amount", "active", "created", "updated", "note",
		},
		checks: `--required name --required email --min amount=0 --max amount=1000000 --min created=2020-01-01
			--one-of currency=USD,EUR,GBP,JPY,INR,BRL --pattern zip=[0-9]{5} --unique id,email --max-change amount=30% --min-rows 1`,
	},
}

func narrowRow(id int, random *rand.Rand, changed bool) []string {
	quantity := 1 + random.IntN(500)
	if changed {
		quantity++
	}
	return []string{
		strconv.Itoa(100_000_000 + id),
		strconv.Itoa(quantity),
		strconv.Itoa(random.IntN(5_000_000)),
		someTime(random).Format(time.DateOnly),
		strconv.FormatFloat(2+80*random.ExpFloat64(), 'f', 2, 64),
		strconv.FormatFloat(1000+5000*random.NormFloat64(), 'f', 3, 64),
	}
}

var (
	givenNames  = strings.Fields("Ada Bao Chloé Dmitri Eun-ji Farid Grace Hiro Imani João Kateryna Liam Mónica Nikhil Olga Pita")
	familyNames = strings.Fields("Okafor Nguyen Müller Silva Kowalski Tanaka O'Brien Haddad Singh Larsen García Rossi Kim Dubois Cohen Mwangi")
	streets     = strings.Fields("Mill Station Harbour Church Market Park Bridge Orchard Castle River King Garden")
	noteWords   = strings.Fields(`called asked about the late order and a refund, wants new invoice by mail "urgent" paid twice moved
		to another address prefers mornings no answer left message will ring back after delivery was damaged`)
)

func wideRow(id int, random *rand.Rand, changed bool) []string {
	pick := func(words []string) string { return words[random.IntN(len(words))] }
	status, given, family := pick(statuses), pick(givenNames), pick(familyNames)
	if changed {
		status = "disputed"
	}
	note := make([]string, random.IntN(12))
	for i := range note {
		note[i] = pick(noteWords)
	}
	return []string{
		fmt.Sprintf("C%09d", id),
		status,
		given + " " + family,
		fmt.Sprintf("%s.%06x@example.com", strings.ToLower(given), random.IntN(1<<24)),
		fmt.Sprintf("(%03d) 555-%04d", 200+random.IntN(800), random.IntN(10_000)),
		fmt.Sprintf("%d %s Street", 1+random.IntN(300), pick(streets)),
		pick(cities),
		fmt.Sprintf("%05d", random.IntN(100_000)),
		pick(currencies),
		strconv.FormatFloat(2+800*random.ExpFloat64(), 'f', 2, 64),
		strconv.FormatBool(random.IntN(10) > 0),
		someTime(random).Format(time.DateOnly),
		someTime(random).Format(time.DateTime),
		strings.Join(note, " "),
	}
}

func someTime(random *rand.Rand) time.Time { return time.Unix(1.7e9+random.Int64N(6e7), 0).UTC() }

// tableChanges counts what one night does to a table.
type tableChanges struct{ Added, Changed, Deleted int }

// writeCSV writes the same rows each time, out of key order, which is the harder case. The next day's table differs in
// 1 row of 100: eight in ten of those are changed, one is deleted and one is new.
func (s shape) writeCSV(path string, rows int, nextDay bool) (changes tableChanges, _ error) {
	const prime = 2_147_483_647 // Multiplying by it shuffles any smaller number of keys.
	file, err := os.Create(path)
	if err != nil {
		return changes, err
	}
	out, random := csv.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	_ = out.Write(s.columns) // Error returns a failure.
	for i := range rows {
		id, changed := int(int64(i)*prime%int64(rows)), false
		switch {
		case !nextDay || i%100 != 50:
		case i%1000 == 50:
			id = rows + i
			changes.Added++
			changes.Deleted++
		case i%1000 != 550:
			changed = true
			changes.Changed++
		}
		_ = out.Write(s.row(id, random, changed))
	}
	out.Flush()
	return changes, errors.Join(out.Error(), file.Close())
}
