package cleanup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const oidcIngress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: %s
  annotations:
    alb.ingress.kubernetes.io/group.name: %s
    alb.ingress.kubernetes.io/auth-type: oidc
    alb.ingress.kubernetes.io/auth-idp-oidc: '{"secretName": "oidc"}'
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
`

func TestIngressGroupsOwnTheirOIDCSecrets(t *testing.T) {
	f := newFleet(t)
	program, err := testenv.Build("./examples/alb-oidc")
	testwait.Must(t, err)
	root, err := testenv.Root()
	testwait.Must(t, err)
	rbac, err := os.ReadFile(filepath.Join(root, "examples", "alb-oidc", "rbac.yaml"))
	testwait.Must(t, err)
	f.east.Apply(string(rbac))
	account, err := east.Account(t.Context(), f.ns, "alb-oidc")
	testwait.Must(t, err)
	testwait.Must(t, account.Await(t.Context(), true, f.ns, testenv.Rule("", "secrets", "watch")))

	plant(f.east, "oidc", "unused")
	f.east.Apply(fmt.Sprintf(oidcIngress, "cart", "shop"))
	f.east.Apply(fmt.Sprintf(oidcIngress, "pages", "wiki"))
	f.Setenv("KUBECONFIG", account.Kubeconfig)
	example := f.StartCommand(f.Home.Command(program, "-namespace", f.ns, "-key-file", f.WriteFile("key", "a key that is long enough")))
	awaitReconcile := func(group string, version int) {
		t.Helper()
		want := fmt.Sprintf("reconcile group %s: Secret %s/oidc is present (version %d)", group, f.ns, version)
		testwait.Eventually(t, want, func() error {
			if !strings.Contains(example.Stdout(), want) {
				return fmt.Errorf("got %q", example.Stdout())
			}
			return nil
		})
	}
	awaitReconcile("shop", 1)
	f.east.UpdateSecret("oidc", testenv.Data{"clientSecret": "two"})
	awaitReconcile("shop", 2)
	awaitReconcile("wiki", 2)

	// The watch outlives its first owner, and ends with its last.
	ingresses := east.Client.NetworkingV1().Ingresses(f.ns)
	testwait.Must(t, ingresses.Delete(t.Context(), "cart", metav1.DeleteOptions{}))
	f.east.UpdateSecret("oidc", testenv.Data{"clientSecret": "three"})
	awaitReconcile("wiki", 3)
	testwait.Must(t, ingresses.Delete(t.Context(), "pages", metav1.DeleteOptions{}))
	testenv.AwaitEvents(t, f.nats.JS, schema.Filter{}, schema.TypeObserved, schema.TypeUpdated, schema.TypeUpdated, schema.TypeUnwatched)
	f.Stop(example)
}
