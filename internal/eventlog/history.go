package eventlog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// History is what happened to the objects that a filter picks.
type History struct {
	// Steps are the picked events, oldest first.
	Steps []Step
	// Firsts holds the oldest event left of each object, picked or not.
	Firsts []schema.Event
}

// Step is an event and what consumers did about it.
type Step struct {
	Record
	Outcomes []schema.Outcome
	// outcomeJSON holds the outcomes' own bytes.
	outcomeJSON [][]byte
}

// ReadHistory reads the events and, on a server, their outcomes.
func ReadHistory(ctx context.Context, src Source, f Filter, warn Warn) (History, error) {
	var h History
	seen := map[string]bool{}
	err := src.Scan(ctx, f.Subjects(), readable(warn, func(r Record) error {
		if f.PicksObject(r.Event.Data.Object) && !seen[r.Subject] {
			seen[r.Subject] = true
			h.Firsts = append(h.Firsts, r.Event)
		}
		if f.Picks(r.Event) {
			h.Steps = append(h.Steps, Step{Record: r})
		}
		return nil
	}))
	if live, ok := src.(Live); ok && err == nil && len(h.Steps) > 0 {
		err = live.addOutcomes(ctx, f, h.Steps)
	}
	return h, err
}

func (l Live) addOutcomes(ctx context.Context, f Filter, steps []Step) error {
	byID := make(map[string]*Step, len(steps))
	for i := range steps {
		byID[steps[i].Event.ID] = &steps[i]
	}
	q := bus.Query{Subjects: f.subjects(schema.Filter.OutcomeSubject)}
	err := l.Bus.Outcomes.Read(ctx, q, func(m bus.Message) error {
		var o schema.Outcome
		if json.Unmarshal(m.Data, &o) == nil && o.Data.OutcomeSubject() == m.Subject {
			byID[o.Data.Event.ID].add(o, m.Data)
		}
		return nil
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

func (s *Step) add(o schema.Outcome, payload []byte) {
	// A publish that was tried again may have been stored twice.
	if s != nil && !slices.ContainsFunc(s.Outcomes, func(have schema.Outcome) bool { return have.ID == o.ID }) {
		s.Outcomes = append(s.Outcomes, o)
		s.outcomeJSON = append(s.outcomeJSON, OneLine(payload))
	}
}

// WithOutcomes returns the event's own bytes, with a member "outcomes" added if it has any.
func (s Step) WithOutcomes() []byte {
	if len(s.Outcomes) == 0 {
		return s.JSON
	}
	return slices.Concat(s.JSON[:len(s.JSON)-1], []byte(`,"outcomes":[`), bytes.Join(s.outcomeJSON, []byte(",")), []byte("]}"))
}
