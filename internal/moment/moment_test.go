package moment_test

import (
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/moment"
)

// now is 2026-03-10T10:00:00Z, seen from two hours east.
var now = time.Date(2026, time.March, 10, 12, 0, 0, 0, time.FixedZone("", 2*60*60))

var good = map[string]string{
	"2026-01-02T03:04:05Z":                "2026-01-02T03:04:05Z",
	"2026-01-02t03:04:05z":                "2026-01-02T03:04:05Z",
	"2026-01-02T03:04:05.678901Z":         "2026-01-02T03:04:05.678901Z",
	"2026-01-02T03:04:05+05:30":           "2026-01-01T21:34:05Z",
	"2026-01-02 03:04:05,5-0700":          "2026-01-02T10:04:05.5Z",
	"2026-01-02 03:04:05+00":              "2026-01-02T03:04:05Z",
	"2026-01-02 03:04:05.25 +0000 UTC":    "2026-01-02T03:04:05.25Z",
	"2026-01-02 03:04 UTC":                "2026-01-02T03:04:00Z",
	"2026-01-02 03:04:05":                 "2026-01-02T01:04:05Z",
	" 2026-01-02\u00a0 3:04\n":            "2026-01-02T01:04:00Z",
	"2026-01-02":                          "2026-01-01T22:00:00Z",
	"0001-01-01T00:00:00Z":                "0001-01-01T00:00:00.000000001Z",
	"90m":                                 "2026-03-10T08:30:00Z",
	"-1.5h":                               "2026-03-10T08:30:00Z",
	"7d":                                  "2026-03-03T10:00:00Z",
	"7 Days ago":                          "2026-03-03T10:00:00Z",
	"1w":                                  "2026-03-03T10:00:00Z",
	"1d12h30s":                            "2026-03-08T21:59:30Z",
	"0s":                                  "2026-03-10T10:00:00Z",
	"now":                                 "2026-03-10T10:00:00Z",
	"today":                               "2026-03-09T22:00:00Z",
	"Yesterday":                           "2026-03-08T22:00:00Z",
	"2026-01-02T03:04:05.123456789+00:00": "2026-01-02T03:04:05.123456789Z",
}

var bad = []string{
	"", "-", "90", "1767322800", "01/02/2026", "2026-02-30", "2026-01-02 25:00", "2026-01-02 03:04 PM", "2026-01-02 03:04 EST",
	"6M", "1y", "d", "1h30", "999999999999d", "soon", "15:04", "2026-01-02T03:04:05+99:00",
}

func TestReadsWhatPeopleType(t *testing.T) {
	for text, want := range good {
		got, err := moment.Parse(text, now)
		if err != nil || got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
}

func TestRefusesWhatItWouldHaveToGuess(t *testing.T) {
	for _, text := range bad {
		if got, err := moment.Parse(text, now); err == nil || !strings.Contains(err.Error(), "such as 90m or 7d") {
			t.Errorf("%q: got %v, %v; want an error that lists the forms", text, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range good {
		f.Add(text)
	}
	for _, text := range bad {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := moment.Parse(text, now)
		if err != nil {
			return
		}
		if got.IsZero() {
			t.Fatalf("%q gave the time that means no bound", text)
		}
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && !want.IsZero() && !got.Equal(want) {
			t.Fatalf("%q: got %v, but RFC 3339 says %v", text, got, want)
		}
		if age, err := time.ParseDuration(strings.TrimPrefix(text, "-")); err == nil && (now.Sub(got)-age).Abs() > time.Millisecond {
			t.Fatalf("%q: got an age of %v, want %v", text, now.Sub(got), age)
		}
		if again, err := moment.Parse(got.Format(time.RFC3339Nano), now); got.Year() > 0 && (err != nil || !again.Equal(got)) {
			t.Fatalf("%q gave %v, which reads back as %v, %v", text, got, again, err)
		}
	})
}
