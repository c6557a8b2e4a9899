package cleanup

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/schema"
)

func checkFault(t *testing.T, err error, path, problem string) {
	t.Helper()
	fault, _ := errors.AsType[*field.Error](err)
	switch {
	case path == "" && err != nil:
		t.Errorf("refused: %v", err)
	case path != "" && (fault == nil || fault.Path != path || !strings.Contains(fault.Problem, problem)):
		t.Errorf("got %v, want a fault at %s that says %q", err, path, problem)
	}
}

func TestValidateNamesTheField(t *testing.T) {
	target := func(t Target) func(*Config) { return func(c *Config) { c.Rules[0].Delete[0] = t } }
	when := func(w When) func(*Config) { return func(c *Config) { c.Rules[0].When = w } }
	const first = "rules[0].delete[0]"
	for name, tc := range map[string]struct {
		edit          func(*Config)
		path, problem string
	}{
		"a good rule":            {func(*Config) {}, "", ""},
		"the zero Config":        {func(c *Config) { *c = Config{} }, "", ""},
		"no wait":                {func(c *Config) { c.Rules[0].After = new(time.Duration(0)) }, "", ""},
		"no breaker":             {func(c *Config) { c.Breaker = Breaker{} }, "breaker.max", "1 or more"},
		"no window":              {func(c *Config) { c.Breaker.Window = 0 }, "breaker.window", "10m"},
		"negative attempts":      {func(c *Config) { c.Retry.Attempts = -1 }, "retry.attempts", "negative"},
		"one name twice":         {func(c *Config) { c.Rules = append(c.Rules, c.Rules[0]) }, "rules[1].name", "own name"},
		"firing on a live state": {func(c *Config) { c.Rules[0].States = []schema.State{"gone", "present"} }, "rules[0].states[1]", "cannot fire"},
		"firing on unwatched":    {func(c *Config) { c.Rules[0].States = []schema.State{"unwatched"} }, "rules[0].states[0]", "cannot fire"},
		"a negative wait":        {func(c *Config) { c.Rules[0].After = new(-time.Second) }, "rules[0].after", "negative"},
		"an unknown policy":      {func(c *Config) { c.Rules[0].Inferred = "skip" }, "rules[0].inferred", "act or hold"},
		"no target":              {func(c *Config) { c.Rules[0].Delete = nil }, "rules[0].delete", "no target"},

		"no kind":                    {when(When{Name: "a"}), "rules[0].when.kind", "no kind"},
		"the object's name in when":  {when(When{Kind: "Node", Name: "${name}"}), "rules[0].when.name", "${cluster}"},
		"a wildcard for a name":      {when(When{Kind: "Secret", Name: "*"}), "rules[0].when.name", "selector"},
		"a broken selector in when":  {when(When{Kind: "Node", Selector: "a in"}), "rules[0].when.selector", "not a label selector"},
		"a Secret's missing label":   {when(When{Kind: "Secret", Selector: "keep!=true"}), "rules[0].when.selector", "secretLabels"},
		"another kind's missing one": {when(When{Kind: "Node", Selector: "keep!=true"}), "", ""},

		"neither name nor selector": {target(Target{Kind: "Secret", Namespace: "${name}"}), first, "neither"},
		"both name and selector":    {target(Target{Kind: "Secret", Namespace: "a", Name: "${name}", Selector: "a=b"}), first, "both"},
		"a blank selector":          {target(Target{Kind: "Secret", Namespace: "${name}", Selector: " "}), first + ".selector", "everything"},
		"only exclusions":           {target(Target{Kind: "Secret", Namespace: "${name}", Selector: "!a,b!=c"}), first + ".selector", "all the others"},
		"no namespace":              {target(Target{Kind: "secrets", Name: "${name}"}), first + ".namespace", "missing"},
		"a namespace too many":      {target(Target{Kind: "ns", Namespace: "a", Name: "${name}"}), first + ".namespace", "no namespace"},
		"an unknown variable":       {target(Target{Kind: "Secret", Namespace: "a", Name: "${title}"}), first + ".name", `"${title}"`},
		"a variable without braces": {target(Target{Kind: "Secret", Namespace: "a", Name: "$name-x"}), first + ".name", `"$name"`},
		"an open brace":             {target(Target{Kind: "Secret", Namespace: "a", Name: "${name"}), first + ".name", "not a variable"},
		"a path for a name":         {target(Target{APIVersion: "x.test/v1", Kind: "X", Name: "../${name}"}), first + ".name", "cannot be"},
	} {
		t.Run(name, func(t *testing.T) {
			c := withRules(Rule{Name: "leave", When: hubCluster, Delete: []Target{ownSecret}})
			tc.edit(&c)
			checkFault(t, c.Validate(), tc.path, tc.problem)
		})
	}
}

func TestATargetMustDependOnTheObject(t *testing.T) {
	var (
		everySecret = When{Kind: "Secret"}
		inNamespace = When{Kind: "Secret", Namespace: "hub"}
		named       = When{Kind: "Secret", Name: "a"}
		pinned      = When{Kind: "Secret", Namespace: "hub", Name: "${cluster}"}
	)
	for _, tc := range []struct {
		when                      When
		namespace, name, selector string
		ok                        bool
	}{
		{pinned, "agent", "creds", "", true},
		{pinned, "agent", "", "app=agent", true},
		{When{Kind: "Node", Name: "a"}, "agent", "creds", "", true},
		{When{APIVersion: "fleet.test/v1", Kind: "Member", Name: "${cluster}"}, "agent", "creds", "", true},
		{hubCluster, "agent", "creds", "", false},
		{When{Kind: "Node", Selector: "cluster=${cluster}"}, "agent", "creds", "", false},
		{When{Kind: "Node"}, "${namespace}", "${name}", "", false},
		{named, "agent", "creds", "", false},
		{named, "${namespace}", "creds", "", true},
		{everySecret, "${namespace}", "creds", "", true},
		{inNamespace, "${namespace}", "creds", "", false},
		{inNamespace, "agent", "${cluster}", "", false},
		{inNamespace, "agent", "${name}", "", true},
		{inNamespace, "${name}", "", "app=agent", true},
		{inNamespace, "agent", "", "of=${name}", true},
		{inNamespace, "agent", "", "of in (${name},x-${name}),keep!=yes", true},
		{inNamespace, "agent", "", "of.test/${name}", true},
		{inNamespace, "agent", "", "app=agent,of!=${name}", false},
		{inNamespace, "agent", "", "app=agent,of notin (${name})", false},
		{inNamespace, "agent", "", "app=agent,!${name}", false},
		{inNamespace, "agent", "", "of in (${name},all)", false},
		{inNamespace, "agent", "", "of=q0,x!=${name}", false},
	} {
		target := Target{Kind: "Secret", Namespace: tc.namespace, Name: tc.name, Selector: tc.selector}
		err := withRules(Rule{When: tc.when, Delete: []Target{target}}).Validate()
		if (err == nil) != tc.ok {
			t.Errorf("when %+v, delete %+v: got %v, want accepted = %t", tc.when, target, err, tc.ok)
		}
	}
}

func TestAClusterNameCannotChangeASelector(t *testing.T) {
	r := Rule{When: When{Kind: "Node", Selector: "of in (${cluster})"}, Delete: []Target{ownSecret}}
	_, err := compile(withRules(r), "east,west")
	checkFault(t, err, "rules[0].when.selector", "no label can hold")
}
