package cleanup

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/secretbus/secretbus/schema"
)

func TestSubstitutedTextStaysText(t *testing.T) {
	var (
		r          = rule{own: "east"}
		byName     = Target{APIVersion: "x.test/v1", Kind: "X", Namespace: "agent", Name: "${name}"}
		byLabel    = Target{Kind: "Secret", Namespace: "agent", Selector: "of in (${name})"}
		inOwnSpace = Target{Kind: "Secret", Namespace: "${name}", Name: "${cluster}"}
	)
	for _, tc := range []struct {
		target Target
		name   string
		want   string // "" if the aim is void
	}{
		{byName, "a.b", "agent/a.b"},
		{byName, "system:a *", "agent/system:a *"},
		{byName, "${cluster}", "agent/${cluster}"},
		{byName, "..", ""},
		{byName, ".", ""},
		{byName, "../secrets/db", ""},
		{byName, "a%2Fb", ""},
		{ownSecret, "Upper", ""},
		{ownSecret, strings.Repeat("a", 253), ""},
		{inOwnSpace, "west", "west/east"},
		{inOwnSpace, "a.b", ""},
		{inOwnSpace, "..", ""},
		{byLabel, "a.b", "agent/of in (a.b)"},
		{byLabel, "notin", "agent/of in (notin)"},
		{byLabel, "a,b", ""},
		{byLabel, "a),x notin (b", ""},
		{byLabel, "a=b", ""},
		{byLabel, " a", ""},
		{byLabel, "-a", ""},
		{byLabel, strings.Repeat("a", 64), ""},
	} {
		a, got := r.aim(tc.target, member("fleet", tc.name)), ""
		if a.void == nil {
			got = a.namespace + "/" + a.name + a.selectorText()
		}
		if got != tc.want {
			t.Errorf("%+v for %q: got %q (%v), want %q", tc.target, tc.name, got, a.void, tc.want)
		}
	}
}

func TestAnEmptyNamespaceWidensNothing(t *testing.T) {
	for _, target := range []Target{
		{Kind: "Secret", Namespace: "${namespace}", Selector: "of=${name}"},
		{Kind: "Secret", Namespace: "agent${namespace}", Name: "creds"},
		{Kind: "Secret", Namespace: "agent", Selector: "of=${namespace}"},
	} {
		if a := (rule{}).aim(target, member("", "east")); !errors.Is(a.void, errNoNamespace) {
			t.Errorf("%+v: void = %v", target, a.void)
		}
	}
}

func TestASelectorPicksOnlyTheObjectsOwn(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab,=!() /.${}in")), 1, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		name, label := text.Draw(t, "name"), text.Draw(t, "label")
		selector := rapid.SampledFrom([]string{"of=${name}", "of in (${name})"}).Draw(t, "selector")
		a := rule{}.aim(Target{Kind: "Secret", Namespace: "agent", Selector: selector}, member("", name))
		for _, value := range []string{label, "", "a", "b"} {
			if value != name && a.picks(found{namespace: "agent", labels: labels.Set{"of": value}}) {
				t.Fatalf("picks what belongs to %q", value)
			}
		}
	})
}

func TestGuardSpares(t *testing.T) {
	var (
		old      = found{namespace: "agent", name: "east-creds", uid: "1", created: at(-60)}
		namesake = member("other", "east")
		stranger = member("other", "west")
	)
	claimOf := func(o schema.Object) []claim { return []claim{{rule{}.aim(ownSecret, o), o}} }
	for name, tc := range map[string]struct {
		guard  guard
		edit   func(*found)
		reason string
	}{
		"an old target":                {},
		"made in the same second":      {edit: func(f *found) { f.created = at(0) }},
		"made the next second":         {edit: func(f *found) { f.created = at(1) }, reason: "after the deregistration"},
		"protected":                    {edit: func(f *found) { f.protected = true }, reason: protectMark},
		"there at the first look":      {guard: guard{looked: true, seen: []string{"1"}}},
		"replaced, by a slow clock":    {guard: guard{looked: true, seen: []string{"0"}}, reason: "replaced"},
		"missing at the first look":    {guard: guard{looked: true}, reason: "created or replaced"},
		"shared with a live namesake":  {guard: guard{claims: claimOf(namesake)}, reason: "member.fleet.test/other/east"},
		"another object claims others": {guard: guard{claims: claimOf(stranger)}},
	} {
		f := old
		if tc.edit != nil {
			tc.edit(&f)
		}
		tc.guard.began = at(0.7)
		if got := tc.guard.spares(f); (got == "") != (tc.reason == "") || !strings.Contains(got, tc.reason) {
			t.Errorf("%s: spared for %q, want %q", name, got, tc.reason)
		}
	}
}

func TestProtectErrsOnTheSafeSide(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "True": true, "yes": true, "": true, "false": false} {
		if protects(map[string]string{protectMark: value}) != want {
			t.Errorf("%q: protects = %t", value, !want)
		}
	}
	if protects(map[string]string{"other": "true"}) {
		t.Error("another mark protects")
	}
}

func TestWhoMayShareATarget(t *testing.T) {
	perNamespace := Target{Kind: "Secret", Namespace: "${namespace}", Name: "creds"}
	for name, tc := range map[string]struct {
		rule      rule
		target    Target
		namespace string
		want      bool
	}{
		"cluster-scoped, by name":      {rule{}, ownSecret, "", false},
		"one namespace, by name":       {rule{namespace: "fleet"}, ownSecret, "fleet", false},
		"pinned":                       {rule{namespace: "fleet", objectName: "east"}, perNamespace, "fleet", false},
		"namesakes in any namespace":   {rule{}, ownSecret, "fleet", true},
		"a name that proves not a pin": {rule{objectName: "east"}, ownSecret, "fleet", true},
		"neighbours in a namespace":    {rule{}, perNamespace, "fleet", true},
	} {
		if tc.rule.mayShare(tc.target, member(tc.namespace, "east")) != tc.want {
			t.Errorf("%s: may share = %t", name, !tc.want)
		}
	}
	r := mustCompile(t, Rule{When: hubCluster, Delete: []Target{ownSecret}})
	for state, want := range map[schema.State]bool{
		"present": true, "terminating": true, "unwatched": true, "unauthorized": true, "archived": true, "gone": false, "absent": false,
	} {
		if r.keepsTargets(schema.Data{Object: member("a", "b"), State: state}) != want {
			t.Errorf("%s: keeps its targets = %t", state, !want)
		}
	}
	if !r.keepsTargets(schema.Data{Object: member("a", "b"), State: "gone", Paused: true}) {
		t.Error("a moved object loses its targets")
	}
}
