package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Source is a Secret or a ConfigMap in a workload's own namespace.
type Source struct {
	ConfigMap bool
	Name      string
}

// Use says how a workload depends on a source.
type Use struct {
	// Whole says that every key matters. Otherwise only Keys do.
	Whole bool
	Keys  []string
	// Required says that a new pod cannot start without the source, and
	// RequiredKeys without which of its keys.
	Required     bool
	RequiredKeys []string
}

type reference struct {
	Source
	Use
}

// references holds one entry for each source. A pod has few, so a slice is
// smaller than a map and as fast.
type references []reference

func (refs references) index(s Source) int {
	return slices.IndexFunc(refs, func(r reference) bool { return r.Source == s })
}

func referencesOf(pod *corev1.PodSpec) references {
	var refs references
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			refs.addContainer(&containers[i])
		}
	}
	for i := range pod.Volumes {
		refs.addVolume(&pod.Volumes[i])
	}
	return slices.Clip(refs)
}

func (refs *references) addContainer(c *corev1.Container) {
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if r := env.ValueFrom.SecretKeyRef; r != nil {
			refs.add(Source{Name: r.Name}, r.Optional, corev1.KeyToPath{Key: r.Key})
		}
		if r := env.ValueFrom.ConfigMapKeyRef; r != nil {
			refs.add(Source{ConfigMap: true, Name: r.Name}, r.Optional, corev1.KeyToPath{Key: r.Key})
		}
	}
	for _, from := range c.EnvFrom {
		if r := from.SecretRef; r != nil {
			refs.add(Source{Name: r.Name}, r.Optional)
		}
		if r := from.ConfigMapRef; r != nil {
			refs.add(Source{ConfigMap: true, Name: r.Name}, r.Optional)
		}
	}
}

func (refs *references) addVolume(v *corev1.Volume) {
	if r := v.Secret; r != nil {
		refs.add(Source{Name: r.SecretName}, r.Optional, r.Items...)
	}
	if r := v.ConfigMap; r != nil {
		refs.add(Source{ConfigMap: true, Name: r.Name}, r.Optional, r.Items...)
	}
	if v.Projected == nil {
		return
	}
	for _, projection := range v.Projected.Sources {
		if r := projection.Secret; r != nil {
			refs.add(Source{Name: r.Name}, r.Optional, r.Items...)
		}
		if r := projection.ConfigMap; r != nil {
			refs.add(Source{ConfigMap: true, Name: r.Name}, r.Optional, r.Items...)
		}
	}
}

// add notes a reference to the given keys or, with none, to the whole source.
func (refs *references) add(s Source, optional *bool, items ...corev1.KeyToPath) {
	if s.Name == "" {
		return
	}
	i := refs.index(s)
	if i < 0 {
		i, *refs = len(*refs), append(*refs, reference{Source: s})
	}
	use, required := &(*refs)[i].Use, optional == nil || !*optional
	use.Whole, use.Required = use.Whole || len(items) == 0, use.Required || required
	for _, item := range items {
		use.Keys = appendNew(use.Keys, item.Key)
		if required {
			use.RequiredKeys = appendNew(use.RequiredKeys, item.Key)
		}
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
