package schema_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// The files in testdata/v1 were recorded from the real program. Every release
// must read them, so lines may be added, but none changed or removed.
func golden(t testing.TB, name string) [][]byte {
	t.Helper()
	text, err := os.ReadFile("testdata/v1/" + name)
	testwait.Must(t, err)
	return slices.Collect(bytes.Lines(text))
}

func sameJSON(t *testing.T, got, want []byte) {
	t.Helper()
	var a, b any
	testwait.Must(t, json.Unmarshal(got, &a))
	testwait.Must(t, json.Unmarshal(want, &b))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("%s was read as %s", want, got)
	}
}

func TestGoldenEventsOfEveryTypeAreReadWhole(t *testing.T) {
	check := validator(t, schema.EventJSONSchema())
	types := map[schema.Type]bool{}
	for _, line := range golden(t, "events.jsonl") {
		e, err := schema.Decode("", line)
		testwait.Must(t, err)
		testwait.Must(t, check(line))
		sameJSON(t, encode(t, e, nil), line)
		types[e.Type] = true
	}
	if len(types) < 8 {
		t.Errorf("the file has only the types %v", types)
	}
}

func TestGoldenOutcomesOfEveryTypeAreReadWhole(t *testing.T) {
	check := validator(t, schema.OutcomeJSONSchema())
	types := map[schema.OutcomeType]bool{}
	for _, line := range golden(t, "outcomes.jsonl") {
		var o schema.Outcome
		testwait.Must(t, json.Unmarshal(line, &o))
		testwait.Must(t, check(line))
		sameJSON(t, encode(t, o, nil), line)
		types[o.Type] = true
	}
	if !types[schema.OutcomeRestart] || !types[schema.OutcomeCleanup] {
		t.Errorf("the file has only the types %v", types)
	}
}
