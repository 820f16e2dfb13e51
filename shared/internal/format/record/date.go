package record

import (
	"time"

	"github.com/sealfeed/sealfeed/shared/api"
)

// Date is an [api.Date] as it is stored: twice the microseconds since the year 0, plus 1 for an instant. So dates compare as
// numbers, a day comes just before its first instant, and 0, which is no date, comes before them all.
type Date int64

// yearZero is before every date.
const yearZero Micros = -62_167_219_200_000_000

// DateOf returns a date as it is stored, or 0 for one that is empty or fails [api.Date.Check].
func DateOf(d api.Date) Date {
	t, err := d.Time()
	if err != nil {
		return 0
	}
	return Date(MicrosOf(t)-yearZero)<<1 | Date(bitIf(!d.IsDay(), 1))
}

// InstantDate returns an instant as a date.
func InstantDate(m Micros) Date { return Date(m-yearZero)<<1 | 1 }

// IsDay reports whether the date is a day, and not an instant.
func (d Date) IsDay() bool { return d&1 == 0 }

// Start returns the instant, or the first of the day.
func (d Date) Start() Micros { return Micros(d>>1) + yearZero }

// Last returns the last date that lies within this one.
func (d Date) Last() Date {
	if d.IsDay() {
		return d + Date(24*time.Hour/time.Microsecond)<<1 - 1
	}
	return d
}

// API returns the date as users see it.
func (d Date) API() api.Date {
	switch {
	case d == 0:
		return ""
	case d.IsDay():
		return api.Day(d.Start().Time())
	}
	return api.Instant(d.Start().Time())
}
