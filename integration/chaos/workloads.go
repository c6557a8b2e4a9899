package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/secretbus/secretbus/integration/chaos/check"
)

// workloads makes the Deployments, and records each generation that the API server shows.
type workloads struct {
	client kubernetes.Interface

	mu     sync.Mutex
	byName map[string]*check.Workload
}

// deploy makes Deployments that use one to three of the Secrets, in every way.
func (ws *workloads) deploy(ctx context.Context, random *rand.Rand, secrets []ref) error {
	for i := range len(secrets) / 2 {
		w := &check.Workload{Name: fmt.Sprintf("app-%d", i)}
		container := corev1.Container{Name: "app", Image: "app"}
		for n, pick := range random.Perm(len(secrets))[:1+random.IntN(3)] {
			source := check.Source{Path: secrets[pick].path(), Key: []string{"", "", mainKey, extraKey}[random.IntN(4)]}
			source.Optional = source.Key == extraKey || random.IntN(3) == 0
			w.Sources = append(w.Sources, source)
			name := corev1.LocalObjectReference{Name: secrets[pick].name}
			if source.Key == "" {
				container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{
					SecretRef: &corev1.SecretEnvSource{LocalObjectReference: name, Optional: &source.Optional},
				})
				continue
			}
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprintf("VALUE_%d", n), ValueFrom: &corev1.EnvVarSource{
				SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: name, Key: source.Key, Optional: &source.Optional},
			}})
		}
		created, err := ws.client.AppsV1().Deployments(appsNamespace).Create(ctx, deployment(w.Name, container), metav1.CreateOptions{})
		if err != nil {
			return err
		}
		ws.byName[w.Name] = w
		ws.see(created)
	}
	return nil
}

func deployment(name string, container corev1.Container) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"secretbus.io/restart": "auto"}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
			},
		},
	}
}

// observe blocks until ctx ends.
func (ws *workloads) observe(ctx context.Context) {
	see := func(object any) {
		if d, ok := object.(*appsv1.Deployment); ok {
			ws.see(d)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(ws.client.AppsV1().RESTClient(), "deployments", appsNamespace, fields.Everything()),
		ObjectType:    &appsv1.Deployment{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: see, UpdateFunc: func(_, object any) { see(object) }},
	})
	informer.RunWithContext(ctx)
}

func (ws *workloads) see(d *appsv1.Deployment) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byName[d.Name]
	if n := len(w.Seen); n > 0 && w.Seen[n-1].Generation >= d.Generation {
		return
	}
	// A revision of 0 would fail the check on the roll's order.
	revision, _ := strconv.ParseInt(d.ResourceVersion, 10, 64)
	w.Seen = append(w.Seen, check.Sighting{
		Generation: d.Generation, Revision: revision, RestartedFor: d.Spec.Template.Annotations["secretbus.io/restarted-for"],
	})
}

// snapshot returns the record up to now, however far the watch has come.
func (ws *workloads) snapshot(ctx context.Context) ([]check.Workload, error) {
	list, err := ws.client.AppsV1().Deployments(appsNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		ws.see(&list.Items[i])
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(list.Items) != len(ws.byName) {
		return nil, fmt.Errorf("%d of %d Deployments are left", len(list.Items), len(ws.byName))
	}
	var all []check.Workload
	for _, w := range ws.byName {
		all = append(all, check.Workload{Name: w.Name, Sources: w.Sources, Seen: slices.Clone(w.Seen)})
	}
	return all, nil
}
