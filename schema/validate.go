package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnknownType marks a message of a later release that this one cannot read.
// Skip it: it is no fault.
var ErrUnknownType = errors.New("unknown event type")

const typePrefix = "io.secretbus."

var (
	knownStates = []State{StatePresent, StateTerminating, StateGone, StateUnwatched, StateAbsent, StateUnauthorized}

	statesOf = map[Type][]State{
		TypeObserved:     {StatePresent, StateTerminating},
		TypeCreated:      {StatePresent},
		TypeUpdated:      {StatePresent, StateTerminating},
		TypeDeleting:     {StateTerminating},
		TypeDeleted:      {StateGone},
		TypeUnwatched:    {StateUnwatched},
		TypeAbsent:       {StateAbsent},
		TypeUnauthorized: {StateUnauthorized},
	}
)

// Decode reads and validates the message stored on a NATS subject. An empty
// subject is not checked.
//
// Unknown fields and states are accepted. So is an unknown type that describes
// an object in the usual way; one that does not gives [ErrUnknownType].
func Decode(subject string, payload []byte) (Event, error) {
	var e Event
	// A field of the wrong JSON type still leaves e.Type set.
	err := json.Unmarshal(payload, &e)
	if err == nil {
		err = e.Validate()
	}
	if err != nil {
		if _, known := statesOf[e.Type]; !known && strings.HasPrefix(string(e.Type), typePrefix) {
			return Event{}, fmt.Errorf("%w %.80q", ErrUnknownType, e.Type)
		}
		return Event{}, fmt.Errorf("not a valid event: %w", err)
	}
	if want := e.Data.EventSubject(); subject != "" && subject != want {
		return Event{}, fmt.Errorf("the event does not match its subject: it belongs on %s", want)
	}
	return e, nil
}

// Validate reports the first way in which the event breaks the contract.
func (e Event) Validate() error {
	d := e.Data
	switch {
	case e.SpecVersion != specVersion:
		return fmt.Errorf("specversion is not %q", specVersion)
	case e.ID == "":
		return errors.New("id is missing")
	case !strings.HasPrefix(string(e.Type), typePrefix):
		return fmt.Errorf("type does not start with %q", typePrefix)
	case e.Time.IsZero():
		return errors.New("time is missing")
	case d.Cluster == "":
		return errors.New("data.cluster is missing")
	case d.APIVersion == "":
		return errors.New("data.apiVersion is missing")
	case d.Kind == "":
		return errors.New("data.kind is missing")
	case d.Name == "":
		return errors.New("data.name is missing")
	case d.Version == 0:
		return errors.New("data.version is missing or 0")
	case d.State == "":
		return errors.New("data.state is missing")
	case e.Source != source(d.Cluster):
		return errors.New("source does not name data.cluster")
	}
	allowed, known := statesOf[e.Type]
	if known && slices.Contains(knownStates, d.State) && !slices.Contains(allowed, d.State) {
		return fmt.Errorf("an event of type %s cannot have the state %s", e.Type, d.State)
	}
	return nil
}
