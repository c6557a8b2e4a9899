// Floor is the least that restarts workloads: two client-go informers and a
// patch, with no bus and no guarantees. The benchmark measures secretbus
// against it, so it is given every ordinary advantage: protobuf, no rate limit,
// an index, and all of a Secret's patches at once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	optIn    = "floor/restart"
	bySecret = "secret"
)

func main() { log.Fatal(run(context.Background())) }

func run(ctx context.Context) error {
	listen := flag.String("listen", "127.0.0.1:0", "`address` that answers once the informers have synced")
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	apps, core := appsclient.NewForConfigOrDie(config), coreclient.NewForConfigOrDie(config)

	deployments, deploymentInformer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(apps.RESTClient(), "deployments", "", fields.Everything()),
		ObjectType:    &appsv1.Deployment{},
		Indexers:      cache.Indexers{bySecret: secretsOf},
		Handler:       cache.ResourceEventHandlerFuncs{},
	})
	_, secretInformer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "secrets", "", fields.Everything()),
		ObjectType:    &corev1.Secret{},
		Handler: cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
			secret := object.(*corev1.Secret)
			users, _ := deployments.(cache.Indexer).ByIndex(bySecret, secret.Namespace+"/"+secret.Name) // The index exists.
			for _, user := range users {
				go roll(ctx, apps, user.(*appsv1.Deployment), secret.ResourceVersion)
			}
		}},
	})
	go deploymentInformer.RunWithContext(ctx)
	go secretInformer.RunWithContext(ctx)
	// WaitForCacheSync polls, which would add up to 100 ms to the start.
	<-deploymentInformer.HasSyncedChecker().Done()
	<-secretInformer.HasSyncedChecker().Done()
	return http.ListenAndServe(*listen, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

func secretsOf(object any) (keys []string, _ error) {
	d := object.(*appsv1.Deployment)
	if d.Annotations[optIn] == "" {
		return nil, nil
	}
	for _, container := range d.Spec.Template.Spec.Containers {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				keys = append(keys, d.Namespace+"/"+from.SecretRef.Name)
			}
		}
	}
	return keys, nil
}

func roll(ctx context.Context, apps *appsclient.AppsV1Client, d *appsv1.Deployment, version string) {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"floor/version":%q}}}}}`, version)
	if _, err := apps.Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		log.Print(err)
	}
}
