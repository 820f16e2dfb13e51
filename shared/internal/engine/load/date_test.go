package load

import (
	"testing"

	"github.com/sealfeed/sealfeed/shared/api"
)

func TestDateInName(t *testing.T) {
	for name, want := range map[string]api.Date{
		"prices-2025-03-03.csv":          "2025-03-03",
		"2024-12-31/p20250303T0200.csv":  "2025-03-03",
		"20250303_2025-03-03.csv.gz":     "2025-03-03",
		"shop-10010101-2025-03-03.csv":   "2025-03-03",
		"2025-03-03-2.xlsx":              "2025-03-03",
		"2025-03-03/prices.csv":          "",
		"prices-2025-02-30.csv":          "",
		"prices-120250303.csv":           "",
		"prices-2025-03-031.csv":         "",
		"prices-03-03-2025.csv":          "",
		"prices-20250303-2025-03-04.csv": "",
	} {
		if got, err := DateInName(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q and %v, want %q", name, got, err, want)
		}
	}
}
