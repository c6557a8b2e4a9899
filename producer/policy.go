package producer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/demand"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

const helmRelease = "helm.sh/release.v1"

// scope is what one watch picks, in a standard spelling.
type scope struct {
	roster.Watch
	selector labels.Selector
}

func newScope(w roster.Watch) scope {
	selector, err := labels.Parse(w.Selector)
	if err != nil {
		// Only a peer's can be unreadable, and then it may pick anything.
		selector = labels.Everything()
	}
	return scope{w, selector}
}

func (s scope) kind() kinds.Kind { return kinds.Kind{APIVersion: s.APIVersion, Name: s.Kind} }

// picks reports whether the watch takes an object that it covers.
func (s scope) picks(objectLabels map[string]string, secretType string) bool {
	return s.selector.Matches(labels.Set(objectLabels)) && !slices.Contains(s.ExcludeTypes, secretType)
}

// policy is a valid Config, with one scope per namespace. It never changes.
type policy struct {
	always, allowed, withStatus []scope
	unauthorizedAfter           time.Duration
}

func newPolicy(c Config, withConfigMaps bool) policy {
	if len(c.Watch) == 0 && len(c.OnDemand) == 0 {
		c.Watch = []Watch{{Kind: kinds.Secret.Name, ExcludeTypes: []string{helmRelease}}}
		if withConfigMaps {
			c.Watch = append(c.Watch, Watch{Kind: kinds.ConfigMap.Name})
		}
	}
	p := policy{unauthorizedAfter: c.UnauthorizedAfter}
	var spellings []kinds.Kind
	expand := func(watches []Watch) (scopes []scope) {
		for _, w := range watches {
			kind, _ := kinds.Parse(w.APIVersion, w.Kind) // Validate has read it.
			spellings = append(spellings, kind)
			kind = spellings[slices.IndexFunc(spellings, func(k kinds.Kind) bool { return sameKind(k, kind) })]
			if scopes = append(scopes, w.scopes(kind)...); w.Status {
				p.withStatus = append(p.withStatus, w.scopes(kind)...)
			}
		}
		return scopes
	}
	p.always = expand(c.Watch)
	p.allowed = expand(c.OnDemand)
	return p
}

func (w Watch) scopes(kind kinds.Kind) (scopes []scope) {
	namespaces := w.namespaces()
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		s := newScope(roster.Watch{
			APIVersion: kind.APIVersion, Kind: kind.Name, Namespace: namespace, Name: w.Name, Selector: w.Selector,
			ExcludeNamespaces: slices.Sorted(slices.Values(w.ExcludeNamespaces)), ExcludeTypes: slices.Sorted(slices.Values(w.ExcludeTypes)),
		})
		s.Selector = s.selector.String()
		scopes = append(scopes, s)
	}
	return scopes
}

// wantsStatus depends on the object alone, so that overlapping watches agree on its content.
func (p policy) wantsStatus(o schema.Object, objectLabels map[string]string) bool {
	return slices.ContainsFunc(p.withStatus, func(s scope) bool { return s.Covers(o) && s.picks(objectLabels, "") })
}

// grant returns the watch for a request, or why there may be none. A reason
// names no object, so that a heartbeat states it once for many.
func (p policy) grant(r demand.Request) (scope, error) {
	reason := errors.New("producer.onDemand does not allow this kind; add it there")
	for _, allowed := range p.allowed {
		kind, err := kinds.Parse(cmp.Or(r.APIVersion, allowed.APIVersion), r.Kind)
		switch {
		case err != nil || !sameKind(kind, allowed.kind()):
		case kind.APIVersion != allowed.APIVersion:
			return scope{}, fmt.Errorf("the kind is watched at %s; ask for that version", allowed.APIVersion)
		case !allowed.CoversNamespace(r.Namespace):
			reason = errors.New("producer.onDemand does not allow this namespace; add it there")
		case allowed.Name != "" && allowed.Name != r.Name:
			reason = errors.New("producer.onDemand does not allow this name; add it there")
		default:
			if _, err := (Watch{APIVersion: kind.APIVersion, Kind: kind.Name, Namespace: r.Namespace, Name: r.Name}).validate(); err != nil {
				return scope{}, fmt.Errorf("%.200s", err.Error())
			}
			if allowed.Name, allowed.Namespace = r.Name, r.Namespace; r.Namespace != "" {
				allowed.ExcludeNamespaces = nil
			}
			return allowed, nil
		}
	}
	return scope{}, reason
}
