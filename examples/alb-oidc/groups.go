package main

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/fields"
	networking "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/secretbus/secretbus/producer"
)

const (
	groupAnnotation    = "alb.ingress.kubernetes.io/group.name"
	authTypeAnnotation = "alb.ingress.kubernetes.io/auth-type"
	oidcAnnotation     = "alb.ingress.kubernetes.io/auth-idp-oidc"
)

// groups keeps the producer's declarations in step with the Ingresses.
type groups struct {
	producer *producer.Producer
	log      zerolog.Logger

	mu      sync.Mutex
	secrets map[string][]producer.Request
}

// follow returns once the Ingresses that exist are declared, and goes on until ctx ends.
func (g *groups) follow(ctx context.Context, kube *rest.Config, namespace string) error {
	client, err := networking.NewForConfig(kube)
	if err != nil {
		return err
	}
	source := cache.NewListWatchFromClient(client.RESTClient(), "ingresses", namespace, fields.Everything())
	informer := cache.NewSharedInformer(source, &networkingv1.Ingress{}, 0)
	changed := func(any) { g.declare(informer.GetStore().List()) }
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, object any) { changed(object) },
	})
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	return nil
}

// declare states each group's whole set. The producer counts the owners.
func (g *groups) declare(ingresses []any) {
	wanted := map[string][]producer.Request{}
	for _, object := range ingresses {
		ingress := object.(*networkingv1.Ingress)
		// An Ingress that names no group is a group of its own.
		group := cmp.Or(ingress.Annotations[groupAnnotation], ingress.Namespace+"/"+ingress.Name)
		if name, err := oidcSecret(ingress.Annotations); err != nil {
			g.log.Warn().Err(err).Str("ingress", ingress.Namespace+"/"+ingress.Name).Msg("cannot read " + oidcAnnotation)
		} else if name != "" {
			wanted[group] = append(wanted[group], secret(ingress.Namespace, name))
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	// New owners before old ones, so that a Secret that changes hands stays watched.
	for _, group := range slices.Concat(slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(g.secrets))) {
		if err := g.producer.Declare(group, wanted[group]...); err != nil {
			g.log.Warn().Err(err).Str("group", group).Msg("cannot watch the group's Secrets")
		}
	}
	g.secrets = wanted
}

// owning lists the groups that use a Secret.
func (g *groups) owning(namespace, name string) (owners []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for group, secrets := range g.secrets {
		if slices.Contains(secrets, secret(namespace, name)) {
			owners = append(owners, group)
		}
	}
	slices.Sort(owners)
	return owners
}

func secret(namespace, name string) producer.Request {
	return producer.Request{Kind: "Secret", Namespace: namespace, Name: name}
}

func oidcSecret(annotations map[string]string) (string, error) {
	if annotations[authTypeAnnotation] != "oidc" {
		return "", nil
	}
	var provider struct {
		SecretName string `json:"secretName"`
	}
	err := json.Unmarshal([]byte(annotations[oidcAnnotation]), &provider)
	return provider.SecretName, err
}
