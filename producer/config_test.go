package producer

import (
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/demand"
)

func TestValidate(t *testing.T) {
	watch := func(watches ...Watch) func(*Config) { return func(c *Config) { c.Watch = watches } }
	for _, c := range []struct {
		edit func(*Config)
		want string
	}{
		{watch(Watch{Kind: "secrets", Namespace: "ops", Name: "db"}, Watch{APIVersion: "a.io/v1", Kind: "Spoke", Name: "A b"}), ""},
		{watch(Watch{}), "watch[0].kind"},
		{watch(Watch{Kind: "Secret"}, Watch{Kind: "Spoke"}), "watch[1].kind"},
		{watch(Watch{Kind: "Secret", Selector: "a=(b"}), "watch[0].selector"},
		{watch(Watch{Kind: "Secret", Name: "db"}), "watch[0].namespace"},
		{watch(Watch{Kind: "Secret", Namespace: "ops", Name: "ops/db"}), "watch[0].name"},
		{watch(Watch{Kind: "Secret", Namespace: "ops", Name: "db-*"}), "watch[0].name"},
		{watch(Watch{Kind: "Secret", Namespace: "ops", Name: "db", Selector: "a"}), "watch[0].selector"},
		{watch(Watch{Kind: "Secret", Namespace: "*"}), "watch[0].namespace"},
		{watch(Watch{Kind: "Secret", Namespaces: []string{}}), "watch[0].namespaces"},
		{watch(Watch{Kind: "Secret", Namespaces: []string{"a", ""}}), "watch[0].namespaces[1]"},
		{watch(Watch{Kind: "Secret", Namespace: "a", ExcludeNamespaces: []string{"b"}}), "watch[0].excludeNamespaces"},
		{watch(Watch{Kind: "ConfigMap", ExcludeTypes: []string{"a"}}), "watch[0].excludeTypes"},
		{watch(Watch{Kind: "Secret", Status: true}), "watch[0].status"},
		{func(c *Config) {
			c.Watch, c.OnDemand = []Watch{{APIVersion: "a.io/v1", Kind: "Spoke"}}, []Watch{{APIVersion: "a.io/v2", Kind: "spokes"}}
		}, "onDemand[0].apiVersion"},
		{func(c *Config) { c.SecretLabels = []string{"team=a"} }, "secretLabels[0]"},
		{func(c *Config) { c.UnauthorizedAfter = 0 }, "unauthorizedAfter"},
	} {
		config := DefaultConfig()
		c.edit(&config)
		if err := config.Validate(); (err == nil) != (c.want == "") || (err != nil && !strings.HasPrefix(err.Error(), c.want+": ")) {
			t.Errorf("%+v: %v, want a fault at %q", config, err, c.want)
		}
	}
}

func TestOnDemandGrantsNoMoreThanItSays(t *testing.T) {
	p := newPolicy(Config{OnDemand: []Watch{
		{Kind: "Secret", Namespaces: []string{"apps", "web"}, Selector: "team=a"},
		{Kind: "Secret", Namespace: "ops", Name: "db"},
		{Kind: "ConfigMap", ExcludeNamespaces: []string{"kube-system"}},
		{APIVersion: "a.io/v1", Kind: "Spoke"},
	}}, false)
	for request, want := range map[demand.Request]string{
		{Kind: "secrets", Namespace: "web", Name: "db"}:  "Secret web/db with team=a",
		{Kind: "Secret", Namespace: "apps"}:              "Secret in apps with team=a",
		{Kind: "Secret", Namespace: "ops", Name: "db"}:   "Secret ops/db",
		{Kind: "spokes", Name: "one"}:                    "Spoke one",
		{Kind: "Secret"}:                                 "not allow this namespace",
		{Kind: "Secret", Namespace: "ops"}:               "not allow this name;",
		{Kind: "ConfigMap", Namespace: "kube-system"}:    "not allow this namespace",
		{Kind: "ConfigMap", Namespace: "../kube-system"}: "no namespace can be called",
		{Kind: "ConfigMap", Name: "x"}:                   "needs its namespace",
		{APIVersion: "a.io/v2", Kind: "Spoke"}:           "watched at a.io/v1",
		{APIVersion: "b.io/v1", Kind: "Spoke"}:           "not allow this kind",
		{Kind: "Pod", Namespace: "apps"}:                 "not allow this kind",
	} {
		s, err := p.grant(request)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && s.String() != want {
			t.Errorf("%+v: %s, %v; want %s", request, s, err, want)
		}
	}
}
