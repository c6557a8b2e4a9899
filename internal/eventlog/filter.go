package eventlog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

const (
	typePrefix = "io.secretbus.object."
	typeSuffix = ".v1"
)

// TypeNames are the event types as people type them.
var TypeNames = []string{"observed", "created", "updated", "deleting", "deleted", "unwatched", "absent", "unauthorized"}

// Filter picks events. An empty field picks everything.
type Filter struct {
	Cluster   string
	Kind      Kind
	Namespace string
	Name      string

	Types  []schema.Type
	Labels labels.Selector
	// Since and Until bound the event's own time, and are both included.
	Since, Until time.Time
}

// Subjects are the NATS filters that hold every picked event.
func (f Filter) Subjects() []string { return f.subjects(schema.Filter.EventSubject) }

func (f Filter) subjects(subject func(schema.Filter) string) []string {
	objects := schema.Filter{Cluster: f.Cluster, Namespace: f.Namespace, Name: f.Name}
	if len(f.Kind.names) == 0 || f.Kind.anyGroup {
		if objects == (schema.Filter{}) {
			// Junk may lie on a subject of any length.
			return nil
		}
		return []string{subject(objects)}
	}
	var subjects []string
	for _, objects.Kind = range f.Kind.names {
		subjects = append(subjects, subject(objects))
	}
	return subjects
}

// PicksObject applies the cluster, kind, namespace and name alone.
func (f Filter) PicksObject(o schema.Object) bool {
	return (f.Cluster == "" || f.Cluster == o.Cluster) &&
		(f.Namespace == "" || f.Namespace == o.Namespace) &&
		(f.Name == "" || f.Name == o.Name) &&
		f.Kind.matches(o)
}

// Picks applies the whole filter.
func (f Filter) Picks(e schema.Event) bool {
	return f.PicksObject(e.Data.Object) &&
		(len(f.Types) == 0 || slices.Contains(f.Types, e.Type)) &&
		(f.Labels == nil || f.Labels.Matches(labels.Set(e.Data.Labels))) &&
		(f.Since.IsZero() || !e.Time.Before(f.Since)) &&
		(f.Until.IsZero() || !e.Time.After(f.Until))
}

// Kind is a kind as typed in a filter. The zero Kind matches every kind.
type Kind struct {
	names    []string
	anyGroup bool
}

// ParseKind reads KIND or KIND.GROUP, in any case, singular or plural. A kind
// that is not well known and has no group matches in every group.
func ParseKind(text string) (Kind, error) {
	if text == "" {
		return Kind{}, nil
	}
	name, group, grouped := strings.Cut(strings.ToLower(text), ".")
	if known, err := kinds.Parse("", name); err == nil && !grouped {
		return Kind{names: known.GroupKinds()}, nil
	}
	apiVersion := "v1"
	if grouped {
		apiVersion = group + "/v1"
	}
	kind, err := kinds.Parse(apiVersion, name)
	if err != nil {
		return Kind{}, fmt.Errorf("%q is not a kind; write KIND or KIND.GROUP, such as secret or cluster.cluster.x-k8s.io", text)
	}
	return Kind{names: kind.GroupKinds(), anyGroup: !grouped}, nil
}

func (k Kind) matches(o schema.Object) bool {
	switch {
	case len(k.names) == 0:
		return true
	case k.anyGroup:
		return slices.Contains(k.names, strings.ToLower(o.Kind))
	}
	return slices.Contains(k.names, o.GroupKind())
}

// ParseType reads a short type, or any type in full.
func ParseType(text string) (schema.Type, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	switch {
	case slices.Contains(TypeNames, name):
		return schema.Type(typePrefix + name + typeSuffix), nil
	case strings.HasPrefix(name, "io.secretbus."):
		return schema.Type(name), nil
	}
	return "", fmt.Errorf("%q is not an event type; write one of %s", text, strings.Join(TypeNames, ", "))
}

// ShortType is the reverse of [ParseType].
func ShortType(t schema.Type) string {
	if name, ok := strings.CutPrefix(string(t), typePrefix); ok {
		return strings.TrimSuffix(name, typeSuffix)
	}
	return string(t)
}

// WithObject narrows the filter to NAME, NS/NAME, KIND.GROUP/NAME or
// KIND/NS/NAME. With a namespace and no kind, the object is a Secret.
func (f Filter) WithObject(text string) (Filter, error) {
	var kind, namespace, name string
	parts := strings.Split(text, "/")
	switch name = parts[len(parts)-1]; {
	case len(parts) > 3 || name == "":
		return f, fmt.Errorf("%q names no object; write NS/NAME, KIND/NS/NAME, or NAME for a cluster-scoped one", text)
	case len(parts) == 3:
		kind, namespace = parts[0], parts[1]
	case len(parts) == 2 && strings.Contains(parts[0], "."):
		// No namespace has a dot in its name.
		kind = parts[0]
	case len(parts) == 2:
		namespace = parts[0]
	}
	if namespace != "" {
		if f.Namespace != "" && f.Namespace != namespace {
			return f, fmt.Errorf("%q is not in --namespace %s; give the namespace once", text, f.Namespace)
		}
		f.Namespace = namespace
	}
	f.Name = name
	if kind == "" && len(f.Kind.names) == 0 && f.Namespace != "" {
		kind = kinds.Secret.Name
	}
	var err error
	if kind != "" {
		f.Kind, err = ParseKind(kind)
	}
	return f, err
}
