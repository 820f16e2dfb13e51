package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// vendorFile returns a day's file, in which exported_at is always new, and each day changes another price in a hundred.
func vendorFile(day, rows int, priceColumn string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "sku,name,%s,phone,exported_at\n", priceColumn)
	for i := range rows {
		cents := 20
		if changedOn := i%100 + 2; changedOn <= day {
			cents = 35
		}
		fmt.Fprintf(&b, "%05d,Part %d,1.%d,+44 20 %d,2026-12-%dT02:00:00Z\n", i, i, cents, i, 20+day)
	}
	return b.String()
}

const fiveDays = `
serve

# Monday: the rules are given once.
exec sealfeed load prices monday.csv --key sku --ignore exported_at --max-deleted 2%
stdout '"commit":1,"added":20000,'

# Tuesday: 200 real changes are 200, and the diff says what they are.
exec sealfeed load prices tuesday.csv
stdout '"commit":2,"added":0,"changed":200,"deleted":0,'
exec sealfeed diff prices --summary
stdout '"updated":200,"deleted":0,"fields":\{"price":200\}'
exec sealfeed-tty diff prices
stdout '00100 +price: 1.20 → 1.35'

# Wednesday: a renamed column is refused, with its cure.
exits 1 sealfeed load prices wednesday.csv
stderr '--rename unit_price=price'
exec sealfeed load prices wednesday.csv --rename unit_price=price
stdout '"commit":3,"added":0,"changed":200,"deleted":0,'

# Thursday: a file that was cut to 60% is refused. Someone forces it, and undoes that.
exits 1 sealfeed load prices thursday.csv
stderr 'would delete 8000 of the feed''s 20000 keys'
exec sealfeed load prices thursday.csv --force
exec sealfeed revert prices --commit 4
exec sealfeed diff prices 3 head --exit-code

# Friday: the vendor sends a workbook, and the analyst gets a plain table.
exec sealfeed load vendor friday.csv --key sku
exec sealfeed table vendor --out friday.xlsx
exec sealfeed load prices friday.xlsx
stdout '"commit":6,"added":0,"changed":400,"deleted":0,'
exec sealfeed table prices --out prices.csv --no-escape
stdout '"rows":20000'
grep '\Asku,name,price,phone\n00000,Part 0,1.35,\+44 20 0\n' prices.csv
`

func TestFiveDaysOfAVendorsFile(t *testing.T) {
	script := fiveDays +
		"-- monday.csv --\n" + vendorFile(1, 20_000, "price") +
		"-- tuesday.csv --\n" + vendorFile(2, 20_000, "price") +
		"-- wednesday.csv --\n" + vendorFile(3, 20_000, "unit_price") +
		"-- thursday.csv --\n" + vendorFile(4, 12_000, "unit_price") +
		"-- friday.csv --\n" + vendorFile(5, 20_000, "Unit_Price")
	path := filepath.Join(t.TempDir(), "five_days.txtar")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	params := scriptParams()
	params.Files = []string{path}
	testscript.Run(t, params)
}
