package consumer

import (
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

func TestConfigFaultsNameTheField(t *testing.T) {
	for want, c := range map[string]Config{
		"Name":           {},
		"Start":          {Name: "a", Start: 9},
		"Concurrency":    {Name: "a", Concurrency: window + 1},
		"Retry.attempts": {Name: "a", Retry: Retry{Attempts: -1}},
		"Subjects[1]":    {Name: "a", Subjects: []string{schema.EventSubjects, "secretbus.v1.events.prod"}},
	} {
		if err := c.validate(); err == nil || !strings.HasPrefix(err.Error(), want+": ") {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestASubjectThatCanMatchNoEventIsRefused(t *testing.T) {
	for subject, want := range map[string]bool{
		schema.Filter{}.EventSubject():                             true,
		schema.Filter{Name: "a b*>.Z"}.EventSubject():              true,
		"secretbus.v1.events.prod.secret.>":                        true,
		"secretbus.v1.events.prod.secret.payments.tls.example.com": false,
		"secretbus.v1.events.prod.Secret.*.*":                      false,
		"secretbus.v1.events.prod.secret.pay*.*":                   false,
		"secretbus.v1.events.>.db":                                 false,
		"orders.>":                                                 false,
	} {
		if picksEvents(subject) != want {
			t.Errorf("picksEvents(%q) is not %v", subject, want)
		}
	}
}

func TestPausesDoubleWithJitterUpToTheCap(t *testing.T) {
	r := Retry{Initial: time.Second, Max: 10 * time.Second}
	for n, base := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 5: r.Max, 1 << 30: r.Max} {
		seen := map[time.Duration]bool{}
		for range 100 {
			d := r.pause(n)
			if seen[d] = true; d < base*8/10 || d > min(base*12/10+1, r.Max) {
				t.Fatalf("pause %d is %s", n, d)
			}
		}
		if len(seen) == 1 {
			t.Errorf("pause %d has no jitter", n)
		}
	}
}
