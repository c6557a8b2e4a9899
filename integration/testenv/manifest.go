package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// Apply applies each YAML or JSON document on the server side. Namespaced
// objects that name no namespace go to the given one. A CRD is being served by
// the time the next document is applied.
func (c *Cluster) Apply(ctx context.Context, namespace, manifest string) error {
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifest), 4096)
	for {
		var doc json.RawMessage
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(doc) == 0 || string(doc) == "null" {
			continue
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(doc); err != nil {
			return err
		}
		if err := c.apply(ctx, namespace, object); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}

func (c *Cluster) apply(ctx context.Context, namespace string, object *unstructured.Unstructured) error {
	if own := object.GetNamespace(); own != "" {
		namespace = own
	}
	client, err := c.Resource(object.GroupVersionKind(), namespace)
	if err != nil {
		return err
	}
	applied, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "testenv", Force: true})
	if err != nil || applied.GetKind() != "CustomResourceDefinition" {
		return err
	}
	return c.awaitServed(ctx, applied)
}

// Resource returns a client for a kind that the cluster serves. The namespace
// is ignored if the kind is cluster-scoped.
func (c *Cluster) Resource(kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	list, err := c.Client.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return nil, fmt.Errorf("discover %s: %w", kind, err)
	}
	for _, resource := range list.APIResources {
		if resource.Kind != kind.Kind || strings.Contains(resource.Name, "/") {
			continue
		}
		client := c.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name))
		if resource.Namespaced {
			return client.Namespace(namespace), nil
		}
		return client, nil
	}
	return nil, fmt.Errorf("%s is not served", kind)
}
