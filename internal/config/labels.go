package config

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/internal/kinds"
)

const ownCluster = "${cluster}"

// CheckSecretLabels refuses a cleanup rule that could never fire if this file's
// producer is the one of the cluster: it asks for a label that events leave out.
func (f File) CheckSecretLabels(cluster string) error {
	for i, r := range f.Cleanup.Rules {
		kind, _ := kinds.Parse(r.When.APIVersion, r.When.Kind)
		if kind != kinds.Secret || !slices.Contains([]string{"", ownCluster, cluster}, r.When.Cluster) {
			continue
		}
		requirements, _ := labels.ParseToRequirements(strings.ReplaceAll(r.When.Selector, ownCluster, "c"))
		for _, needed := range requirements {
			// A key that is not there as written holds a variable, which is not known yet.
			if key := needed.Key(); strings.Contains(r.When.Selector, key) && !slices.Contains(f.Producer.SecretLabels, key) {
				return field.Errorf(field.Index("cleanup.rules", i)+".when.selector",
					"events leave out the label %q, so the rule would never fire; add it to producer.secretLabels", key)
			}
		}
	}
	return nil
}

// checkOwnProducer passes a file with no producer section, which may be a consumer's alone.
func (f File) checkOwnProducer() error {
	if p := f.Producer; len(p.Watch)+len(p.OnDemand)+len(p.SecretLabels) == 0 {
		return nil
	}
	return f.CheckSecretLabels(f.Cluster)
}
