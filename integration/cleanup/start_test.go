package cleanup_test

import (
	"testing"

	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
)

func (f *fleet) wantRefusal(cluster, kubeconfig, config, reason string) {
	f.t.Helper()
	result := f.Run("consume", "cleanup", "--cluster", cluster, "--kubeconfig", kubeconfig, "--config", f.config("refused", config))
	if result.Code == 0 {
		f.t.Errorf("exit code 0, want a refusal that says %q", reason)
	}
	f.wantText("the refusal", result.Stderr, reason)
}

func TestADangerousRuleIsRefusedAtStart(t *testing.T) {
	f := newFleet(t)
	f.wantRefusal("east", east.Kubeconfig, rule(`
      when: {cluster: hub, $MEMBER}
      delete: [{kind: Secret, namespace: "${name}"}]`), "refused.yaml:8: cleanup.rules[0].delete[0]: has neither name nor selector")
	f.wantRefusal("east", east.Kubeconfig, rule(`
      when: {cluster: hub, $MEMBER}
      delete: [{kind: Secret, namespace: $NS, name: shared}]`), "does not depend on the object")
}

func TestAKubeconfigOfAnotherClusterIsRefused(t *testing.T) {
	f := newFleet(t)
	f.register("east")
	plant(f.west, "one")
	f.produce()

	// The hub is known by its producer's word, and east by its consumer's first start.
	f.wantRefusal("hub", west.Kubeconfig, rule(ownMember), `leads to another cluster than "hub"`)
	f.Stop(f.consume(east, rule(ownMember)))
	f.wantRefusal("east", west.Kubeconfig, rule(ownMember), `leads to another cluster than "east"`)

	// A cluster that is away at the start is checked before it is cleaned up.
	link := testproxy.New(t, west.Addr())
	kubeconfig, err := west.WriteKubeconfig(west.Via(link.Addr()))
	testwait.Must(t, err)
	link.Refuse()
	f.consumeVia("east", kubeconfig, rule(ownMember))
	testwait.Must(t, link.Heal())
	f.deregister("east")
	f.awaitHeld("east", 1, "leads to another cluster")
	f.wantSecrets(west, "one")
}

func TestWithNoRulesNoPermissionIsNeeded(t *testing.T) {
	f := newFleet(t)
	proxy := east.Proxy(t, east.Config)
	f.Stop(f.consumeVia("east", proxy.Kubeconfig, ""))
	if requests := proxy.Requests(); len(requests) > 0 {
		t.Errorf("it asked for %+v", requests)
	}
}
