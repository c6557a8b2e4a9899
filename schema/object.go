package schema

import (
	"net/url"
	"strings"
)

// Object names a Kubernetes object in one cluster.
type Object struct {
	Cluster    string `json:"cluster"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// GroupKind is the lower-case kind, followed by ".group" outside the core
// group: "secret", "deployment.apps".
func (o Object) GroupKind() string {
	kind := "secret" // The usual one costs no allocation.
	if o.Kind != "Secret" {
		kind = strings.ToLower(o.Kind)
	}
	if group, _, ok := strings.Cut(o.APIVersion, "/"); ok && group != "" {
		return kind + "." + group
	}
	return kind
}

// Path is "kind/namespace/name", or "kind/name" for a cluster-scoped object.
// It is an event's CloudEvents subject.
func (o Object) Path() string {
	if o.Namespace == "" {
		return o.GroupKind() + "/" + o.Name
	}
	return o.GroupKind() + "/" + o.Namespace + "/" + o.Name
}

func source(cluster string) string {
	return "/clusters/" + url.PathEscape(cluster)
}
