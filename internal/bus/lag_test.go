package bus

import (
	"errors"
	"testing"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestALeaderThatLagsIsBehindAndNotRewound(t *testing.T) {
	b, s := prepared(t)
	say(t, s.JS, "a1", "a2")
	last, err := b.Events.Last(t.Context(), schema.EventSubjects)
	testwait.Must(t, err)
	lag := natstest.NewLag(t, s, schema.EventStream)
	events := New(lag.JS, zerolog.Nop()).Events

	lag.Set(1)
	if err := events.Reached(t.Context(), last.Position); !errors.Is(err, ErrBehind) {
		t.Errorf("Reached: %v", err)
	}
	if _, err := events.holds(t.Context(), last.Position); !errors.Is(err, ErrBehind) {
		t.Errorf("holds: %v", err)
	}
	// One that never catches up was restored.
	if holds, err := events.Holds(t.Context(), last.Position); holds || err != nil {
		t.Errorf("Holds = %t, %v after a lasting lag", holds, err)
	}
	lag.Set(0)
	testwait.Must(t, events.Reached(t.Context(), last.Position))
	if holds, err := events.Holds(t.Context(), last.Position); !holds || err != nil {
		t.Errorf("Holds = %t, %v once the leader has caught up", holds, err)
	}
}
