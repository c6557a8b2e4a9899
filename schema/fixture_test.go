package schema_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 678901000, time.UTC)

// fullEvent sets every field.
func fullEvent() schema.Event {
	return schema.NewEvent(schema.TypeUpdated, noon, schema.Data{
		Object: schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "payments", Name: "db"},
		UID:    "u1", ResourceVersion: "12", CreatedAt: noon, Version: 7, State: schema.StatePresent,
		KeyID: "k", Fingerprint: "f", ChangedAt: noon,
		Keys:    map[string]schema.Key{"password": {Fingerprint: "p", ChangedAt: noon}},
		Changed: []string{"password"}, Removed: map[string]time.Time{"old": noon}, KeysOmitted: true,
		Labels: map[string]string{"team": "a"}, Paused: true, Marks: schema.Marks{ReloaderIgnore: true, ReloaderMatch: true},
		DeletionTimestamp: noon, Inferred: true, ReplacedBy: "u2",
	})
}

// fullOutcome sets every field.
func fullOutcome() schema.Outcome {
	return schema.NewOutcome(schema.OutcomeCleanup, noon, schema.OutcomeData{
		Cluster: "edge", Consumer: "cleanup", DryRun: true, Event: fullEvent().Ref(),
		Targets: []schema.Target{{
			APIVersion: "v1", Kind: "Secret", Namespace: "agent", Name: "token",
			Selector: "a=b", Rule: "leave", Result: schema.ResultSpared, Reason: "newer",
		}},
	})
}

// edits maps a dotted path to its new JSON, or to "" to remove it.
type edits map[string]string

func encode[T schema.Event | schema.Outcome](t testing.TB, message T, changes edits) []byte {
	t.Helper()
	payload, err := json.Marshal(message)
	testwait.Must(t, err)
	for path, value := range changes {
		payload = edit(t, payload, path, value)
	}
	return payload
}

func edit(t testing.TB, payload []byte, path, value string) []byte {
	t.Helper()
	var fields map[string]json.RawMessage
	testwait.Must(t, json.Unmarshal(payload, &fields))
	switch name, rest, nested := strings.Cut(path, "."); {
	case nested:
		fields[name] = edit(t, fields[name], rest, value)
	case value == "":
		delete(fields, name)
	default:
		fields[name] = json.RawMessage(value)
	}
	payload, err := json.Marshal(fields)
	testwait.Must(t, err)
	return payload
}

// validator checks payloads against a JSON Schema, formats included.
func validator(t testing.TB, text string) func(payload []byte) error {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	testwait.Must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	testwait.Must(t, compiler.AddResource("urn:test:schema", doc))
	compiled, err := compiler.Compile("urn:test:schema")
	testwait.Must(t, err)
	return func(payload []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}
