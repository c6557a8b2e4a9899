package cleanup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

var firingStates = []schema.State{schema.StateGone, schema.StateTerminating, schema.StateAbsent, schema.StateUnauthorized}

// Validate reports the first setting that cannot be used, or that could delete
// what belongs to another object. It contacts no server.
func (c Config) Validate() error {
	switch {
	case c.Breaker == Breaker{} && len(c.Rules) == 0:
	case c.Breaker.Max < 1:
		return field.Errorf("breaker.max", "%d is too low; write how many deletions in one window are normal, 1 or more", c.Breaker.Max)
	case c.Breaker.Window <= 0:
		return field.Errorf("breaker.window", "%s is too short; write a span such as 10m", c.Breaker.Window)
	}
	if err := c.Retry.Validate(); err != nil {
		return field.Under("retry", err)
	}
	names := map[string]bool{}
	for i, r := range c.Rules {
		place := field.Index("rules", i)
		name := cmp.Or(r.Name, place)
		if names[name] {
			return field.Errorf(place+".name", "another rule is named %q; give each its own name", name)
		}
		names[name] = true
		if err := r.validate(); err != nil {
			return field.Under(place, err)
		}
	}
	return nil
}

func (r Rule) validate() error {
	if err := r.When.validate(); err != nil {
		return field.Under("when", err)
	}
	for i, state := range r.States {
		if !slices.Contains(firingStates, state) {
			return field.Errorf(field.Index("states", i), "%q cannot fire a cleanup; write gone, terminating, absent or unauthorized", state)
		}
	}
	switch {
	case r.After != nil && *r.After < 0:
		return field.Errorf("after", "%s is negative; write a wait such as 30s", *r.After)
	case r.Inferred != "" && r.Inferred != InferredAct && r.Inferred != InferredHold:
		return field.Errorf("inferred", "%q is not a policy; write act or hold", r.Inferred)
	case len(r.Delete) == 0:
		return field.Errorf("delete", "lists no target; add one, or remove the rule")
	}
	for i, t := range r.Delete {
		err := t.validate()
		if err == nil {
			err = r.When.checkOwns(t)
		}
		if err != nil {
			return field.Under(field.Index("delete", i), err)
		}
	}
	return nil
}

func (w When) validate() error {
	kind, err := kinds.Parse(w.APIVersion, w.Kind)
	if err != nil {
		return field.Under("kind", err)
	}
	if err := checkVariables(w.Cluster, varCluster); err != nil {
		return field.Under("cluster", err)
	}
	if err := checkPlace(kind, w.Namespace, w.Name, w.Selector, varCluster); err != nil || w.Selector == "" {
		return err
	}
	requirements, err := samples.requirements(w.Selector)
	if err != nil {
		return field.Under("selector", err)
	}
	for _, r := range requirements {
		if kind == kinds.Secret && !demandsLabel(r) {
			return field.Errorf("selector", "%q would pick every Secret if the producer's secretLabels left that label out; "+
				"pick Secrets by a label that they have", r.String())
		}
	}
	return nil
}

func (t Target) validate() error {
	kind, err := kinds.Parse(t.APIVersion, t.Kind)
	if err != nil {
		return field.Under("kind", err)
	}
	switch {
	case t.Name == "" && t.Selector == "":
		return errors.New("has neither name nor selector, and would delete every " + kind.Name + "; write one of them")
	case t.Name != "" && t.Selector != "":
		return errors.New("has both a name and a selector; keep one of them")
	case t.Namespace == "" && scopeOf(kind) == namespaced:
		return field.Errorf("namespace", "is missing; write the namespace of the %s", kind.Name)
	}
	if err := checkPlace(kind, t.Namespace, t.Name, t.Selector, varName, varNamespace, varCluster); err != nil || t.Selector == "" {
		return err
	}
	requirements, err := samples.requirements(t.Selector)
	if err == nil && !slices.ContainsFunc(requirements, demandsLabel) {
		err = fmt.Errorf("%q only leaves objects out, and would delete all the others; add a label that the targets have", t.Selector)
	}
	return field.Under("selector", err)
}

// checkPlace checks the fields that When and Target share.
func checkPlace(kind kinds.Kind, namespace, name, selector string, variables ...string) error {
	for _, f := range [][2]string{{"namespace", namespace}, {"name", name}, {"selector", selector}} {
		if err := checkVariables(f[1], variables...); err != nil {
			return field.Under(f[0], err)
		}
	}
	switch {
	case namespace != "" && scopeOf(kind) == clusterWide:
		return field.Errorf("namespace", "a %s has no namespace; remove it", kind.Name)
	case namespace != "" && !legalNamespace(samples.expand(namespace)):
		return field.Errorf("namespace", "%q cannot be a namespace; write one name, in lower case", namespace)
	case name != "" && !legalName(kind, samples.expand(name)):
		return field.Errorf("name", "%q cannot be the name of a %s; write one name, or pick several with a selector", name, kind.Name)
	}
	return nil
}

// checkOwns refuses a target that would be the same for all the objects that
// the rule picks. Where only some might share it, the cleanup itself checks.
func (w When) checkOwns(t Target) error {
	kind, _ := kinds.Parse(w.APIVersion, w.Kind)
	scope := scopeOf(kind)
	switch {
	case scope == clusterWide && t.mentions(varNamespace):
		return fmt.Errorf("uses ${namespace}, but a %s has none; use ${name}", kind.Name)
	case w.Name == "" && t.dependsOn(varName),
		w.Namespace == "" && t.dependsOn(varNamespace),
		w.Name != "" && (w.Namespace != "" || scope != namespaced || t.dependsOn(varName)):
		return nil
	}
	return errors.New("does not depend on the object, so any one that went would delete it for all; " +
		"narrow it by ${name}, or pin one object in `when` by its name and namespace")
}

type scope int

const (
	scopeUnknown scope = iota
	namespaced
	clusterWide
)

// scopeOf says what can be known without a server.
func scopeOf(kind kinds.Kind) scope {
	known, err := kinds.Parse("", kind.Name)
	switch {
	case err != nil || known != kind:
		return scopeUnknown
	case kind.Name == "Namespace" || kind.Name == "Node":
		return clusterWide
	}
	return namespaced
}

func legalNamespace(namespace string) bool {
	return len(validation.IsDNS1123Label(namespace)) == 0
}

// legalName accepts, for an unknown kind, whatever is one segment of a path.
func legalName(kind kinds.Kind, name string) bool {
	if scopeOf(kind) != scopeUnknown {
		return len(validation.IsDNS1123Subdomain(name)) == 0
	}
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/%")
}
