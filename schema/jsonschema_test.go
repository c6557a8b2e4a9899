package schema_test

import (
	"encoding/json"
	"go/build"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

type node struct {
	Properties map[string]node
	Defs       map[string]node `json:"$defs"`
}

func parse(t *testing.T, text string) (n node) {
	t.Helper()
	testwait.Must(t, json.Unmarshal([]byte(text), &n))
	return n
}

func jsonNames(typ reflect.Type) (names []string) {
	for _, f := range reflect.VisibleFields(typ) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestJSONSchemasListExactlyTheGoFields(t *testing.T) {
	event, outcome := parse(t, schema.EventJSONSchema()), parse(t, schema.OutcomeJSONSchema())
	// The shape of data depends on the type, so the envelopes do not list it.
	event.Properties["data"], outcome.Properties["data"] = node{}, node{}
	for typ, described := range map[reflect.Type]node{
		reflect.TypeFor[schema.Event]():       event,
		reflect.TypeFor[schema.Data]():        event.Defs["data"],
		reflect.TypeFor[schema.Key]():         event.Defs["key"],
		reflect.TypeFor[schema.Marks]():       event.Defs["data"].Properties["marks"],
		reflect.TypeFor[schema.Outcome]():     outcome,
		reflect.TypeFor[schema.OutcomeData](): outcome.Defs["data"],
		reflect.TypeFor[schema.EventRef]():    outcome.Defs["event"],
		reflect.TypeFor[schema.Target]():      outcome.Defs["target"],
	} {
		if got, want := slices.Sorted(maps.Keys(described.Properties)), jsonNames(typ); !slices.Equal(got, want) {
			t.Errorf("%s: the JSON Schema has %v, the type has %v", typ, got, want)
		}
	}
}

func TestOutcomeJSONSchemaIsOpenToGrowthAndRefusesFaults(t *testing.T) {
	check := validator(t, schema.OutcomeJSONSchema())
	for _, c := range []struct {
		edits edits
		valid bool
	}{
		{nil, true},
		{edits{"extra": "1", "data.extra": "1", "data.event.extra": "1"}, true},
		{edits{"type": `"io.secretbus.outcome.notify.v1"`, "data": "{}"}, true},
		{edits{"data.targets": `[{"apiVersion": "v1", "kind": "Pod", "result": "evicted"}]`}, true},
		{edits{"data.targets": `[{"apiVersion": "v1", "kind": "Pod"}]`}, false},
		{edits{"data.targets": `[]`}, false},
		{edits{"data.event.id": ""}, false},
		{edits{"data.consumer": ""}, false},
		{edits{"time": `"noon"`}, false},
	} {
		if err := check(encode(t, fullOutcome(), c.edits)); (err == nil) != c.valid {
			t.Errorf("%v: want valid=%t, got %v", c.edits, c.valid, err)
		}
	}
}

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	testwait.Must(t, err)
	for _, path := range pkg.Imports {
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
			t.Errorf("imports %s", path)
		}
	}
}
