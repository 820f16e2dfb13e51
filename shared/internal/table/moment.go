package table

import (
	"bytes"
	"time"
)

// The units of a [Value]'s Int.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerDay    = 24 * 60 * 60 * MicrosPerSecond
	microsDigits    = 6
)

// moment is a date, a time of day or both, as it is written.
type moment struct {
	hasDate, hasClock bool
	days              int64 // since 1970
	micros            int64 // since midnight, on its own clock
	offset            int64 // of its zone from UTC, in microseconds

	separator byte   // between the date and the time
	fraction  []byte // of its seconds
	zone      []byte
	isISO     bool // it has the fields of RFC 3339, each at its full width
}

func (m moment) kind() Kind {
	switch {
	case !m.hasClock:
		return KindDate
	case !m.hasDate:
		return KindTime
	case m.zone == nil:
		return KindTimestamp
	}
	return KindTimestampTZ
}

// parseMoment reads the ways to write a date or a time that can mean only one thing. It refuses a time finer than a microsecond.
func parseMoment(text []byte) (m moment, ok bool) {
	m.isISO = true
	date := text
	if colon := bytes.IndexByte(text, ':'); colon >= 0 {
		start := colon
		for start > 0 && text[start-1] != 'T' && text[start-1] != ' ' {
			start--
		}
		if !m.readClock(text[start:]) {
			return m, false
		}
		if start == 0 {
			return m, m.zone == nil
		}
		date, m.separator = text[:start-1], text[start-1]
	}
	return m, m.readDate(date)
}

// otherDates are the layouts beside YYYY-MM-DD. Each starts with the year or names the month, so none can be misread.
var otherDates = []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}

func (m *moment) readDate(text []byte) bool {
	m.hasDate = true
	if days, ok := parseUsualDate(text); ok {
		m.days = days
		return true
	}
	m.isISO = false
	if len(text) < len("2006/1/2") || len(text) > len("September 30, 2006") {
		return false
	}
	for _, layout := range otherDates {
		if date, err := time.Parse(layout, string(text)); err == nil {
			m.days = date.UnixMicro() / MicrosPerDay
			return date.Year() >= 1
		}
	}
	return false
}

// daysBefore counts the days from 1970 to the first of a month, which may be the 13th. It is several times quicker than [time.Date].
func daysBefore(year, month int) int64 {
	const daysTo1970 = 719_468 // from March of the year 0
	if month < 3 {             // A year that starts in March has its leap day last.
		year, month = year-1, month+12
	}
	return int64(365*year + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 - daysTo1970)
}

// field returns the value of a few digits, or -1.
func field(text []byte) (n int) {
	for _, b := range text {
		if b-'0' > 9 {
			return -1
		}
		n = 10*n + int(b-'0')
	}
	return n
}

func (m *moment) readClock(text []byte) bool {
	m.hasClock = true
	hours, text := cutDigits(text)
	minutes, text := cutDigits(bytes.TrimPrefix(text, []byte(":")))
	var seconds []byte
	if len(text) > 0 && text[0] == ':' {
		if seconds, text = cutDigits(text[1:]); len(seconds) != 2 {
			return false
		}
		if len(text) > 1 && text[0] == '.' {
			m.fraction, text = cutDigits(text[1:])
			m.isISO = len(m.fraction) > 0
		}
	}
	significant := trimTrailingZeros(m.fraction)
	if len(hours) < 1 || len(hours) > 2 || len(minutes) != 2 || len(significant) > microsDigits {
		return false
	}
	hour, minute, second, micro := field(hours), field(minutes), field(seconds), field(significant)
	for range microsDigits - len(significant) {
		micro *= 10
	}
	m.micros = int64((hour*60+minute)*60+second)*MicrosPerSecond + int64(micro)
	m.isISO = m.isISO && len(hours) == 2 && seconds != nil
	return hour < 24 && minute < 60 && second < 60 && (len(text) == 0 || m.readZone(text))
}

func (m *moment) readZone(text []byte) bool {
	m.zone = text
	if text[0] == ' ' {
		text, m.isISO = text[1:], false
	}
	if string(text) == "Z" || string(text) == "UTC" {
		m.isISO = m.isISO && len(text) == 1
		return true
	}
	if len(text) < len("+01") || (text[0] != '+' && text[0] != '-') {
		return false
	}
	minutes := bytes.TrimPrefix(text[3:], []byte(":"))
	hour, minute := field(text[1:3]), field(minutes)
	if m.offset = int64(hour*60+minute) * 60 * MicrosPerSecond; text[0] == '-' {
		m.offset = -m.offset
	}
	return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && (len(text) == 3 || len(minutes) == 2)
}
