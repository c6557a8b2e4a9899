package testenv

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/secretbus/secretbus/internal/testwait"
)

// CRD describes a custom kind that accepts any content. Its resource is the
// kind in lower case with an "s".
type CRD struct {
	Group, Version, Kind string
	ClusterScoped        bool
	// Status makes status a subresource.
	Status bool
}

const crdManifest = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %q}
spec:
  group: %q
  scope: %s
  names: {kind: %q, plural: %q}
  versions:
    - name: %q
      served: true
      storage: true
      subresources: {%s}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// APIVersion is group/version.
func (d CRD) APIVersion() string { return d.Group + "/" + d.Version }

// Resource names the kind for a dynamic client.
func (d CRD) Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: d.Group, Version: d.Version, Resource: strings.ToLower(d.Kind) + "s"}
}

// Object returns an empty object of the kind, not yet created.
func (d CRD) Object(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(d.APIVersion())
	object.SetKind(d.Kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func (d CRD) name() string { return d.Resource().GroupResource().String() }

// InstallCRD returns once the kind is served. Installing it again does no harm.
func (c *Cluster) InstallCRD(ctx context.Context, d CRD) error {
	scope, subresources := apiextensionsv1.NamespaceScoped, ""
	if d.ClusterScoped {
		scope = apiextensionsv1.ClusterScoped
	}
	if d.Status {
		subresources = "status: {}"
	}
	return c.Apply(ctx, "", fmt.Sprintf(crdManifest, d.name(), d.Group, scope, d.Kind, d.Resource().Resource, d.Version, subresources))
}

// DeleteCRD returns once the kind and all its objects are gone.
func (c *Cluster) DeleteCRD(ctx context.Context, d CRD) error {
	crds := c.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	if err := crds.Delete(ctx, d.name(), metav1.DeleteOptions{}); err != nil {
		return err
	}
	return testwait.Until(ctx, "CRD "+d.name()+" to go", func() error {
		_, err := crds.Get(ctx, d.name(), metav1.GetOptions{})
		return Gone(err)
	})
}

func (c *Cluster) awaitServed(ctx context.Context, object *unstructured.Unstructured) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
		return err
	}
	served := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	if served < 0 {
		return nil
	}
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[served].Name, Kind: crd.Spec.Names.Kind}
	return testwait.Until(ctx, kind.String()+" to be served", func() error {
		client, err := c.Resource(kind, "")
		if err == nil {
			_, err = client.List(ctx, metav1.ListOptions{Limit: 1})
		}
		return err
	})
}
