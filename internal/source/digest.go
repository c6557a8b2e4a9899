package source

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/schema"
)

const (
	pausedKey      = "secretbus.io/paused"
	capiPausedKey  = "cluster.x-k8s.io/paused"
	capiMoveKey    = "clusterctl.cluster.x-k8s.io/delete-for-move"
	capiGroup      = "cluster.x-k8s.io"
	reloaderIgnore = "reloader.stakater.com/ignore"
	reloaderMatch  = "reloader.stakater.com/match"

	// maxLabelBytes leaves an event room for its keys.
	maxLabelBytes = 48 << 10
	// labelSyntax is what JSON adds to a label.
	labelSyntax = len(`"":"",`)
)

// Digester reduces objects to what events may say of them.
type Digester struct {
	Cluster string
	// Key makes the fingerprints. Previous may be nil.
	Key, Previous *fingerprint.Key
	SecretLabels  []string
	// WantsStatus reports whether an object's status counts as content.
	WantsStatus func(o schema.Object, labels map[string]string) bool
}

// Item is an object without its values. It is all that an informer gets to see.
type Item struct {
	Namespace, Name string
	decide.Sighting
}

// GetObjectKind makes an Item a [runtime.Object].
func (*Item) GetObjectKind() runtimeschema.ObjectKind { return runtimeschema.EmptyObjectKind }

// DeepCopyObject shares the snapshot, which never changes.
func (i *Item) DeepCopyObject() runtime.Object { return new(*i) }

// GetObjectMeta gives an informer the little that it needs, and spares each Item the rest.
func (i *Item) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: i.Namespace, Name: i.Name, ResourceVersion: i.RV}
}

func (d *Digester) digest(r Resource, object metav1.Object, how decide.How) (*Item, error) {
	o := schema.Object{Cluster: d.Cluster, APIVersion: r.APIVersion, Kind: r.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	s := &decide.Snapshot{
		APIVersion: r.APIVersion, UID: string(object.GetUID()), CreatedAt: decide.At(object.GetCreationTimestamp().Time),
		Paused: paused(labels, annotations),
		Marks:  schema.Marks{ReloaderIgnore: annotations[reloaderIgnore] == "true", ReloaderMatch: annotations[reloaderMatch] == "true"},
	}
	if at := object.GetDeletionTimestamp(); at != nil {
		s.DeletingAt = decide.At(at.Time)
	}
	now := decide.Now()
	item := &Item{o.Namespace, o.Name, decide.Sighting{Snapshot: s, RV: object.GetResourceVersion(), Seen: now, Written: now, How: how}}

	var values []fingerprint.Value
	switch object := object.(type) {
	case *corev1.Secret:
		values, labels = appendValues(nil, object.Data), pick(labels, d.SecretLabels)
	case *corev1.ConfigMap:
		values = appendValues(appendValues(nil, object.Data), object.BinaryData)
	case *unstructured.Unstructured:
		var err error
		if values, err = topLevel(object, d.WantsStatus(o, labels)); err != nil {
			return nil, err
		}
		s.Paused = s.Paused || pausedBySpec(object)
	}
	if at := lastWrite(object); how == decide.Listed && r.core() && at != 0 {
		// The server's times are cut to the second.
		item.Written = min(now, at.Add(time.Second-time.Microsecond))
	}
	s.Labels, s.Print = bounded(labels), d.Key.Print(o, values)
	if d.Previous != nil {
		item.Previous = new(d.Previous.Print(o, values))
	}
	return item, nil
}

func appendValues[V string | []byte](values []fingerprint.Value, data map[string]V) []fingerprint.Value {
	for name, value := range data {
		values = append(values, fingerprint.Value{Name: name, Data: []byte(value)})
	}
	return values
}

// topLevel returns an object's top-level fields as JSON, whose maps are sorted.
func topLevel(object *unstructured.Unstructured, withStatus bool) ([]fingerprint.Value, error) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(object.Object)), func(name string) bool {
		return name == "apiVersion" || name == "kind" || name == "metadata" || name == decide.StatusKey
	})
	if withStatus {
		names = append(names, decide.StatusKey)
	}
	values := make([]fingerprint.Value, len(names))
	for i, name := range names {
		data, err := json.Marshal(object.Object[name])
		if err != nil {
			return nil, errUnreadable
		}
		values[i] = fingerprint.Value{Name: name, Data: data}
	}
	return values, nil
}

func paused(labels, annotations map[string]string) bool {
	_, capi := annotations[capiPausedKey]
	_, moving := annotations[capiMoveKey]
	byAnnotation, _ := strconv.ParseBool(annotations[pausedKey])
	byLabel, _ := strconv.ParseBool(labels[pausedKey])
	return capi || moving || byAnnotation || byLabel
}

func pausedBySpec(object *unstructured.Unstructured) bool {
	group := object.GroupVersionKind().Group
	paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused")
	return paused && (group == capiGroup || strings.HasSuffix(group, "."+capiGroup))
}

// lastWrite is the latest time in an object's managed fields, or 0 if they do not say.
func lastWrite(object metav1.Object) (last decide.Time) {
	for _, entry := range object.GetManagedFields() {
		if entry.Time == nil {
			return 0
		}
		last = max(last, decide.At(entry.Time.Time))
	}
	return last
}

func pick(labels map[string]string, names []string) (picked map[string]string) {
	for _, name := range names {
		if value, ok := labels[name]; ok {
			if picked == nil {
				picked = map[string]string{}
			}
			picked[name] = value
		}
	}
	return picked
}

// bounded keeps the labels that fit, in the order of their names.
func bounded(labels map[string]string) map[string]string {
	size := 0
	for name, value := range labels {
		size += len(name) + len(value) + labelSyntax
	}
	if size <= maxLabelBytes {
		return labels
	}
	names := slices.Sorted(maps.Keys(labels))
	for size > maxLabelBytes {
		name := names[len(names)-1]
		names, size = names[:len(names)-1], size-len(name)-len(labels[name])-labelSyntax
	}
	return pick(labels, names)
}
