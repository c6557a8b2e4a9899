// Package kinds reads a Kubernetes kind the way kubectl does, without a server.
package kinds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/secretbus/secretbus/schema"
)

// Kind is a kind as far as it can be known offline.
type Kind struct {
	APIVersion string
	// Name is canonical for a well-known kind, and as typed for any other.
	Name string
}

// Kinds that the rest of the program names.
var (
	Secret    = Kind{"v1", "Secret"}
	ConfigMap = Kind{"v1", "ConfigMap"}
)

// wellKnown maps the kinds that need no apiVersion to their short names.
var wellKnown = map[Kind]string{
	Secret:                              "",
	ConfigMap:                           "cm",
	{"v1", "Namespace"}:                 "ns",
	{"v1", "Node"}:                      "no",
	{"v1", "Pod"}:                       "po",
	{"v1", "Service"}:                   "svc",
	{"v1", "ServiceAccount"}:            "sa",
	{"apps/v1", "Deployment"}:           "deploy",
	{"apps/v1", "StatefulSet"}:          "sts",
	{"apps/v1", "DaemonSet"}:            "ds",
	{"argoproj.io/v1alpha1", "Rollout"}: "ro",
}

var (
	kindSyntax       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	apiVersionSyntax = regexp.MustCompile(`^(v[0-9][a-z0-9]*|[a-z0-9][a-z0-9.-]*/[a-z][a-z0-9-]*)$`)
)

// Parse reads a kind in any case, singular or plural. Only a well-known kind
// may leave out its apiVersion.
func Parse(apiVersion, kind string) (Kind, error) {
	switch {
	case kind == "":
		return Kind{}, fmt.Errorf("no kind is given; write one, such as %s", Secret.Name)
	case !kindSyntax.MatchString(kind):
		return Kind{}, fmt.Errorf("%q is not a kind; write it alone, such as Secret, and put any group in apiVersion", kind)
	case apiVersion != "" && !apiVersionSyntax.MatchString(apiVersion):
		return Kind{}, fmt.Errorf("%q is not an apiVersion; write v1 or GROUP/VERSION, such as apps/v1", apiVersion)
	}
	typed := Kind{apiVersion, kind}
	for known, short := range wellKnown {
		named := strings.EqualFold(kind, short) || slices.Contains(singulars(kind), strings.ToLower(known.Name))
		if named && (apiVersion == "" || apiVersion == known.APIVersion) {
			return known, nil
		}
	}
	if apiVersion == "" {
		return Kind{}, fmt.Errorf("kind %q needs an apiVersion; check its spelling, or add one (kubectl api-resources lists them)", kind)
	}
	return typed, nil
}

// GroupKinds lists what the kind may be called in a subject. There are several
// when only a server could say whether the name is a plural.
func (k Kind) GroupKinds() []string {
	names := singulars(k.Name)
	if _, known := wellKnown[k]; known {
		names = names[:1]
	}
	for i, name := range names {
		names[i] = schema.Object{APIVersion: k.APIVersion, Kind: name}.GroupKind()
	}
	return names
}

// Matches reports whether the object is of this kind, at any version.
func (k Kind) Matches(o schema.Object) bool {
	return slices.Contains(k.GroupKinds(), o.GroupKind())
}

// singulars returns the name in lower case, then each word it may be the plural of.
func singulars(name string) []string {
	name = strings.ToLower(name)
	names := []string{name}
	for _, rule := range [][2]string{{"s", ""}, {"es", ""}, {"ies", "y"}} {
		if stem, ok := strings.CutSuffix(name, rule[0]); ok && stem != "" {
			names = append(names, stem+rule[1])
		}
	}
	return names
}
