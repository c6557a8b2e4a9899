package producer

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/internal/kinds"
)

// Config is the producer section of the configuration file. With no Watch and
// no OnDemand, every Secret is watched, apart from Helm's release records.
type Config struct {
	// Watch lists what is always watched. Entries may overlap.
	Watch []Watch `yaml:"watch"`
	// OnDemand lists what owners may ask for. A request takes its selector,
	// exclusions and status from the first entry that allows it.
	OnDemand []Watch `yaml:"onDemand"`
	// SecretLabels names the labels of Secrets that events carry. Other kinds'
	// events carry all their labels.
	SecretLabels []string `yaml:"secretLabels"`
	// UnauthorizedAfter is how long a watch by name must be answered 401
	// before that is published.
	UnauthorizedAfter time.Duration `yaml:"unauthorizedAfter"`
}

// Watch picks objects of one kind. Every field that is set narrows it.
type Watch struct {
	// APIVersion may be left out for a well-known kind, such as Secret.
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	// Namespace, or Namespaces for several, needs a Role there and nowhere else.
	Namespace  string   `yaml:"namespace"`
	Namespaces []string `yaml:"namespaces"`
	// Name needs permission on that one name only.
	Name string `yaml:"name"`
	// Selector is a label selector, as kubectl takes it.
	Selector          string   `yaml:"selector"`
	ExcludeNamespaces []string `yaml:"excludeNamespaces"`
	// ExcludeTypes lists types of Secret to leave out.
	ExcludeTypes []string `yaml:"excludeTypes"`
	// Status counts the status field as content.
	Status bool `yaml:"status"`
}

// DefaultConfig returns the configuration of an empty file.
func DefaultConfig() Config {
	return Config{UnauthorizedAfter: 5 * time.Minute}
}

// Validate reports the first fault that can be found without a server.
func (c Config) Validate() error {
	var seen []kinds.Kind
	for _, list := range []struct {
		name    string
		watches []Watch
	}{{"watch", c.Watch}, {"onDemand", c.OnDemand}} {
		for i, w := range list.watches {
			kind, err := w.validate()
			if err == nil {
				err = oneVersion(seen, kind)
			}
			if err != nil {
				return field.Under(field.Index(list.name, i), err)
			}
			seen = append(seen, kind)
		}
	}
	for i, label := range c.SecretLabels {
		if len(validation.IsQualifiedName(label)) > 0 {
			return field.Errorf(field.Index("secretLabels", i), "%q is not a label's name; write one such as team or app.kubernetes.io/name", label)
		}
	}
	if c.UnauthorizedAfter <= 0 {
		return field.Errorf("unauthorizedAfter", "it must be above 0; write a duration such as 5m")
	}
	return nil
}

func oneVersion(seen []kinds.Kind, kind kinds.Kind) error {
	for _, other := range seen {
		if sameKind(other, kind) && other.APIVersion != kind.APIVersion {
			return field.Errorf("apiVersion", "%s is already watched at %s; a kind is watched at one version, so write the same in both places",
				kind.Name, other.APIVersion)
		}
	}
	return nil
}

// sameKind reports whether two spellings may name one kind, at any version.
func sameKind(a, b kinds.Kind) bool {
	return slices.ContainsFunc(a.GroupKinds(), func(name string) bool { return slices.Contains(b.GroupKinds(), name) })
}

func (w Watch) validate() (kinds.Kind, error) {
	kind, err := kinds.Parse(w.APIVersion, w.Kind)
	if err != nil {
		return kind, field.Errorf("kind", "%v", err)
	}
	if err := w.validateNamespaces(); err != nil {
		return kind, err
	}
	if _, err := labels.Parse(w.Selector); err != nil {
		return kind, field.Errorf("selector", "%q is not a label selector; write one such as team=a,tier!=test (%v)", w.Selector, err)
	}
	builtIn := kind == kinds.Secret || kind == kinds.ConfigMap
	switch {
	case w.Name == "." || w.Name == ".." || strings.ContainsAny(w.Name, "/%"):
		return kind, field.Errorf("name", "no object can be called %q; write the name alone, and its namespace under namespace", w.Name)
	case w.Name != "" && builtIn && len(validation.IsDNS1123Subdomain(w.Name)) > 0:
		return kind, field.Errorf("name", "no %s can be called %q; write one exact name, or use selector for several", kind.Name, w.Name)
	case w.Name != "" && builtIn && len(w.namespaces()) == 0:
		return kind, field.Errorf("namespace", "a %s that is watched by name needs its namespace; add one", kind.Name)
	case w.Name != "" && w.Selector != "":
		return kind, field.Errorf("selector", "a watch has a name or a selector; remove one of them")
	case len(w.ExcludeTypes) > 0 && kind != kinds.Secret:
		return kind, field.Errorf("excludeTypes", "only Secrets have types; remove it")
	case len(w.ExcludeTypes) > 0 && w.Name != "":
		return kind, field.Errorf("excludeTypes", "a watch by name has nothing to exclude; remove it")
	case slices.Contains(w.ExcludeTypes, ""):
		return kind, field.Errorf("excludeTypes", "a type is empty; write one such as helm.sh/release.v1")
	case w.Status && builtIn:
		return kind, field.Errorf("status", "a %s has no status; remove it", kind.Name)
	}
	return kind, nil
}

func (w Watch) validateNamespaces() error {
	switch {
	case w.Namespace != "" && len(w.Namespaces) > 0:
		return field.Errorf("namespaces", "namespace is set too; list them all under namespaces")
	case w.Namespaces != nil && len(w.Namespaces) == 0:
		return field.Errorf("namespaces", "the list is empty; name a namespace, or remove the field to watch them all")
	case len(w.ExcludeNamespaces) > 0 && len(w.namespaces()) > 0:
		return field.Errorf("excludeNamespaces", "the watch already lists its namespaces; remove one of the two")
	case w.Namespace != "":
		return checkNamespace("namespace", w.Namespace)
	}
	for name, list := range map[string][]string{"namespaces": w.Namespaces, "excludeNamespaces": w.ExcludeNamespaces} {
		for i, namespace := range list {
			if err := checkNamespace(field.Index(name, i), namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkNamespace(path, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return field.Errorf(path, "no namespace can be called %q; write one exact name, in lower case", namespace)
	}
	return nil
}

// namespaces lists the namespaces that the watch is held to, if any.
func (w Watch) namespaces() []string {
	if w.Namespace != "" {
		return []string{w.Namespace}
	}
	return w.Namespaces
}
