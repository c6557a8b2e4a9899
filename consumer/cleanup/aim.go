package cleanup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

// protectMark, as a label or an annotation, spares a target.
const protectMark = "secretbus.io/protect"

// errNoNamespace is a fault in a rule that only an event can show.
var errNoNamespace = errors.New("the target uses ${namespace}, but the object has none; correct the rule")

// aim is a target with its variables filled in for one object.
type aim struct {
	target          Target
	rule            string
	kind            kinds.Kind
	namespace, name string
	selector        labels.Selector // nil for an aim by name
	// void says why the aim can pick nothing. No request is made for it.
	void error
}

func (r rule) aim(t Target, o schema.Object) aim {
	v := values{cluster: r.own, namespace: o.Namespace, name: o.Name}
	a := aim{target: t, rule: r.name, namespace: v.expand(t.Namespace), name: v.expand(t.Name)}
	a.kind, _ = kinds.Parse(t.APIVersion, t.Kind)
	switch {
	case o.Namespace == "" && t.mentions(varNamespace):
		a.void = errNoNamespace
	case t.Namespace != "" && !legalNamespace(a.namespace):
		a.void = fmt.Errorf("no namespace can be called %.80q", a.namespace)
	case t.Selector != "":
		a.selector, a.void = v.selector(t.Selector)
	case !legalName(a.kind, a.name):
		a.void = fmt.Errorf("no %s can be called %.80q", a.kind.Name, a.name)
	}
	return a
}

// key names the aim in a progress note.
func (a aim) key() string {
	return digest(a.kind.APIVersion, a.kind.Name, a.namespace, a.name, a.selectorText())
}

func (a aim) selectorText() string {
	if a.selector == nil {
		return a.target.Selector
	}
	return a.selector.String()
}

func (a aim) picks(f found) bool {
	if a.void != nil || a.namespace != f.namespace {
		return false
	}
	if a.selector != nil {
		return a.selector.Matches(f.labels)
	}
	return a.name == f.name
}

func (a aim) result(name string, result schema.Result, reason string) schema.Target {
	return schema.Target{
		APIVersion: a.kind.APIVersion, Kind: a.kind.Name, Namespace: a.namespace, Name: name,
		Selector: a.selectorText(), Rule: a.rule, Result: result, Reason: reason,
	}
}

// found is all that is kept of a target's metadata. Annotations are not: one
// may hold a Secret's values.
type found struct {
	namespace, name      string
	uid, resourceVersion string
	labels               labels.Set
	created              time.Time
	terminating          bool
	finalizers           bool
	protected            bool
}

// protects takes any value but a plain no for a yes, since a slip of the pen
// must not cost a credential.
func protects(marks map[string]string) bool {
	value, marked := marks[protectMark]
	yes, err := strconv.ParseBool(value)
	return marked && (yes || err != nil)
}

// guard holds what can spare the targets of one aim.
type guard struct {
	began time.Time
	// seen lists the UIDs that were there at the first look, if looked is set.
	seen   []string
	looked bool
	claims []claim
}

// claim is what the same target means for another object, which is still there.
type claim struct {
	aim
	by schema.Object
}

// spares says why a target must stay, or returns "".
//
// A creation time is cut to the second and comes from another clock, so it
// cannot tell every newcomer; the first look tells the rest.
func (g guard) spares(f found) string {
	switch {
	case f.protected:
		return "it is protected by " + protectMark
	case f.created.After(g.began):
		return "it was created after the deregistration"
	case g.looked && !slices.Contains(g.seen, f.uid):
		return "it was created or replaced after the cleanup began"
	}
	for _, c := range g.claims {
		if c.picks(f) {
			return "it also belongs to " + c.by.Path()
		}
	}
	return ""
}
