// Package workload is what the restart consumer knows of Deployments,
// StatefulSets, DaemonSets and Argo Rollouts: a small summary of each, an
// indexed cache of the summaries, and the patch that rolls one.
package workload

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Key names a workload.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// String is "deployment/namespace/name".
func (k Key) String() string {
	return strings.ToLower(k.Kind.String()) + "/" + k.Namespace + "/" + k.Name
}

// Workload is a summary of the API object. It is not changed once cached.
type Workload struct {
	Key
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Birth           Birth
	Record          Record
	// Problems says what is wrong with its annotations.
	Problems []string

	// Paused is set by the annotation or by spec.paused.
	Paused bool
	// OnDelete says that a new template replaces no pod.
	OnDelete bool
	// Finished says that the rollout begun at Record.Last has been seen complete.
	Finished bool
	// Inert says that a patch would roll nothing: the workload is being
	// deleted, or has no template of its own.
	Inert bool

	optIn *optIn // nil unless an annotation opts in
	// pauseText is the pause annotation as written.
	pauseText *string
	// The patch must know which maps exist.
	hasAnnotations, hasTemplateMetadata, hasTemplateAnnotations bool
}

// Birth is what is known of when a workload was created.
type Birth struct {
	// Time is the creation timestamp: whole seconds, by the API server's clock.
	Time time.Time
	// Seen is when a watch reported the creation, or zero.
	Seen time.Time
	// Version is the earliest resourceVersion known.
	Version string
	// Exact says that Version is that of the creation.
	Exact bool
}

// Latest is the latest moment at which the workload may have been created.
func (b Birth) Latest() time.Time {
	// A Seen that is further off shows a watch that lagged, or clocks that disagree.
	if lag := b.Seen.Sub(b.Time); lag >= 0 && lag < 2*time.Second {
		return b.Seen
	}
	return b.Time.Add(time.Second)
}

func birthOf(meta metav1.Object) Birth {
	created, writers := meta.GetCreationTimestamp(), meta.GetManagedFields()
	untouched := meta.GetGeneration() == 1 && len(writers) == 1 && writers[0].Time.Equal(&created)
	return Birth{Time: created.UTC(), Version: meta.GetResourceVersion(), Exact: untouched}
}

// inherit carries over what only an earlier summary of the same object knows.
func (w *Workload) inherit(old *Workload) {
	w.Birth = old.Birth
	w.Finished = w.Finished || (old.Finished && old.Record.Last.Equal(w.Record.Last))
}
