package workload

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const pausedAnnotation = "secretbus.io/paused"

// Summarize reduces an API object to what a restart needs. With reloader set,
// Stakater Reloader's annotations count too.
func Summarize(object runtime.Object, reloader bool) (*Workload, error) {
	var (
		w        = &Workload{hasTemplateMetadata: true}
		meta     metav1.Object
		template *corev1.PodTemplateSpec
	)
	switch o := object.(type) {
	case *appsv1.Deployment:
		meta, template = o, &o.Spec.Template
		w.Kind, w.Paused, w.Finished = Deployment, o.Spec.Paused, deploymentFinished(o)
	case *appsv1.StatefulSet:
		meta, template = o, &o.Spec.Template
		w.Kind, w.Finished = StatefulSet, statefulSetFinished(o)
		w.OnDelete = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	case *appsv1.DaemonSet:
		meta, template = o, &o.Spec.Template
		w.Kind, w.Finished = DaemonSet, daemonSetFinished(o)
		w.OnDelete = o.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	case *unstructured.Unstructured:
		meta, template = o, w.readRollout(o)
	default:
		return nil, fmt.Errorf("%T is no workload", object)
	}
	w.Namespace, w.Name, w.UID = meta.GetNamespace(), meta.GetName(), meta.GetUID()
	w.ResourceVersion, w.Generation, w.Birth = meta.GetResourceVersion(), meta.GetGeneration(), birthOf(meta)

	annotations := meta.GetAnnotations()
	w.hasAnnotations, w.hasTemplateAnnotations = len(annotations) > 0, len(template.Annotations) > 0
	w.Record = readRecord(template.Annotations, w.problem)
	w.optIn = readOptIn(annotations, template, reloader, w.problem)
	if w.Inert && w.optIn != nil {
		w.problem("it has no pod template that can be read; with workloadRef, annotate the Deployment instead")
	}
	w.Inert = w.Inert || meta.GetDeletionTimestamp() != nil
	if text, ok := annotations[pausedAnnotation]; ok {
		w.pauseText, w.Paused = &text, w.Paused || text == "true"
		if text != "true" && text != "false" {
			w.problem(`%s: %.80q pauses nothing; write "true"`, pausedAnnotation, text)
		}
	}
	return w, nil
}

// complain records what is wrong with an annotation.
type complain func(format string, args ...any)

func (w *Workload) problem(format string, args ...any) {
	const most = 5
	if len(w.Problems) < most {
		w.Problems = append(w.Problems, fmt.Sprintf(format, args...))
	}
}

// readRollout fills in what is particular to a Rollout, and returns its
// template. Its schema is not ours, so any field may be missing or mistyped.
func (w *Workload) readRollout(o *unstructured.Unstructured) *corev1.PodTemplateSpec {
	w.Kind = Rollout
	w.Paused, _, _ = unstructured.NestedBool(o.Object, "spec", "paused")
	phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	observed, _, _ := unstructured.NestedString(o.Object, "status", "observedGeneration")
	w.Finished = phase == "Healthy" && observed == strconv.FormatInt(o.GetGeneration(), 10)

	var template corev1.PodTemplateSpec
	fields, _, _ := unstructured.NestedMap(o.Object, "spec", "template")
	w.hasTemplateMetadata = fields["metadata"] != nil
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template)
	w.Inert = err != nil || len(template.Spec.Containers) == 0
	return &template
}

func deploymentFinished(d *appsv1.Deployment) bool {
	s := d.Status
	return s.ObservedGeneration >= d.Generation && s.UpdatedReplicas >= replicas(d.Spec.Replicas) &&
		s.Replicas <= s.UpdatedReplicas && s.AvailableReplicas >= s.UpdatedReplicas
}

func statefulSetFinished(set *appsv1.StatefulSet) bool {
	all := replicas(set.Spec.Replicas)
	toUpdate := all
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		toUpdate -= *rolling.Partition
	}
	s := set.Status
	return s.ObservedGeneration >= set.Generation && s.UpdatedReplicas >= toUpdate && s.ReadyReplicas >= all
}

func daemonSetFinished(set *appsv1.DaemonSet) bool {
	s := set.Status
	return s.ObservedGeneration >= set.Generation &&
		s.UpdatedNumberScheduled >= s.DesiredNumberScheduled && s.NumberAvailable >= s.DesiredNumberScheduled
}

func replicas(n *int32) int32 {
	if n == nil {
		return 1
	}
	return *n
}
