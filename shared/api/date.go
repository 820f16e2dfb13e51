package api

import (
	"strings"
	"time"
)

// Date is a business date: the day in UTC, such as "2025-03-03", or the RFC 3339 instant, that a commit's data is true for.
// It is apart from the time at which the commit was made. The zero value is no date.
type Date string

// Day is the day that t has in its own zone.
func Day(t time.Time) Date { return Date(t.Format(time.DateOnly)) }

// Instant is the instant t, to the microsecond.
func Instant(t time.Time) Date {
	return Date(t.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano))
}

// IsDay reports whether the date is a day, and not an instant.
func (d Date) IsDay() bool { return len(d) == len(time.DateOnly) }

// Time returns the instant, or the start of the day, in UTC.
func (d Date) Time() (time.Time, error) {
	layout := time.RFC3339Nano
	if d.IsDay() {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, strings.ToUpper(string(d)))
	if t = t.UTC(); err != nil || t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}, ErrInvalidRequest.Withf(
			"%.60q is neither a day such as 2025-03-03 nor an RFC 3339 time such as 2025-03-03T17:00:00Z", d)
	}
	return t, nil
}

// Check refuses what is neither a date nor empty.
func (d Date) Check() error {
	if d == "" {
		return nil
	}
	_, err := d.Time()
	return err
}

// Before reports whether the date starts before another. No date, or one that is not valid, is before all others.
func (d Date) Before(other Date) bool {
	own, _ := d.Time()
	others, _ := other.Time()
	return own.Before(others)
}

const asOfPrefix = "asof:"

// AsOf is the position just after the last commit whose date is not after d, where a day means all of that day.
func AsOf(d Date) Position { return asOfPrefix + Position(d) }

// Date returns the date of a position that [AsOf] gives.
func (p Position) Date() (_ Date, ok bool) {
	if len(p) < len(asOfPrefix) || !strings.EqualFold(string(p[:len(asOfPrefix)]), asOfPrefix) {
		return "", false
	}
	return Date(p[len(asOfPrefix):]), true
}
