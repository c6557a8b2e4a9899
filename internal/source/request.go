package source

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/roster"
)

const (
	// pageSize bounds the whole objects in memory where lists cannot be streamed.
	pageSize    = 250
	pageTimeout = time.Minute
)

// Found is an object that was asked for by name.
type Found struct {
	*Item
	// Labels are all of them, and Type is a Secret's, to hold against selectors.
	Labels map[string]string
	Type   string
}

// Lookup asks for one object, and returns nil if there is none, with the
// resource version of that answer. It lists rather than gets: that needs no
// further permission, and a missing CRD cannot pass for a missing object.
func (c *Client) Lookup(ctx context.Context, r Resource, namespace, name string) (*Found, string, error) {
	ctx, cancel := context.WithTimeout(quiet(ctx), requestTimeout)
	defer cancel()
	var found *Found
	list, err := c.page(ctx, r, roster.Watch{Namespace: namespace, Name: name}, metav1.ListOptions{}, func(object metav1.Object) error {
		item, err := c.digester.digest(r, object, decide.Listed)
		found = &Found{Item: item, Labels: object.GetLabels()}
		if secret, ok := object.(*corev1.Secret); ok {
			found.Type = string(secret.Type)
		}
		return err
	})
	if err != nil {
		return nil, "", Explain(err)
	}
	return found, list.GetResourceVersion(), nil
}

// list reads a consistent list page by page, and keeps no value.
func (c *Client) list(ctx context.Context, r Resource, w roster.Watch, share func(*Item)) (*metav1.List, error) {
	all := &metav1.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		list, err := c.page(ctx, r, w, options, func(object metav1.Object) error {
			item, err := c.digester.digest(r, object, decide.Listed)
			if err == nil {
				share(item)
				all.Items = append(all.Items, runtime.RawExtension{Object: item})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if options.Continue = list.GetContinue(); options.Continue == "" {
			all.ResourceVersion = list.GetResourceVersion()
			return all, nil
		}
	}
}

func (c *Client) page(ctx context.Context, r Resource, w roster.Watch, options metav1.ListOptions, each func(metav1.Object) error) (metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	var (
		list runtime.Object
		err  error
	)
	if options = narrow(options, r, w); r.core() {
		list, err = c.request(r, w, options).Do(ctx).Get()
	} else {
		list, err = c.dynamic.Resource(r.gvr()).Namespace(w.Namespace).List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		return each(object)
	})
	if err != nil {
		return nil, err
	}
	return meta.ListAccessor(list)
}

func (c *Client) watch(ctx context.Context, r Resource, w roster.Watch, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	if options = narrow(options, r, w); r.core() {
		return c.request(r, w, options).Watch(ctx)
	}
	return c.dynamic.Resource(r.gvr()).Namespace(w.Namespace).Watch(ctx, options)
}

func (c *Client) request(r Resource, w roster.Watch, options metav1.ListOptions) *rest.Request {
	return c.core.Get().NamespaceIfScoped(w.Namespace, w.Namespace != "").Resource(r.plural).
		VersionedParams(&options, c.params).MaxRetries(0)
}

// narrow has the server leave out what the watch does not pick, so that those
// values never reach the producer.
func narrow(options metav1.ListOptions, r Resource, w roster.Watch) metav1.ListOptions {
	var terms []fields.Selector
	if w.Name != "" {
		terms = append(terms, fields.OneTermEqualSelector("metadata.name", w.Name))
	}
	if r.Namespaced {
		for _, namespace := range w.ExcludeNamespaces {
			terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", namespace))
		}
	}
	for _, secretType := range w.ExcludeTypes {
		terms = append(terms, fields.OneTermNotEqualSelector("type", secretType))
	}
	options.FieldSelector, options.LabelSelector = fields.AndSelectors(terms...).String(), w.Selector
	return options
}
