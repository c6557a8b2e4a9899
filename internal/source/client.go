// Package source is the producer's side of the Kubernetes API. Values end
// here: it hands on fingerprints, and errors in its own words.
package source

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/schema"
)

const (
	requestTimeout = 15 * time.Second
	dialTimeout    = 5 * time.Second
)

// Client reads one cluster. It is safe for concurrent use.
type Client struct {
	digester *Digester
	core     *rest.RESTClient
	params   runtime.ParameterCodec
	dynamic  *dynamic.DynamicClient
	dialer   *connrotation.Dialer
	opening  stagger

	identity *memo[string]
	// date is the latest Date header.
	date atomic.Pointer[string]

	mu        sync.Mutex
	discovery map[string]*memo[[]metav1.APIResource]
	redialled time.Time
}

// Resource is a kind as the server serves it.
type Resource struct {
	APIVersion, Kind string
	Namespaced       bool
	plural           string
}

// core reports whether the kind is read as protobuf, and has data keys.
func (r Resource) core() bool {
	kind := kinds.Kind{APIVersion: r.APIVersion, Name: r.Kind}
	return kind == kinds.Secret || kind == kinds.ConfigMap
}

// New makes a client. It sends nothing.
func New(kube *rest.Config, d *Digester) (*Client, error) {
	c := &Client{digester: d, identity: newMemo[string](), discovery: map[string]*memo[[]metav1.APIResource]{}}
	c.opening = make(stagger, openingAtOnce)
	config := rest.CopyConfig(kube)
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	c.dialer = connrotation.NewDialer(dial)
	config.Dial = c.dialer.DialContext
	// The producer bounds its own requests, and a watch outlasts any timeout.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{plainByName{next}, &c.date} })
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c.params = runtime.NewParameterCodec(scheme)
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	c.core, err = rest.RESTClientForConfigAndClient(config, transport)
	return c, err
}

// Close ends the client's connections.
func (c *Client) Close() { c.dialer.CloseAll() }

// redial drops every connection after one went silent at the given time: a new
// request would only share its fate.
func (c *Client) redial(opened time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if opened.After(c.redialled) {
		c.redialled = time.Now()
		c.dialer.CloseAll()
	}
}

// quiet turns off client-go's logging, which at high levels prints whole responses.
func quiet(ctx context.Context) context.Context { return logr.NewContext(ctx, logr.Discard()) }

// Identity returns the UID of the kube-system namespace, or "" if the server
// will not tell. The answer may be a second old, but is to a request sent no
// earlier than since. A 401 is an error: the next token may be told.
func (c *Client) Identity(ctx context.Context, since time.Time) (string, error) {
	return c.identity.get(ctx, since, func(ctx context.Context) (string, error) {
		var namespace corev1.Namespace
		asked := time.Now()
		err := c.core.Get().Resource("namespaces").Name(metav1.NamespaceSystem).MaxRetries(0).Do(ctx).Into(&namespace)
		if err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return string(namespace.UID), nil
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			c.redial(asked)
		}
		return "", Explain(err)
	})
}

// Resolve finds the resource behind a kind as it was typed.
func (c *Client) Resolve(ctx context.Context, kind kinds.Kind) (Resource, error) {
	if r := (Resource{kind.APIVersion, kind.Name, true, strings.ToLower(kind.Name) + "s"}); r.core() {
		return r, nil
	}
	served, err := c.discover(ctx, kind.APIVersion)
	if err != nil {
		return Resource{}, Explain(err)
	}
	var found Resource
	for _, api := range served {
		if strings.Contains(api.Name, "/") || !kind.Matches(schema.Object{APIVersion: kind.APIVersion, Kind: api.Kind}) {
			continue
		}
		if found.Kind == "" || strings.EqualFold(api.Kind, kind.Name) {
			found = Resource{kind.APIVersion, api.Kind, api.Namespaced, api.Name}
		}
	}
	if found.Kind == "" {
		return found, explainCode(http.StatusNotFound)
	}
	return found, nil
}

func (c *Client) discover(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	c.mu.Lock()
	m := c.discovery[apiVersion]
	if m == nil {
		m = newMemo[[]metav1.APIResource]()
		c.discovery[apiVersion] = m
	}
	c.mu.Unlock()
	return m.get(ctx, time.Time{}, func(ctx context.Context) ([]metav1.APIResource, error) {
		root := "/api"
		if strings.Contains(apiVersion, "/") {
			root = "/apis"
		}
		body, err := c.core.Get().AbsPath(root, apiVersion).SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).DoRaw(ctx)
		var list metav1.APIResourceList
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		return list.APIResources, err
	})
}

func (r Resource) gvr() runtimeschema.GroupVersionResource {
	return runtimeschema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion().WithResource(r.plural)
}

// serverTime is the server's clock at its latest answer, which compares with
// creation times whatever ours says.
func (c *Client) serverTime() time.Time {
	if date := c.date.Load(); date != nil {
		if at, err := http.ParseTime(*date); err == nil {
			return at
		}
	}
	return time.Now().Truncate(time.Second)
}

type dateReader struct {
	next http.RoundTripper
	date *atomic.Pointer[string]
}

func (d dateReader) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if err == nil {
		d.date.Store(new(resp.Header.Get("Date")))
	}
	return resp, err
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (d dateReader) WrappedRoundTripper() http.RoundTripper { return d.next }
