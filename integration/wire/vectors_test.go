package wire_test

import (
	"encoding/json"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestRealObjectsLandOnTheSubjectsOfTheVectors(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var vectors struct {
		Objects []struct {
			schema.Object
			Subject string
		}
	}
	testwait.Must(t, json.Unmarshal([]byte(readCheckout(t, "schema/testdata/subjects.json")), &vectors))
	if len(vectors.Objects) == 0 {
		t.Fatal("no vectors")
	}
	cluster.NamespaceNamed(t, "payments")
	testwait.Must(t, cluster.InstallCRD(t.Context(), testenv.CRD{
		Group: "cluster.open-cluster-management.io", Version: "v1", Kind: "ManagedCluster", ClusterScoped: true,
	}))

	watches := map[string]string{}
	for _, v := range vectors.Objects {
		create(t, v.Object)
		watches[v.Cluster] += fmt.Sprintf("\n    - {apiVersion: %q, kind: %q, namespace: %q, name: %q}", v.APIVersion, v.Kind, v.Namespace, v.Name)
	}
	for name, list := range watches {
		w.shell.Serve("produce", "--cluster", name, "--config", w.shell.WriteFile(name+".yaml", "producer:\n  watch:"+list))
	}

	for _, v := range vectors.Objects {
		messages, err := testenv.ReadMessages(t.Context(), w.nats.JS, schema.EventStream, v.Subject)
		testwait.Must(t, err)
		if len(messages) != 1 {
			t.Fatalf("%d messages on %s", len(messages), v.Subject)
		}
		if e, err := schema.Decode("", messages[0].Data); err != nil || e.Data.Object != v.Object || e.Data.State != schema.StatePresent {
			t.Errorf("on %s: %+v, %v", v.Subject, e.Data, err)
		}
	}
}

func create(t *testing.T, o schema.Object) {
	t.Helper()
	if o.Kind == "Deployment" {
		cluster.NamespaceNamed(t, o.Namespace).CreateDeployment(o.Name, nil)
		return
	}
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(o.APIVersion)
	object.SetKind(o.Kind)
	object.SetName(o.Name)
	client, err := cluster.Resource(object.GroupVersionKind(), o.Namespace)
	testwait.Must(t, err)
	_, err = client.Create(t.Context(), object, metav1.CreateOptions{})
	testwait.Must(t, err)
}
