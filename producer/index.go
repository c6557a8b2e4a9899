package producer

import (
	"iter"
	"slices"
)

type place struct{ groupKind, namespace, name string }

// index finds the few scopes that cover an object among thousands.
type index[T comparable] map[place][]indexed[T]

type indexed[T comparable] struct {
	value    T
	excluded []string
}

func (x index[T]) add(s scope, value T) {
	for _, groupKind := range s.kind().GroupKinds() {
		at := place{groupKind, s.Namespace, s.Name}
		x[at] = append(x[at], indexed[T]{value, s.ExcludeNamespaces})
	}
}

func (x index[T]) remove(s scope, value T) {
	for _, groupKind := range s.kind().GroupKinds() {
		at := place{groupKind, s.Namespace, s.Name}
		if x[at] = slices.DeleteFunc(x[at], func(i indexed[T]) bool { return i.value == value }); len(x[at]) == 0 {
			delete(x, at)
		}
	}
}

func (x index[T]) covering(e *entry) iter.Seq[T] {
	return func(yield func(T) bool) {
		namespaces := []string{"", e.namespace}
		if e.namespace == "" {
			namespaces = namespaces[:1]
		}
		for _, namespace := range namespaces {
			for _, name := range [...]string{"", e.name} {
				for _, i := range x[place{e.kind.groupKind, namespace, name}] {
					if !slices.Contains(i.excluded, e.namespace) && !yield(i.value) {
						return
					}
				}
			}
		}
	}
}
