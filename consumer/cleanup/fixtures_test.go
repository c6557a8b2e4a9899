package cleanup

import (
	"strconv"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

var (
	t0 = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

	hubCluster = When{Cluster: "hub", APIVersion: "fleet.test/v1", Kind: "Member"}
	ownSecret  = Target{Kind: "Secret", Namespace: "agent", Name: "${name}-creds"}
)

func at(seconds float64) time.Time { return t0.Add(time.Duration(seconds * float64(time.Second))) }

func member(namespace, name string) schema.Object {
	return schema.Object{Cluster: "hub", APIVersion: "fleet.test/v1", Kind: "Member", Namespace: namespace, Name: name}
}

func withRules(rules ...Rule) Config {
	c := DefaultConfig()
	c.Rules = rules
	return c
}

func mustCompile(t *testing.T, r Rule) rule {
	t.Helper()
	rules, err := compile(withRules(r), "east")
	if err != nil {
		t.Fatal(err)
	}
	return rules[0]
}

// step is an event in a table: a state of the object with a UID.
type step struct {
	state schema.State
	uid   string
}

// historyOf stores one step every 10 s. An event's ID is its index.
func historyOf(steps ...step) []record {
	history := make([]record, len(steps))
	for i, s := range steps {
		when := at(float64(10 * i))
		history[i] = record{stored: when, Event: schema.Event{
			ID: strconv.Itoa(i), Time: when, Data: schema.Data{Object: member("", "east"), UID: s.uid, State: s.state},
		}}
	}
	return history
}
