// Package moment reads times the way people type them.
package moment

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day   = 24 * time.Hour
	forms = "write 2026-01-02, 2026-01-02 15:04, 2026-01-02T15:04:05Z, or an age such as 90m or 7d"
)

var (
	// The groups are date, hours, minutes, seconds and zone.
	absolute = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[t ](\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?)? ?(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?(?: utc)?$`)
	agePart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]+) ?`)

	units = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// Parse reads a date, a date and time, an age counted back from now, or one of
// "now", "today" and "yesterday". A date stands for its first instant. Without
// a zone, that of now applies. The result is never the zero time.
func Parse(text string, now time.Time) (time.Time, error) {
	typed := strings.Join(strings.Fields(text), " ")
	lower := strings.ToLower(typed)
	y, m, d := now.Date()
	switch lower {
	case "now", "0":
		return now, nil
	case "today":
		return time.Date(y, m, d, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(y, m, d-1, 0, 0, 0, 0, now.Location()), nil
	}
	if parts := absolute.FindStringSubmatch(lower); parts != nil {
		t, err := parseAbsolute(parts, now.Location())
		if err != nil {
			return time.Time{}, fmt.Errorf("%q is not in the calendar; %s", text, forms)
		}
		if t.IsZero() {
			// Callers take the zero time for "not given".
			t = t.Add(time.Nanosecond)
		}
		return t, nil
	}
	if age, ok := parseAge(typed); ok {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("%.80q is not a time; %s", text, forms)
}

func parseAbsolute(parts []string, local *time.Location) (time.Time, error) {
	date, hours, minutes, seconds, zone := parts[1], parts[2], parts[3], parts[4], parts[5]
	if hours == "" {
		hours, minutes = "00", "00"
	}
	if seconds == "" {
		seconds = ":00"
	}
	const layout = time.DateTime
	clock := date + " " + hours + ":" + minutes + seconds
	switch zone {
	case "":
		return time.ParseInLocation(layout, clock, local)
	case "z", "utc", "gmt":
		return time.Parse(layout, clock)
	}
	offset := (strings.ReplaceAll(zone, ":", "") + "00")[:len("+0000")]
	return time.Parse(layout+"-0700", clock+offset)
}

// parseAge reads "90m", "1d12h", "-2h" or "7 days ago".
func parseAge(text string) (time.Duration, bool) {
	rest := strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago")
	var total float64
	for ok := true; ok; ok = rest != "" {
		part := agePart.FindStringSubmatch(rest)
		// "6M" means months to as many people as it means minutes.
		if part == nil || part[2] == "M" {
			return 0, false
		}
		count, err := strconv.ParseFloat(part[1], 64)
		unit, known := units[strings.ToLower(part[2])]
		if err != nil || !known {
			return 0, false
		}
		total += count * float64(unit)
		rest = rest[len(part[0]):]
	}
	return time.Duration(math.Round(total)), total < math.MaxInt64
}
