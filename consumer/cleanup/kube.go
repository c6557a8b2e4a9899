package cleanup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/schema"
)

const (
	requestTimeout = 15 * time.Second
	pageSize       = 500
	metadataOnly   = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
)

// kube is the cluster that is cleaned up. It asks for metadata alone, and
// caches nothing.
type kube struct {
	objects metadata.Interface
	// discovery is a plain client, since client-go's would link every API group there is.
	discovery *rest.RESTClient
}

func newKube(config *rest.Config) (*kube, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.Timeout = 100, 200, requestTimeout
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return blindDeletes{next} })
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	k := &kube{}
	if k.objects, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	k.discovery, err = rest.UnversionedRESTClientForConfigAndClient(metadata.ConfigFor(config), client)
	return k, err
}

// blindDeletes asks for metadata in answer to a delete. The metadata client
// does not, and the server sends back an object that finalizers hold, values and all.
type blindDeletes struct{ next http.RoundTripper }

func (b blindDeletes) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodDelete {
		r = r.Clone(r.Context())
		r.Header.Set("Accept", metadataOnly)
	}
	return b.next.RoundTrip(r)
}

func (b blindDeletes) WrappedRoundTripper() http.RoundTripper { return b.next }

// uid identifies the cluster. It is empty if kube-system may not be read.
func (k *kube) uid(ctx context.Context) (string, error) {
	namespaces := k.objects.Resource(kubeschema.GroupVersionResource{Version: "v1", Resource: "namespaces"})
	ns, err := namespaces.Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err), objectMissing(err, metav1.NamespaceSystem):
		return "", nil
	case err != nil:
		return "", err
	}
	return string(ns.UID), nil
}

// resources lists what the cluster serves at an API version.
func (k *kube) resources(ctx context.Context, apiVersion string) (list metav1.APIResourceList, _ error) {
	root := "/api"
	if strings.Contains(apiVersion, "/") {
		root = "/apis"
	}
	result := k.discovery.Get().AbsPath(root, apiVersion).SetHeader("Accept", "application/json").Do(ctx)
	body, err := result.Raw()
	if err != nil {
		// This one has the server's own words.
		return list, result.Error()
	}
	err = json.Unmarshal(body, &list)
	return list, err
}

// refusalError is a fault that waiting for the cluster will not mend.
type refusalError string

func (e refusalError) Error() string { return string(e) }

// site is where the targets of one aim lie.
type site struct {
	aim    aim
	client metadata.ResourceInterface
}

func (k *kube) site(ctx context.Context, a aim) (site, error) {
	notServed := refusalError(fmt.Sprintf("the cluster does not serve %s at %s; install it, or correct the rule", a.kind.Name, a.kind.APIVersion))
	list, err := k.resources(ctx, a.kind.APIVersion)
	if apierrors.IsNotFound(err) {
		return site{}, notServed
	} else if err != nil {
		return site{}, err
	}
	var matches []metav1.APIResource
	for _, r := range list.APIResources {
		if strings.Contains(r.Name, "/") {
			continue
		}
		if strings.EqualFold(r.Kind, a.kind.Name) {
			matches = slices.Insert(matches, 0, r)
		} else if a.kind.Matches(schema.Object{APIVersion: a.kind.APIVersion, Kind: r.Kind}) {
			matches = append(matches, r)
		}
	}
	if len(matches) == 0 {
		return site{}, notServed
	}
	r := matches[0]
	switch {
	case r.Namespaced && a.namespace == "":
		return site{}, refusalError(fmt.Sprintf("a %s lies in a namespace; add one to the rule's target", r.Kind))
	case !r.Namespaced && a.namespace != "":
		return site{}, refusalError(fmt.Sprintf("a %s has no namespace; remove it from the rule's target", r.Kind))
	}
	version, err := kubeschema.ParseGroupVersion(a.kind.APIVersion)
	if err != nil {
		return site{}, refusalError(err.Error())
	}
	return site{a, k.objects.Resource(version.WithResource(r.Name)).Namespace(a.namespace)}, nil
}

// look returns what the aim picks now. It needs get for a name, and list for a selector.
func (s site) look(ctx context.Context) ([]found, error) {
	if s.aim.selector == nil {
		object, err := s.client.Get(ctx, s.aim.name, metav1.GetOptions{})
		if objectMissing(err, s.aim.name) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return []found{foundIn(object)}, nil
	}
	var all []found
	for opts := (metav1.ListOptions{LabelSelector: s.aim.selector.String(), Limit: pageSize}); ; {
		page, err := s.client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			// An aggregated API server may ignore the selector.
			if f := foundIn(&page.Items[i]); s.aim.picks(f) {
				all = append(all, f)
			}
		}
		if opts.Continue = page.Continue; opts.Continue == "" {
			return all, nil
		}
	}
}

// remove deletes exactly what was judged: any change since is a conflict. It
// names no propagation policy, since that would edit the target's finalizers.
func (s site) remove(ctx context.Context, f found) error {
	return s.client.Delete(ctx, f.name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(types.UID(f.uid)), ResourceVersion: &f.resourceVersion},
	})
}

func foundIn(o *metav1.PartialObjectMetadata) found {
	return found{
		namespace: o.Namespace, name: o.Name, uid: string(o.UID), resourceVersion: o.ResourceVersion,
		labels: o.Labels, created: o.CreationTimestamp.Time, terminating: o.DeletionTimestamp != nil,
		finalizers: len(o.Finalizers) > 0, protected: protects(o.Labels) || protects(o.Annotations),
	}
}

// objectMissing tells the server's word on one object from the 404 of a path
// that is not served.
func objectMissing(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// away reports whether err says that a server is out of reach or out of order,
// rather than that it refuses. A 401 is no verdict on the target.
func away(err error) bool {
	if _, refused := errors.AsType[refusalError](err); refused {
		return false
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return true
	}
	switch status.ErrStatus.Code {
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	return status.ErrStatus.Code >= http.StatusInternalServerError
}

func answered(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok
}
