package cleanup

import (
	"slices"
	"testing"

	"github.com/secretbus/secretbus/schema"
)

func TestOnlyTheReleaseOfAPausedEventAnswersAPause(t *testing.T) {
	for paused, want := range map[bool][]doubt{false: {doubtPaused}, true: nil} {
		p := progress{Held: []doubt{doubtPaused, doubtBreaker}}
		p.release(schema.Data{Paused: paused})
		if got := p.unanswered([]doubt{doubtPaused, doubtBreaker}); !slices.Equal(got, want) {
			t.Errorf("paused %t: %q stay open, want %q", paused, got, want)
		}
	}
}

func TestAnInferredDeleteStaysHeldWhenSightIsLost(t *testing.T) {
	var d departure
	d.first.Data = schema.Data{State: schema.StateGone, Inferred: true}
	d.latest.Data = schema.Data{State: schema.StateUnauthorized}
	if got := (rule{holdInferred: true}).doubts(d); !slices.Equal(got, []doubt{doubtInferred}) {
		t.Errorf("got %q", got)
	}
}
