package wire_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestThePublishedContractIsWhatTheProgramWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	events, outcomes := w.story()
	page := docsPage(readCheckout(t, "docs/events.md"))

	t.Run("JSON Schemas", func(t *testing.T) {
		validate(t, schema.EventJSONSchema(), append(payloads(events), page.example(t, "Events")))
		validate(t, schema.OutcomeJSONSchema(), append(payloads(outcomes), page.example(t, "Outcomes")))
	})
	t.Run("the CloudEvents SDK", func(t *testing.T) {
		for _, m := range slices.Concat(events, outcomes) {
			readAsCloudEvent(t, m)
		}
	})
	t.Run("documented types and states", func(t *testing.T) {
		types, states := map[string]bool{}, map[string]bool{}
		for _, m := range events {
			e, err := schema.Decode(m.Subject, m.Data)
			testwait.Must(t, err)
			types[strings.TrimSuffix(strings.TrimPrefix(string(e.Type), "io.secretbus.object."), ".v1")] = true
			states[string(e.Data.State)] = true
		}
		same(t, page.column(t, "Types and states", 0), types)
		same(t, page.column(t, "Types and states", 1), states)
	})
	t.Run("documented event fields", func(t *testing.T) {
		same(t, page.column(t, "Fields", 0), fields(payloads(events)))
	})
	t.Run("documented outcome fields", func(t *testing.T) {
		documented := page.column(t, "Outcomes", 0)
		for field := range fields(payloads(outcomes)) {
			if strings.HasPrefix(field, "data.") && !documented[field] {
				t.Errorf("%s is not documented", field)
			}
		}
	})
	t.Run("documented streams and buckets", func(t *testing.T) {
		streams := map[string]bool{}
		for name := range w.nats.JS.StreamNames(t.Context()).Name() {
			streams[strings.TrimPrefix(name, "KV_")] = true
		}
		documented := page.column(t, "Subjects", 0)
		maps.Copy(documented, page.column(t, "Buckets", 0))
		same(t, documented, streams)
	})
}

func payloads(messages []*jetstream.RawStreamMsg) (all [][]byte) {
	for _, m := range messages {
		all = append(all, m.Data)
	}
	return all
}

func validate(t *testing.T, jsonSchema string, payloads [][]byte) {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(jsonSchema))
	testwait.Must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	testwait.Must(t, compiler.AddResource("urn:test:schema", doc))
	compiled, err := compiler.Compile("urn:test:schema")
	testwait.Must(t, err)
	for _, payload := range payloads {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
		testwait.Must(t, err)
		if err := compiled.Validate(value); err != nil {
			t.Errorf("%s: %v", payload, err)
		}
	}
}

// readAsCloudEvent uses nothing of secretbus.
func readAsCloudEvent(t *testing.T, m *jetstream.RawStreamMsg) {
	t.Helper()
	if m.Header.Get("Content-Type") != cloudevents.ApplicationCloudEventsJSON || m.Header.Get("ce-specversion") != "" {
		t.Errorf("%s: the headers %v do not say structured JSON", m.Subject, m.Header)
	}
	var e cloudevents.Event
	testwait.Must(t, json.Unmarshal(m.Data, &e))
	testwait.Must(t, e.Validate())
	var data struct{ Cluster string }
	testwait.Must(t, e.DataAs(&data))
	if e.Source() != "/clusters/"+data.Cluster || !strings.HasPrefix(e.Subject(), "secret/") || time.Since(e.Time()).Abs() > time.Hour {
		t.Errorf("the SDK read %s as %s", m.Data, e)
	}
}

// fields returns the dotted path of every value, with "*" for a map's keys.
func fields(payloads [][]byte) map[string]bool {
	found := map[string]bool{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var (
			object map[string]json.RawMessage
			list   []json.RawMessage
		)
		switch {
		case json.Unmarshal(value, &object) == nil:
			for name, inner := range object {
				if slices.Contains([]string{".data.keys", ".data.removed", ".data.labels"}, path) {
					name = "*"
				}
				walk(path+"."+name, inner)
			}
		case json.Unmarshal(value, &list) == nil:
			for _, inner := range list {
				walk(path+"[]", inner)
			}
		default:
			found[path[1:]] = true
		}
	}
	for _, payload := range payloads {
		walk("", payload)
	}
	return found
}

func same(t *testing.T, documented, written map[string]bool) {
	t.Helper()
	if !maps.Equal(documented, written) {
		t.Errorf("documented: %v\nwritten:    %v", slices.Sorted(maps.Keys(documented)), slices.Sorted(maps.Keys(written)))
	}
}

type docsPage string

// section is the text from a heading to the next.
func (p docsPage) section(t *testing.T, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(p), "# "+heading+"\n")
	if !found {
		t.Fatalf("the page has no heading %q", heading)
	}
	text, _, _ := strings.Cut(rest, "\n##")
	return text
}

// column returns the `quoted` words in one column of a section's tables.
func (p docsPage) column(t *testing.T, heading string, n int) map[string]bool {
	t.Helper()
	words, quoted := map[string]bool{}, regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(p.section(t, heading)) {
		if strings.HasPrefix(line, "|") {
			for _, match := range quoted.FindAllStringSubmatch(strings.Split(line, "|")[n+1], -1) {
				words[match[1]] = true
			}
		}
	}
	return words
}

func (p docsPage) example(t *testing.T, heading string) []byte {
	t.Helper()
	_, rest, _ := strings.Cut(p.section(t, heading), "```json\n")
	text, _, _ := strings.Cut(rest, "```")
	return []byte(text)
}
