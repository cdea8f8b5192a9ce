package field

import (
	"net/http"
	"strings"
	"time"
)

const (
	rfc850Date = "Monday, 02-Jan-06 15:04:05 GMT"
	longestDay = len("Wednesday") - len("Monday")
)

// Date parses the three forms of RFC 9110 §5.6.7 and nothing else: http.ParseTime also takes other
// time zones, one-digit hours and fractions. Letter case is free, as RFC 9111 §4.2 asks of caches.
// A two-digit year is at most 50 years after now.
func Date(value string, now time.Time) (time.Time, bool) {
	if len(value) > len(rfc850Date)+longestDay {
		return time.Time{}, false
	}
	if zone := len(value) - 3; zone > 0 && value[zone:] != "GMT" && strings.EqualFold(value[zone:], "GMT") {
		value = value[:zone] + "GMT"
	}
	for _, layout := range [...]string{http.TimeFormat, rfc850Date, time.ANSIC, "Mon Jan 02 15:04:05 2006"} {
		t, err := time.Parse(layout, value)
		if err != nil || !spelledAs(value, t, layout) {
			continue
		}
		if layout == rfc850Date {
			latest := now.Year() + 50
			t = t.AddDate(latest-(latest-t.Year()%100)%100-t.Year(), 0, 0)
		}
		return t, true
	}
	return time.Time{}, false
}

// spelledAs reports whether value is exactly how layout writes t, apart from the day's name.
func spelledAs(value string, t time.Time, layout string) bool {
	var buf [40]byte
	_, want, _ := strings.Cut(string(t.AppendFormat(buf[:0], layout)), " ")
	_, got, _ := strings.Cut(value, " ")
	return strings.EqualFold(got, want)
}

// OnlyDate parses a field that must stand exactly once.
func OnlyDate(lines []string, now time.Time) (time.Time, bool) {
	if len(lines) != 1 {
		return time.Time{}, false
	}
	return Date(Trim(lines[0]), now)
}
