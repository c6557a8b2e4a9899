package cleanup

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

// rule is a valid [Rule], with its defaults and the consumer's cluster filled in.
type rule struct {
	name string
	// own is the consumer's cluster, and cluster that of the picked objects.
	own, cluster          string
	kind                  kinds.Kind
	namespace, objectName string
	selector              labels.Selector
	states                []schema.State
	after                 time.Duration
	holdInferred          bool
	targets               []Target
}

func compile(c Config, own string) ([]rule, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	v := values{cluster: own}
	rules := make([]rule, len(c.Rules))
	for i, r := range c.Rules {
		place := field.Index("rules", i)
		kind, _ := kinds.Parse(r.When.APIVersion, r.When.Kind)
		selector, err := v.selector(r.When.Selector)
		if err != nil {
			return nil, field.Errorf(place+".when.selector", "%v; give the cluster another name", err)
		}
		states := slices.Clone(r.States)
		// An object without finalizers is never seen terminating.
		if len(states) == 0 || slices.Contains(states, schema.StateTerminating) {
			states = append(states, schema.StateGone)
		}
		rules[i] = rule{
			name: cmp.Or(r.Name, place),
			own:  own, cluster: cmp.Or(v.expand(r.When.Cluster), own),
			kind: kind, namespace: v.expand(r.When.Namespace), objectName: v.expand(r.When.Name),
			selector: selector, states: states,
			after:        *cmp.Or(r.After, new(defaultAfter)),
			holdInferred: r.Inferred == InferredHold,
			targets:      slices.Clone(r.Delete),
		}
	}
	return rules, nil
}

func (r rule) subjects() []string {
	var subjects []string
	for _, kind := range r.kind.GroupKinds() {
		subjects = append(subjects, schema.Filter{Cluster: r.cluster, Kind: kind, Namespace: r.namespace, Name: r.objectName}.EventSubject())
	}
	return subjects
}

func (r rule) picks(d schema.Data) bool {
	return d.Cluster == r.cluster && r.kind.Matches(d.Object) &&
		(r.namespace == "" || r.namespace == d.Namespace) &&
		(r.objectName == "" || r.objectName == d.Name) &&
		r.selector.Matches(labels.Set(d.Labels))
}

func (r rule) firesOn(d schema.Data) bool {
	return slices.Contains(r.states, d.State) && r.picks(d)
}

// mayShare reports whether another object that the rule picks could lead to
// the same targets as o does.
func (r rule) mayShare(t Target, o schema.Object) bool {
	oneNamespace := r.namespace != "" || o.Namespace == ""
	return !oneNamespace || (r.objectName == "" && !t.dependsOn(varName))
}

// keepsTargets reports whether the object still has a claim on its targets.
// One that is unwatched may well exist, and one that went while paused may
// have moved.
func (r rule) keepsTargets(d schema.Data) bool {
	departed := slices.Contains(r.states, d.State) || d.State == schema.StateGone || d.State == schema.StateAbsent
	return r.picks(d) && (!departed || d.Paused)
}
