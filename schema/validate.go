package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrUnknownType marks a message of a later release that this one cannot read.
// Skip it: it is no fault.
var ErrUnknownType = errors.New("unknown event type")

var errBadTime = errors.New("a time is not in the form of RFC 3339")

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
	e, ok := decodeQuickly(payload)
	if !ok {
		var slowly Event
		if err := json.Unmarshal(payload, &slowly); err != nil {
			return Event{}, refuse(payload, unquoted(err))
		}
		e = slowly
	}
	if err := e.Validate(); err != nil {
		return Event{}, refuse(payload, err)
	}
	if want := e.Data.EventSubject(); subject != "" && subject != want {
		return Event{}, fmt.Errorf("the event does not match its subject: it belongs on %s", want)
	}
	return e, nil
}

// refuse reads the type on its own, since a fault may have stopped the decoder
// before it.
func refuse(payload []byte, fault error) error {
	var envelope struct {
		Type Type `json:"type"`
	}
	if json.Unmarshal(payload, &envelope) == nil {
		if _, known := statesOf[envelope.Type]; !known && strings.HasPrefix(string(envelope.Type), typePrefix) {
			return fmt.Errorf("%w %.80q", ErrUnknownType, envelope.Type)
		}
	}
	return fmt.Errorf("not a valid event: %w", fault)
}

// unquoted rewords the errors that repeat the input, which may be of any length
// and would end up in logs.
func unquoted(err error) error {
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return errBadTime
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("%s cannot be this %s", cmp.Or(wrong.Field, "the message"), found)
	}
	return err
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
	case !e.zonesFit():
		return errBadTime
	}
	allowed, known := statesOf[e.Type]
	if known && slices.Contains(knownStates, d.State) && !slices.Contains(allowed, d.State) {
		return fmt.Errorf("an event of type %s cannot have the state %s", e.Type, d.State)
	}
	return nil
}

// zonesFit catches the offsets of a day or more, which Go reads but cannot write.
func (e Event) zonesFit() bool {
	fits := func(t time.Time) bool {
		const day = 24 * 60 * 60
		_, offset := t.Zone()
		return -day < offset && offset < day
	}
	d := e.Data
	ok := fits(e.Time) && fits(d.CreatedAt) && fits(d.ChangedAt) && fits(d.DeletionTimestamp)
	for _, key := range d.Keys {
		ok = ok && fits(key.ChangedAt)
	}
	for _, at := range d.Removed {
		ok = ok && fits(at)
	}
	return ok
}
