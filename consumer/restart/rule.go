package restart

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/workload"
)

// clusterVariable stands for the consumer's own cluster in a rule.
const clusterVariable = "${cluster}"

// Rule rolls workloads when one object changes, appears or is deleted. They
// need no annotation and no reference to it. In a cluster, namespace or name,
// ${cluster} stands for the consumer's own cluster.
type Rule struct {
	// Name identifies the rule in outcomes.
	Name    string   `yaml:"name"`
	When    When     `yaml:"when"`
	Restart []Target `yaml:"restart"`
}

// When is the object that a [Rule] follows. A producer must watch it.
type When struct {
	// Cluster is the consumer's own if empty.
	Cluster string `yaml:"cluster"`
	// APIVersion may be left out for a well-known kind.
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
	// Keys holds the rule to these keys. None means all.
	Keys []string `yaml:"keys"`
}

// Target is a workload that a [Rule] rolls.
type Target struct {
	// APIVersion may be left out.
	APIVersion string `yaml:"apiVersion"`
	// Kind is Deployment, StatefulSet, DaemonSet or Rollout.
	Kind string `yaml:"kind"`
	// Namespace is that of the rule's source if empty.
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
}

func (r Rule) validate(namespaces []string) error {
	if r.Name == "" {
		return field.Errorf("name", "is missing; give the rule a name, which outcomes will show")
	}
	if err := r.When.validate(); err != nil {
		return field.Under("when", err)
	}
	if len(r.Restart) == 0 {
		return field.Errorf("restart", "is empty; list a workload, such as {kind: Deployment, namespace: apps, name: web}")
	}
	for i, target := range r.Restart {
		target.Namespace = cmp.Or(target.Namespace, r.When.Namespace)
		if err := target.validate(namespaces); err != nil {
			return field.Under(field.Index("restart", i), err)
		}
	}
	return nil
}

func (s When) validate() error {
	kind, err := kinds.Parse(s.APIVersion, s.Kind)
	if err != nil {
		return field.Under("kind", err)
	}
	for _, f := range [][2]string{{"cluster", s.Cluster}, {"namespace", s.Namespace}, {"name", s.Name}} {
		if strings.Contains(sample(f[1]), "${") {
			return field.Errorf(f[0], "%q has an unknown variable; a restart rule knows only %s", f[1], clusterVariable)
		}
	}
	if s.Name == "" {
		return field.Errorf("name", "is missing; name the object to follow")
	}
	if kind == kinds.Secret || kind == kinds.ConfigMap {
		if s.Namespace == "" {
			return field.Errorf("namespace", "is missing; write the %s's namespace", kind.Name)
		}
		if err := checkName(s.Name); err != nil {
			return err
		}
		for i, key := range s.Keys {
			if len(validation.IsConfigMapKey(key)) > 0 {
				return field.Errorf(field.Index("keys", i), "%q is not a key; write one name, of letters, digits, '-', '_' and '.'", key)
			}
		}
	}
	if s.Namespace == "" {
		return nil
	}
	return checkNamespace("namespace", sample(s.Namespace))
}

func (t Target) validate(namespaces []string) error {
	if _, ok := workload.ParseKind(t.APIVersion, t.Kind); !ok {
		return field.Errorf("kind", "%q cannot be rolled; write Deployment, StatefulSet, DaemonSet or Rollout, with no apiVersion", strings.TrimSpace(t.APIVersion+" "+t.Kind))
	}
	switch {
	case t.Name == "":
		return field.Errorf("name", "is missing; name the workload to roll")
	case t.Namespace == "":
		return field.Errorf("namespace", "is missing; write the workload's namespace")
	case len(namespaces) > 0 && !strings.Contains(t.Namespace, clusterVariable) && !slices.Contains(namespaces, t.Namespace):
		return field.Errorf("namespace", "%q is not among the consumer's namespaces; add it to restart.namespaces", t.Namespace)
	}
	return cmp.Or(checkNamespace("namespace", sample(t.Namespace)), checkName(t.Name))
}

func checkName(name string) error {
	if len(validation.IsDNS1123Subdomain(sample(name))) > 0 {
		return field.Errorf("name", "%q is not a name; write one exact name, of lower-case letters, digits, '-' and '.'", name)
	}
	return nil
}

// sample fills in the variable, so that the text around it can be checked.
func sample(text string) string { return strings.ReplaceAll(text, clusterVariable, "cluster") }
