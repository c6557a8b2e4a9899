package producer_test

import (
	"fmt"
	"strings"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// history is one object's events.
type history []schema.Event

func (h history) last() schema.Data { return h[len(h)-1].Data }

// String gives each event's type, with "?" after one that was inferred.
func (h history) String() string {
	words := make([]string, len(h))
	for i, e := range h {
		words[i] = strings.TrimSuffix(strings.TrimPrefix(string(e.Type), "io.secretbus.object."), ".v1")
		if e.Data.Inferred {
			words[i] += "?"
		}
	}
	return strings.Join(words, " ")
}

// await waits until the history of the object with this name passes a check, and
// then holds it to the numbering and the order of time. Junk is passed over.
func (r *rig) await(name string, check func(history) error) (h history) {
	r.Helper()
	testwait.Eventually(r, "the events of "+name, func() error {
		messages, err := testenv.ReadMessages(r.Context(), r.js, schema.EventStream, schema.Filter{Name: name}.EventSubject())
		if err != nil {
			return err
		}
		h = nil
		for _, m := range messages {
			if e, err := schema.Decode(m.Subject, m.Data); err == nil {
				h = append(h, e)
			}
		}
		return check(h)
	})
	for i := 1; i < len(h); i++ {
		if h[i].Data.Version != h[i-1].Data.Version+1 || !h[i].Time.After(h[i-1].Time) {
			r.Fatalf("%s: version %d at %s follows version %d at %s", name, h[i].Data.Version, h[i].Time, h[i-1].Data.Version, h[i-1].Time)
		}
	}
	return h
}

// expect waits until an object's history reads as want, and fails once it cannot.
func (r *rig) expect(name, want string) history {
	r.Helper()
	return r.await(name, func(h history) error {
		switch got := h.String(); {
		case got == want:
			return nil
		case !strings.HasPrefix(want, got):
			r.Fatalf("%s has the events %q, want %q", name, got, want)
		}
		return fmt.Errorf("they are %q, not yet %q", h, want)
	})
}

// all returns every event, and fails on junk.
func (r *rig) all() history {
	r.Helper()
	return testenv.Events(r, r.js, schema.Filter{})
}
