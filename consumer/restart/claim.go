package restart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// claim is one reason why a workload follows an object.
type claim struct {
	use workload.Use
	// rule is empty for an annotation.
	rule string
}

// binding ties one source of a rule to one of its targets.
type binding struct {
	claim
	source schema.Object
	target workload.Key
}

// selection says which workloads follow which objects.
type selection struct {
	cluster    string
	namespaces []string
	bySubject  map[string][]binding
	byTarget   map[workload.Key][]binding
}

// newSelection takes a valid configuration.
func newSelection(cluster string, config Config) *selection {
	s := &selection{
		cluster: cluster, namespaces: config.Namespaces,
		bySubject: map[string][]binding{}, byTarget: map[workload.Key][]binding{},
	}
	fill := strings.NewReplacer(clusterVariable, cluster).Replace
	for _, rule := range config.Rules {
		when := rule.When
		kind, _ := kinds.Parse(when.APIVersion, when.Kind)
		b := binding{claim: claim{rule: rule.Name, use: workload.Use{Whole: len(when.Keys) == 0, Keys: when.Keys}}}
		for _, groupKind := range kind.GroupKinds() {
			name, _, _ := strings.Cut(groupKind, ".")
			b.source = schema.Object{
				Cluster: cmp.Or(fill(when.Cluster), cluster), APIVersion: kind.APIVersion, Kind: name,
				Namespace: fill(when.Namespace), Name: fill(when.Name),
			}
			for _, target := range rule.Restart {
				b.target = workload.Key{Namespace: fill(cmp.Or(target.Namespace, when.Namespace)), Name: fill(target.Name)}
				b.target.Kind, _ = workload.ParseKind(target.APIVersion, target.Kind)
				s.bySubject[b.source.EventSubject()] = append(s.bySubject[b.source.EventSubject()], b)
				s.byTarget[b.target] = append(s.byTarget[b.target], b)
			}
		}
	}
	return s
}

// subjects picks every event that could roll a workload.
func (s *selection) subjects() []string {
	namespaces := s.namespaces
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	var subjects []string
	for _, namespace := range namespaces {
		for _, kind := range []kinds.Kind{kinds.Secret, kinds.ConfigMap} {
			subjects = append(subjects, schema.Filter{Cluster: s.cluster, Kind: kind.Name, Namespace: namespace}.EventSubject())
		}
	}
	for subject := range s.bySubject {
		subjects = append(subjects, subject)
	}
	return bus.Distinct(subjects)
}

// annotatable returns the object as annotations would name it, if they can.
func (s *selection) annotatable(o schema.Object) (workload.Source, bool) {
	kind := o.GroupKind()
	return workload.Source{ConfigMap: kind == "configmap", Name: o.Name},
		o.Cluster == s.cluster && (kind == "secret" || kind == "configmap")
}

// candidates lists the workloads that may follow an object. A rule's targets
// are among them even if they do not exist.
func (s *selection) candidates(cache *workload.Cache, o schema.Object) []workload.Key {
	var keys []workload.Key
	if source, ok := s.annotatable(o); ok {
		keys = cache.MayFollow(o.Namespace, source)
	}
	for _, b := range s.bySubject[o.EventSubject()] {
		if !slices.Contains(keys, b.target) {
			keys = append(keys, b.target)
		}
	}
	return keys
}

// claims returns the reasons why a workload follows an object, rules first.
func (s *selection) claims(w *workload.Workload, d schema.Data) []claim {
	var claims []claim
	for _, b := range s.byTarget[w.Key] {
		if b.source.EventSubject() == d.EventSubject() {
			claims = append(claims, b.claim)
		}
	}
	if source, ok := s.annotatable(d.Object); ok && d.Namespace == w.Namespace {
		if use, follows := w.Follows(source, d.Marks); follows {
			claims = append(claims, claim{use: use})
		}
	}
	return claims
}

// sources lists the subjects of the objects that a workload may follow by name.
func (s *selection) sources(w *workload.Workload) []string {
	var subjects []string
	for _, source := range w.Sources() {
		kind := kinds.Secret
		if source.ConfigMap {
			kind = kinds.ConfigMap
		}
		subjects = append(subjects, schema.Object{Cluster: s.cluster, Kind: kind.Name, Namespace: w.Namespace, Name: source.Name}.EventSubject())
	}
	for _, b := range s.byTarget[w.Key] {
		subjects = append(subjects, b.source.EventSubject())
	}
	return slices.Compact(slices.Sorted(slices.Values(subjects)))
}

// stampName is what a workload's annotations call an object.
func (s *selection) stampName(o schema.Object) string {
	if o.Cluster == s.cluster {
		return o.Path()
	}
	return o.Cluster + ":" + o.Path()
}
