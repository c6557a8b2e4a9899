// Package eventlog answers questions about the log, on a server or in a file:
// what happened, how things stood, and whether the record is whole.
package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// Record is one message of the log, or one line of an export.
type Record struct {
	// Position is set for a message, and Line for a line.
	bus.Position
	Line int
	// Subject is empty for a line that names no object.
	Subject string
	// JSON is the event's own bytes, on one line.
	JSON  []byte
	Event schema.Event
	// Err says why the record is no event that this release can read.
	Err error
	// Placed says that the record names the object whose subject it is on, so an
	// export can carry it. With Err set it comes from a later release, and Event
	// holds no more than its ID, type, time, object and version.
	Placed bool
}

// Where names the record's place for a person.
func (r Record) Where() string {
	if r.Line > 0 {
		return fmt.Sprintf("line %d", r.Line)
	}
	return fmt.Sprintf("sequence %d", r.Seq)
}

// Unknown reports whether the record is of a type that only a later release reads.
func (r Record) Unknown() bool { return errors.Is(r.Err, schema.ErrUnknownType) }

// FromMessage reads a stored message.
func FromMessage(m bus.Message) Record {
	r := decode(m.Subject, m.Data)
	r.Position = m.Position
	return r
}

// FromLine reads a line of an export. The record keeps text.
func FromLine(number int, text []byte) Record {
	r := decode("", text)
	r.Line = number
	if r.Placed {
		r.Subject = r.Event.Data.EventSubject()
	}
	return r
}

func decode(subject string, payload []byte) Record {
	r := Record{Subject: subject}
	r.Event, r.Err = schema.Decode(subject, payload)
	if r.Err == nil && !utf8.Valid(payload) {
		// The decoder would put U+FFFD in a name without a word.
		r.Event, r.Err = schema.Event{}, errors.New("not a valid event: the text is not UTF-8")
	}
	r.Placed = r.Err == nil
	if r.Unknown() {
		r.Event = outline(payload)
		o := r.Event.Data.Object
		r.Placed = o.Cluster != "" && o.Kind != "" && o.Name != "" && (subject == "" || subject == o.EventSubject())
	}
	if r.Placed {
		r.JSON = OneLine(payload)
	}
	return r
}

// outline takes what it can from an event of an unknown type.
func outline(payload []byte) schema.Event {
	var loose struct {
		ID   string      `json:"id"`
		Type schema.Type `json:"type"`
		Time string      `json:"time"`
		Data struct {
			schema.Object
			Version uint64 `json:"version"`
		} `json:"data"`
	}
	// A field of another shape is left empty, and the others are still read.
	_ = json.Unmarshal(payload, &loose)
	at, _ := time.Parse(time.RFC3339Nano, loose.Time)
	return schema.Event{ID: loose.ID, Type: loose.Type, Time: at, Data: schema.Data{Object: loose.Data.Object, Version: loose.Data.Version}}
}

// OneLine returns valid JSON without line breaks, and otherwise as it is.
func OneLine(valid []byte) []byte {
	valid = bytes.TrimSpace(valid)
	if bytes.IndexByte(valid, '\n') < 0 && bytes.IndexByte(valid, '\r') < 0 {
		return valid
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, valid)
	return compact.Bytes()
}

// Name is how messages refer to an object.
func Name(o schema.Object) string {
	return fmt.Sprintf("%s in cluster %s", o.Path(), o.Cluster)
}
