package producer_test

import (
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/producer"
)

// custom works on the objects of a custom kind.
type custom struct {
	*rig
	testenv.CRD
	namespace string
}

func (r *rig) custom(crd testenv.CRD) custom {
	crd.Version = "v1"
	if crd.ClusterScoped {
		return custom{r, crd, ""}
	}
	return custom{r, crd, r.ns.Name}
}

func (c custom) install() { c.must(cluster.InstallCRD(c.Context(), c.CRD)) }

func (c custom) watch() producer.Watch {
	return producer.Watch{APIVersion: c.APIVersion(), Kind: c.Kind}
}

func (c custom) create(name, spec string) {
	c.Helper()
	object := c.Object(c.namespace, name)
	object.Object["spec"] = map[string]any{"text": spec}
	_, err := cluster.Dynamic.Resource(c.Resource()).Namespace(c.namespace).Create(c.Context(), object, metav1.CreateOptions{})
	c.must(err)
}

func (c custom) patch(name, patch string) {
	c.Helper()
	_, err := cluster.Dynamic.Resource(c.Resource()).Namespace(c.namespace).
		Patch(c.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	c.must(err)
}

func TestAKindThatIsInstalledLaterAndRemoved(t *testing.T) {
	r := newRig(t)
	c := r.custom(testenv.CRD{Group: r.ns.Name + ".example.com", Kind: "Spoke", ClusterScoped: true})
	plural := c.watch()
	plural.Kind = "spokes"
	p := r.start(watching(plural, r.secrets()))
	r.awaitWatch(roster.WatchNotInstalled)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.expect("db", "created")

	c.install()
	r.awaitRoster("both watches to sync", func(ps []roster.Producer) bool {
		return !slices.ContainsFunc(ps[0].Watches, func(w roster.Watch) bool { return w.State != roster.WatchSynced })
	})
	c.create("one", "1")
	c.patch("one", `{"metadata":{"labels":{"env":"prod"}}}`)
	d := r.expect("one", "created updated").last()
	r.equal("the object", d.Path()+" "+d.Kind, "spoke."+c.Group+"/one Spoke")
	r.equal("its labels", d.Labels, map[string]string{"env": "prod"})
	p.stop()

	r.must(cluster.DeleteCRD(t.Context(), c.CRD))
	r.start(watching(plural))
	r.awaitWatch(roster.WatchNotInstalled)
	r.expect("db", "created unwatched")
	r.expect("one", "created updated")
}

func TestStatusCountsOnlyWhenAskedFor(t *testing.T) {
	r := newRig(t)
	c := r.custom(testenv.CRD{Group: r.ns.Name + ".cluster.x-k8s.io", Kind: "Cluster"})
	r.must(cluster.Apply(t.Context(), "", clusterCRD(c.Group)))
	c.create("quiet", "1")
	c.create("loud", "1")
	withStatus := c.watch()
	withStatus.Namespace, withStatus.Name, withStatus.Status = r.ns.Name, "loud", true
	r.start(watching(c.watch(), withStatus))
	for _, name := range []string{"quiet", "loud"} {
		c.patch(name, `{"status":{"phase":"Ready"}}`)
		c.patch(name, `{"spec":{"paused":true}}`)
	}
	quiet := r.expect("quiet", "observed updated").last()
	r.equal("the keys", slices.Collect(maps.Keys(quiet.Keys)), []string{"spec"})
	r.equal("paused by its spec", quiet.Paused, true)
	r.equal("changed", r.expect("loud", "observed updated updated")[1].Data.Changed, []string{"status"})
}

// clusterCRD is a kind that is served at two versions.
func clusterCRD(group string) string {
	const version = `served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	return `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.` + group + `
spec:
  group: ` + group + `
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - {name: v1, storage: true, ` + version + `}
    - {name: v2, storage: false, ` + version + `}
`
}

func TestReplicasAtTwoVersionsOfAKind(t *testing.T) {
	r := newRig(t)
	c := r.custom(testenv.CRD{Group: r.ns.Name + ".example.com", Kind: "Cluster"})
	r.must(cluster.Apply(t.Context(), "", clusterCRD(c.Group)))
	c.create("one", "1")
	later := c.watch()
	later.APIVersion, later.Status = c.Group+"/v2", true
	old := r.start(watching(c.watch()))
	r.start(watching(later))
	r.awaitIdle(2)
	r.equal("the log while both run", r.all().String(), "observed")
	old.stop()
	d := r.expect("one", "observed observed").last()
	r.equal("the version", d.APIVersion, later.APIVersion)
	r.equal("nothing changed", d.ChangedAt.IsZero(), true)
}
