package workload

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// requestTimeout outlasts an admission webhook's default of 10 s.
const requestTimeout = 15 * time.Second

// Client reads and patches workloads.
type Client struct {
	apps, argo, core rest.Interface
	fieldManager     string
	reloader         bool
}

// NewClient sends nothing. With reloader set, Reloader's annotations are read too.
func NewClient(config *rest.Config, fieldManager string, reloader bool) (*Client, error) {
	config = rest.CopyConfig(config)
	// The caller bounds its requests, and the server has its own fairness.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if config.UserAgent == "" {
		config.UserAgent = "secretbus"
	}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	// client-go's typed clients would link and register every API group there is.
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.APIPath, config.GroupVersion = "/apis", &appsv1.SchemeGroupVersion
	apps, err := rest.RESTClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	core, err := rest.RESTClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	untyped, version := dynamic.ConfigFor(config), schema.FromAPIVersionAndKind(argoAPIVersion, "").GroupVersion()
	untyped.APIPath, untyped.GroupVersion = "/apis", &version
	argo, err := rest.RESTClientForConfigAndClient(untyped, transport)
	if err != nil {
		return nil, err
	}
	return &Client{apps: apps, argo: argo, core: core, fieldManager: fieldManager, reloader: reloader}, nil
}

func (c *Client) rest(kind Kind) rest.Interface {
	if kind == Rollout {
		return c.argo
	}
	return c.apps
}

func (c *Client) get(ctx context.Context, key Key) (*Workload, error) {
	return c.do(ctx, key, c.rest(key.Kind).Get())
}

func (c *Client) patch(ctx context.Context, w *Workload, r Record) (*Workload, error) {
	body, err := w.patch(r)
	if err != nil {
		return nil, err
	}
	return c.do(ctx, w.Key, c.rest(w.Kind).Patch(types.JSONPatchType).Param("fieldManager", c.fieldManager).Body(body))
}

func (c *Client) do(ctx context.Context, key Key, request *rest.Request) (*Workload, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object := key.Kind.newObject()
	if err := request.Namespace(key.Namespace).Resource(key.Kind.resource()).Name(key.Name).Do(ctx).Into(object); err != nil {
		return nil, err
	}
	return Summarize(object, c.reloader)
}

// CreateEvent stores a Kubernetes Event, unless one of that name exists.
func (c *Client) CreateEvent(ctx context.Context, event *corev1.Event) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.core.Post().Namespace(event.Namespace).Resource("events").Body(event).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Away reports whether an error comes of an API server that cannot serve us
// now, rather than of its verdict on the request.
func Away(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err != nil
	}
	switch status.ErrStatus.Code {
	case http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusInternalServerError:
		// A webhook that is down refuses some objects. Any other fault is the server's own.
		return !strings.Contains(status.ErrStatus.Message, "webhook")
	}
	return false
}
