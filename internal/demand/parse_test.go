package demand

import (
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/bus"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		text, kind string
		want       Request
		problem    string
	}{
		{text: "apps/db", kind: "secrets", want: Request{"v1", "Secret", "apps", "db"}},
		{text: "apps/*", kind: "Secret", want: Request{"v1", "Secret", "apps", ""}},
		{text: "*", kind: "Secret", want: Request{"v1", "Secret", "", ""}},
		{text: "cm/apps/routes", kind: "Secret", want: Request{"v1", "ConfigMap", "apps", "routes"}},
		{text: "spoke", kind: "ManagedCluster", want: Request{"", "ManagedCluster", "", "spoke"}},
		{text: "ManagedCluster//spoke", kind: "Secret", want: Request{"", "ManagedCluster", "", "spoke"}},
		{text: "db", kind: "Secret", problem: "lacks the Secret's namespace"},
		{text: "apps/", kind: "Secret", problem: "names nothing"},
		{text: "/db", kind: "Secret", problem: "names nothing"},
		{text: "*/db", kind: "Secret", problem: "names nothing"},
		{text: "a/b/c/d", kind: "Secret", problem: "names nothing"},
		{text: "apps/db", kind: "a b", problem: "not a kind"},
	} {
		got, err := Parse(c.text, "", c.kind)
		if c.problem == "" && (err != nil || got != c.want) || c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%s as %s: %+v, %v", c.text, c.kind, got, err)
		}
	}
}

func TestAFaultyDeclarationAsksForNothing(t *testing.T) {
	for value, problem := range map[string]string{
		`[]`:           "not a declaration",
		`{"watch":[]}`: `no "watches"`,
		`{"watches":[{"kind":"Secret"}],"ttl":"soon"}`:                             "not a duration",
		`{"watches":[` + strings.Repeat(`{"kind":"Secret"},`, MaxWatches) + `{}]}`: "over the limit",
	} {
		s := read(bus.Entry{Key: "prod.agent", Value: []byte(value)})
		if s.Fault == nil || !strings.Contains(s.Fault.Error(), problem) || s.Watches != nil || s.Owner != "agent" {
			t.Errorf("%.40s: %d watches of %s, fault %v", value, len(s.Watches), s.Owner, s.Fault)
		}
	}
}
