package kinds

import (
	"testing"

	"github.com/secretbus/secretbus/schema"
)

func TestParseReadsAKindAsKubectlDoes(t *testing.T) {
	for typed, want := range map[Kind]Kind{
		{"", "secret"}: Secret, {"", "secrets"}: Secret, {"v1", "SECRETS"}: Secret, {"", "cm"}: ConfigMap,
		{"", "deployments"}:           {"apps/v1", "Deployment"},
		{"example.com/v1", "secrets"}: {"example.com/v1", "secrets"},
	} {
		if got, err := Parse(typed.APIVersion, typed.Name); err != nil || got != want {
			t.Errorf("%v reads as %v, %v", typed, got, err)
		}
	}
	for _, typed := range []Kind{{"", ""}, {"", "Secert"}, {"", "*"}, {"apps", "Deployment"}, {"v1", "secret.v1"}} {
		if got, err := Parse(typed.APIVersion, typed.Name); err == nil {
			t.Errorf("%v reads as %v", typed, got)
		}
	}
}

func TestAPluralMatchesItsKindInItsOwnGroupOnly(t *testing.T) {
	policies := Kind{"example.com/v1", "policies"}
	if !policies.Matches(schema.Object{APIVersion: "example.com/v2", Kind: "Policy"}) {
		t.Error("policies does not match Policy")
	}
	if policies.Matches(schema.Object{APIVersion: "other.com/v1", Kind: "Policy"}) {
		t.Error("policies matches another group")
	}
}
