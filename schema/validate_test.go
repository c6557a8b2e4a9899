package schema_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

func TestAnEventSurvivesTheWire(t *testing.T) {
	want := fullEvent()
	got, err := schema.Decode("secretbus.v1.events.prod.secret.payments.db", encode(t, want, nil))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestNewEventFillsTheEnvelope(t *testing.T) {
	data := schema.Data{Object: schema.Object{Cluster: "eu/1", APIVersion: "example.com/v1", Kind: "Member", Name: "a"}}
	e := schema.NewEvent(schema.TypeCreated, noon.In(time.FixedZone("", 3600)), data)
	if e.Source != "/clusters/eu%2F1" || e.Subject != "member.example.com/a" || e.Time.Location() != time.UTC {
		t.Errorf("envelope: %+v", e)
	}
	if e.ID == schema.NewEvent(schema.TypeCreated, noon, data).ID {
		t.Error("two events share an id")
	}
}

func TestDecoderAndJSONSchemaRefuseTheSameFaults(t *testing.T) {
	check := validator(t, schema.EventJSONSchema())
	for _, c := range []struct{ path, value, says string }{
		{"specversion", `"0.3"`, "specversion"},
		{"id", "", "id is missing"},
		{"id", `""`, "id is missing"},
		{"type", `"com.example.other"`, "type"},
		{"time", "", "time is missing"},
		{"time", `"yesterday"`, "time"},
		{"source", `"elsewhere"`, "source"},
		{"data", "", "data.cluster"},
		{"data", `[]`, "data"},
		{"data.cluster", "", "data.cluster"},
		{"data.apiVersion", "", "data.apiVersion"},
		{"data.kind", "", "data.kind"},
		{"data.name", "", "data.name"},
		{"data.version", "0", "data.version"},
		{"data.version", "-1", "version"},
		{"data.version", `"7"`, "version"},
		{"data.state", "", "data.state"},
		{"data.keys", `["password"]`, "keys"},
		{"data.paused", `"true"`, "paused"},
	} {
		payload := encode(t, fullEvent(), edits{c.path: c.value})
		if _, err := schema.Decode("", payload); err == nil || errors.Is(err, schema.ErrUnknownType) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s=%s: Decode says %v, want a fault that names %s", c.path, c.value, err, c.says)
		}
		if check(payload) == nil {
			t.Errorf("%s=%s: the JSON Schema accepts it", c.path, c.value)
		}
	}
}

func TestEachTypeHasItsOwnStates(t *testing.T) {
	check := validator(t, schema.EventJSONSchema())
	for name, allowed := range map[string][]schema.State{
		"observed": {"present", "terminating"}, "created": {"present"}, "updated": {"present", "terminating"},
		"deleting": {"terminating"}, "deleted": {"gone"}, "unwatched": {"unwatched"}, "absent": {"absent"}, "unauthorized": {"unauthorized"},
	} {
		for _, state := range []schema.State{"present", "terminating", "gone", "unwatched", "absent", "unauthorized"} {
			e := fullEvent()
			e.Type, e.Data.State = schema.Type("io.secretbus.object."+name+".v1"), state
			want := slices.Contains(allowed, state)
			if byGo, bySchema := e.Validate(), check(encode(t, e, nil)); (byGo == nil) != want || (bySchema == nil) != want {
				t.Errorf("%s with %s: want valid=%t; Validate: %v; JSON Schema: %v", name, state, want, byGo, bySchema)
			}
		}
	}
}

func TestV1MayGrow(t *testing.T) {
	check := validator(t, schema.EventJSONSchema())
	const later = `"io.secretbus.object.expiring.v1"`
	for name, c := range map[string]struct {
		edits edits
		want  error
	}{
		"new fields":              {edits{"traceparent": `"x"`, "data.owner": `{}`, "data.marks.x": "true", "data.keys.password.size": "3"}, nil},
		"a new state":             {edits{"data.state": `"archived"`}, nil},
		"a new type":              {edits{"type": later}, nil},
		"a new type of new shape": {edits{"type": later, "data": `[1]`}, schema.ErrUnknownType},
		"a new type without data": {edits{"type": later, "data": ""}, schema.ErrUnknownType},
		"a new type with a field that fails before the type is read": {
			edits{"type": later, "data.changedAt": `"never"`}, schema.ErrUnknownType},
	} {
		payload := encode(t, fullEvent(), c.edits)
		if _, err := schema.Decode("", payload); !errors.Is(err, c.want) {
			t.Errorf("%s: Decode says %v, want %v", name, err, c.want)
		}
		if err := check(payload); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnEventOnAnotherSubjectIsRefused(t *testing.T) {
	_, err := schema.Decode("secretbus.v1.events.prod.secret.payments.other", encode(t, fullEvent(), nil))
	if err == nil || !strings.Contains(err.Error(), "belongs on secretbus.v1.events.prod.secret.payments.db") {
		t.Fatalf("got %v", err)
	}
}

// Whatever Decode accepts can be stored again, and then reads the same.
func FuzzDecode(f *testing.F) {
	f.Add(encode(f, fullEvent(), nil))
	f.Add(encode(f, fullOutcome(), nil))
	for _, line := range golden(f, "events.jsonl") {
		f.Add(line)
	}
	for _, junk := range []string{"", "null", "{}", `{"type":"io.secretbus.x"}`, "\xff"} {
		f.Add([]byte(junk))
	}
	long := strings.Repeat("9", 2000)
	f.Add(encode(f, fullEvent(), edits{"data.version": long}))
	for _, at := range []string{`"2026-01-02T03:04:05+24:00"`, `"2026-01-02T3:04:05,5+01:60"`, `"0000-01-01T00:00:00+01:00"`, `"` + long + `"`} {
		f.Add(encode(f, fullEvent(), edits{"time": at}))
		f.Add(encode(f, fullEvent(), edits{"data.removed.old": at}))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		e, err := schema.Decode("", payload)
		if err != nil {
			if !reflect.ValueOf(e).IsZero() {
				t.Fatalf("an event came with the error %v", err)
			}
			if len(err.Error()) > 1000 {
				t.Fatalf("the error repeats %d bytes of junk", len(err.Error()))
			}
			return
		}
		first, err := json.Marshal(e)
		if err != nil {
			t.Fatalf("accepted, but cannot be encoded: %v", err)
		}
		again, err := schema.Decode(e.Data.EventSubject(), first)
		if err != nil {
			t.Fatalf("refused once encoded: %v", err)
		}
		if second := encode(t, again, nil); string(second) != string(first) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
