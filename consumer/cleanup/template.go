package cleanup

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

const (
	varCluster   = "${cluster}"
	varNamespace = "${namespace}"
	varName      = "${name}"
)

var (
	variable = regexp.MustCompile(`\$(\{[^}]*\}?|[^-./,= ]*)`)
	// labelText cannot end a label's key or value, or begin another requirement.
	labelText = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
)

// values are what the variables stand for.
type values struct{ cluster, namespace, name string }

// samples stand in for the variables when there is no object yet.
var samples = values{"c", "s", "n"}

// expand substitutes in one pass, so a value that looks like a variable stays text.
func (v values) expand(text string) string {
	return strings.NewReplacer(varCluster, v.cluster, varNamespace, v.namespace, varName, v.name).Replace(text)
}

// selector expands and parses a label selector, and refuses a value that would
// change its syntax.
func (v values) selector(text string) (labels.Selector, error) {
	for _, name := range variable.FindAllString(text, -1) {
		if value := v.expand(name); !labelText.MatchString(value) {
			return nil, fmt.Errorf("%s is %.80q, which no label can hold", name, value)
		}
	}
	return labels.Parse(v.expand(text))
}

func checkVariables(text string, allowed ...string) error {
	for _, name := range variable.FindAllString(text, -1) {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("%q is not a variable here; write %s", name, strings.Join(allowed, " or "))
		}
	}
	return nil
}

// requirements parses a selector as it was configured.
func (v values) requirements(text string) (labels.Requirements, error) {
	selector, err := v.selector(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a label selector (%w); write one such as team=a", text, err)
	}
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		return nil, errors.New("it is blank and would pick everything; write one such as team=a")
	}
	return requirements, nil
}

// demandsLabel reports whether only objects that have the label can match.
func demandsLabel(r labels.Requirement) bool {
	return !r.Matches(labels.Set{})
}

// narrowsBy reports whether a selector picks only objects that are labelled
// with the variable's value. "x!=${name}" and "x in (${name},all)" do not.
func narrowsBy(selector, name string) bool {
	mark := unusedMark(selector)
	requirements, err := samples.requirements(strings.ReplaceAll(selector, name, mark))
	if err != nil {
		return false
	}
	unmarked := func(value string) bool { return !strings.Contains(value, mark) }
	return slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			return !unmarked(r.Key()) || !slices.ContainsFunc(r.ValuesUnsorted(), unmarked)
		case selection.Exists:
			return !unmarked(r.Key())
		default:
			return false
		}
	})
}

// unusedMark returns short text that is legal anywhere in a label, and that
// can be told apart from the selector's own.
func unusedMark(selector string) string {
	mark := "q0"
	for strings.Contains(selector, mark) {
		mark += "0"
	}
	return mark
}

// dependsOn reports whether the variable narrows what the target picks.
func (t Target) dependsOn(name string) bool {
	return strings.Contains(t.Namespace, name) || strings.Contains(t.Name, name) || narrowsBy(t.Selector, name)
}

func (t Target) mentions(name string) bool {
	return strings.Contains(t.Namespace, name) || strings.Contains(t.Name, name) || strings.Contains(t.Selector, name)
}
