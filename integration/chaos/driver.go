package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/secretbus/secretbus/integration/chaos/check"
	"github.com/secretbus/secretbus/integration/testenv"
)

const (
	appsNamespace        = "apps"
	credentialsNamespace = "credentials"
)

// registration stands for a hub's record of a managed cluster.
var registration = testenv.CRD{Group: "chaos.example.com", Version: "v1", Kind: "Registration", ClusterScoped: true}

// ref names a Secret, or with no namespace a registration.
type ref struct{ namespace, name string }

func (o ref) path() string {
	if o.namespace == "" {
		return "registration." + registration.Group + "/" + o.name
	}
	return "secret/" + o.namespace + "/" + o.name
}

// driver makes the changes, and keeps the record that the checker takes for
// the truth. No fault touches its connection, so each write has a sure answer.
type driver struct {
	cluster *testenv.Cluster
	random  *rand.Rand
	made    atomic.Int64
	// busy is held during a change, and by a fault that stops the API server.
	busy sync.Mutex

	baseline bool
	writes   map[string][]check.Write
	secrets  []ref
	last     ref
	fleet    fleet
}

// value returns text that is in no other value.
func (d *driver) value() string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	text := make([]byte, 32)
	for i := range text {
		text[i] = alphabet[d.random.IntN(len(alphabet))]
	}
	return string(text)
}

func (d *driver) client(o ref) dynamic.ResourceInterface {
	if o.namespace == "" {
		return d.cluster.Dynamic.Resource(registration.Resource())
	}
	return d.cluster.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "secrets"}).Namespace(o.namespace)
}

// latest returns an object's last write, and whether the driver takes it to exist.
func (d *driver) latest(o ref) (check.Write, bool) {
	writes := d.writes[o.path()]
	if len(writes) == 0 {
		return check.Write{}, false
	}
	w := writes[len(writes)-1]
	w.Data = maps.Clone(w.Data)
	return w, !w.Deleted
}

func (d *driver) create(ctx context.Context, o ref, data, labels map[string]string) error {
	object := d.render(o, data)
	object.SetLabels(labels)
	object, err := d.client(o).Create(ctx, object, metav1.CreateOptions{})
	return d.record(o, object, err)
}

// update fails if anyone else has written or deleted the object.
func (d *driver) update(ctx context.Context, o ref, data map[string]string) error {
	w, _ := d.latest(o)
	object := d.render(o, data)
	object.SetUID(types.UID(w.UID))
	object.SetResourceVersion(strconv.FormatInt(w.Revision, 10))
	object, err := d.client(o).Update(ctx, object, metav1.UpdateOptions{})
	return d.record(o, object, err)
}

func (d *driver) remove(ctx context.Context, o ref) error {
	w, _ := d.latest(o)
	if err := d.client(o).Delete(ctx, o.name, *metav1.NewPreconditionDeleteOptions(w.UID)); err != nil {
		return fmt.Errorf("delete %s: %w", o.path(), err)
	}
	w.Deleted, w.Baseline = true, false
	d.writes[o.path()] = append(d.writes[o.path()], w)
	return nil
}

// render gives a Secret an annotation that differs each time and holds a
// value, as kubectl's last-applied one does.
func (d *driver) render(o ref, data map[string]string) *unstructured.Unstructured {
	if o.namespace == "" {
		object := registration.Object("", o.name)
		object.Object["spec"] = data["spec"]
		return object
	}
	encoded := map[string]any{}
	for key, value := range data {
		encoded[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "data": encoded}}
	object.SetName(o.name)
	object.SetAnnotations(map[string]string{"example.com/applied": fmt.Sprint(len(d.writes[o.path()]), data)})
	return object
}

func (d *driver) record(o ref, object *unstructured.Unstructured, err error) error {
	var w check.Write
	if err == nil {
		w, err = writeOf(object)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", o.path(), err)
	}
	w.Baseline = d.baseline
	d.writes[o.path()] = append(d.writes[o.path()], w)
	return nil
}

func writeOf(object *unstructured.Unstructured) (w check.Write, err error) {
	w.UID = string(object.GetUID())
	if w.Revision, err = strconv.ParseInt(object.GetResourceVersion(), 10, 64); err != nil {
		return w, err
	}
	if spec, ok := object.Object["spec"].(string); ok {
		w.Data = map[string]string{"spec": spec}
		return w, nil
	}
	if w.Data, _, err = unstructured.NestedStringMap(object.Object, "data"); err != nil {
		return w, err
	}
	for key, encoded := range w.Data {
		value, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return w, err
		}
		w.Data[key] = string(value)
	}
	return w, nil
}

// list returns what the API server holds now.
func (d *driver) list(ctx context.Context) (map[string]check.Write, error) {
	found := map[string]check.Write{}
	for _, namespace := range []string{"", appsNamespace, credentialsNamespace} {
		list, err := d.client(ref{namespace: namespace}).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			if found[ref{namespace, object.GetName()}.path()], err = writeOf(&object); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}
