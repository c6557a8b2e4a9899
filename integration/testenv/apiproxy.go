package testenv

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

// APIProxy stands in front of an API server, records each request, and answers
// those that it is told to. Clients speak plain HTTP to it, with no
// credentials; it adds those that it was made with.
type APIProxy struct {
	Config     *rest.Config
	Kubeconfig string // a file's path

	server   *http.Server
	upstream http.Handler

	mu        sync.Mutex
	intercept Interceptor
	requests  []Request
	watches   map[*http.Request]context.CancelFunc
}

// Request is a request that an APIProxy has received.
type Request struct {
	Method, Path string
	Query        url.Values
}

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" }

// Interceptor returns the status to answer a request with, or 0 to pass it on.
// It may block, and so hold the request, until ctx ends.
type Interceptor func(ctx context.Context, r Request) int

// StartProxy starts a proxy that acts as the user of config. The caller closes it.
func (c *Cluster) StartProxy(config *rest.Config) (*APIProxy, error) {
	upstream, err := reverseProxy(config)
	if err != nil {
		return nil, err
	}
	addr, err := freeport.Addr()
	if err != nil {
		return nil, err
	}
	p := &APIProxy{
		Config:   &rest.Config{Host: "http://" + addr, QPS: -1},
		upstream: upstream,
		watches:  map[*http.Request]context.CancelFunc{},
	}
	if p.Kubeconfig, err = c.WriteKubeconfig(p.Config); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: testwait.Deadline}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

// Proxy is StartProxy for as long as a test lasts.
func (c *Cluster) Proxy(t testing.TB, config *rest.Config) *APIProxy {
	t.Helper()
	p, err := c.StartProxy(config)
	testwait.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

func reverseProxy(config *rest.Config) (http.Handler, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}, nil
}

// Intercept has f decide on each later request. Open watches are left alone.
func (p *APIProxy) Intercept(f Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = f
}

// Fail ends the open watches, and answers every request with status until Heal.
func (p *APIProxy) Fail(status int) {
	p.Intercept(func(context.Context, Request) int { return status })
	p.CutWatches()
}

// Heal passes every later request on.
func (p *APIProxy) Heal() { p.Intercept(nil) }

// CutWatches breaks off the open watches.
func (p *APIProxy) CutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.watches {
		cancel()
	}
}

// OpenWatches counts the watches that are open now.
func (p *APIProxy) OpenWatches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.watches)
}

// Requests returns all requests so far, intercepted ones included, oldest first.
func (p *APIProxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Count returns how many of Requests match.
func (p *APIProxy) Count(match func(Request) bool) int {
	return len(slices.DeleteFunc(p.Requests(), func(r Request) bool { return !match(r) }))
}

// Close ends the proxy and its connections.
func (p *APIProxy) Close() { _ = p.server.Close() }

func (p *APIProxy) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	request := Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query()}

	p.mu.Lock()
	p.requests = append(p.requests, request)
	if request.IsWatch() {
		p.watches[r] = cancel
	}
	intercept := p.intercept
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, r)
	}()

	if intercept != nil {
		if code := intercept(ctx, request); code != 0 {
			writeStatus(w, r.Method, code)
			return
		}
	}
	p.upstream.ServeHTTP(w, r.WithContext(ctx))
}

// writeStatus answers as an API server does, so that clients find the reason.
func writeStatus(w http.ResponseWriter, method string, code int) {
	status := apierrors.NewGenericServerResponse(code, method, schema.GroupResource{}, "", "injected by the test proxy", 0, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status)
}
