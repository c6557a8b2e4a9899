package restart

import (
	"errors"
	"slices"
	"testing"

	"github.com/secretbus/secretbus/internal/field"
)

func withRule() Config {
	c := DefaultConfig()
	c.Namespaces = []string{"apps"}
	c.Rules = []Rule{{
		Name:    "r",
		When:    When{Cluster: "hub", Kind: "secrets", Namespace: "${cluster}", Name: "db.${cluster}", Keys: []string{"a"}},
		Restart: []Target{{Kind: "sts", Namespace: "apps", Name: "web"}},
	}}
	return c
}

func TestValidateNamesTheField(t *testing.T) {
	if err := withRule().Validate(); err != nil {
		t.Fatal(err)
	}
	for path, spoil := range map[string]func(*Config){
		"cooldown":                      func(c *Config) { c.Cooldown = -1 },
		"maxConcurrent":                 func(c *Config) { c.MaxConcurrent = -1 },
		"rolloutTimeout":                func(c *Config) { c.MaxConcurrent, c.RolloutTimeout = 1, 0 },
		"fieldManager":                  func(c *Config) { c.FieldManager = "a\n" },
		"namespaces[0]":                 func(c *Config) { c.Namespaces[0] = "*" },
		"retry.attempts":                func(c *Config) { c.Retry.Attempts = -1 },
		"rules[0].name":                 func(c *Config) { c.Rules[0].Name = "" },
		"rules[1].name":                 func(c *Config) { c.Rules = append(c.Rules, c.Rules[0]) },
		"rules[0].when.kind":            func(c *Config) { c.Rules[0].When.Kind = "Secert" },
		"rules[0].when.cluster":         func(c *Config) { c.Rules[0].When.Cluster = "${name}" },
		"rules[0].when.namespace":       func(c *Config) { c.Rules[0].When.Namespace = "" },
		"rules[0].when.name":            func(c *Config) { c.Rules[0].When.Name = "db-*" },
		"rules[0].when.keys[0]":         func(c *Config) { c.Rules[0].When.Keys[0] = "a,b" },
		"rules[0].restart":              func(c *Config) { c.Rules[0].Restart = nil },
		"rules[0].restart[0].kind":      func(c *Config) { c.Rules[0].Restart[0].Kind = "Pod" },
		"rules[0].restart[0].name":      func(c *Config) { c.Rules[0].Restart[0].Name = "../x" },
		"rules[0].restart[0].namespace": func(c *Config) { c.Rules[0].Restart[0].Namespace = "other" },
	} {
		c := withRule()
		spoil(&c)
		if fault, ok := errors.AsType[*field.Error](c.Validate()); !ok || fault.Path != path {
			t.Errorf("%s: got %v", path, c.Validate())
		}
	}
}

func TestSubjectsAreTheOwnNamespacesAndTheRules(t *testing.T) {
	want := []string{
		"secretbus.v1.events.hub.secret.prod.db_prod",
		"secretbus.v1.events.prod.configmap.apps.*",
		"secretbus.v1.events.prod.secret.apps.*",
	}
	if got := newSelection("prod", withRule()).subjects(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
