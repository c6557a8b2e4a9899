package roster

import (
	"slices"
	"strings"

	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

// Covers reports whether the object lies in the watch's kind, namespaces and
// name. A selector or a Secret's type may still leave it out.
func (w Watch) Covers(o schema.Object) bool {
	return w.State != WatchRefused && (w.Name == "" || w.Name == o.Name) && w.CoversNamespace(o.Namespace) &&
		kinds.Kind{APIVersion: w.APIVersion, Name: w.Kind}.Matches(o)
}

// CoversNamespace reports whether the watch looks in a namespace.
func (w Watch) CoversNamespace(namespace string) bool {
	return (w.Namespace == "" || w.Namespace == namespace) && !slices.Contains(w.ExcludeNamespaces, namespace)
}

// Key is the same for two watches that pick the same objects in the same words.
func (w Watch) Key() string {
	return strings.Join([]string{
		w.APIVersion, w.Kind, w.Namespace, w.Name, w.Selector,
		strings.Join(w.ExcludeNamespaces, "\x01"), strings.Join(w.ExcludeTypes, "\x01"),
	}, "\x00")
}

// String names what the watch picks, as in "Secret payments/db" or "ConfigMap with team=a".
func (w Watch) String() string {
	text := w.Kind
	switch {
	case w.Namespace != "" && w.Name != "":
		text += " " + w.Namespace + "/" + w.Name
	case w.Namespace != "":
		text += " in " + w.Namespace
	case w.Name != "":
		text += " " + w.Name
	}
	if w.Selector != "" {
		text += " with " + w.Selector
	}
	return text
}
