package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/secretbus/secretbus/internal/kinds"
)

// Kind is a kind that can be rolled.
type Kind uint8

// The kinds.
const (
	Deployment Kind = iota
	StatefulSet
	DaemonSet
	Rollout
)

const argoAPIVersion = "argoproj.io/v1alpha1"

var kindTable = [...]struct {
	apiVersion, name, resource string
	object, list               runtime.Object // empty, to be copied
}{
	Deployment:  {"apps/v1", "Deployment", "deployments", &appsv1.Deployment{}, &appsv1.DeploymentList{}},
	StatefulSet: {"apps/v1", "StatefulSet", "statefulsets", &appsv1.StatefulSet{}, &appsv1.StatefulSetList{}},
	DaemonSet:   {"apps/v1", "DaemonSet", "daemonsets", &appsv1.DaemonSet{}, &appsv1.DaemonSetList{}},
	Rollout:     {argoAPIVersion, "Rollout", "rollouts", &unstructured.Unstructured{}, &unstructured.UnstructuredList{}},
}

// ParseKind reads a kind as users type it. The apiVersion may be empty.
func ParseKind(apiVersion, name string) (Kind, bool) {
	parsed, err := kinds.Parse(apiVersion, name)
	for kind, known := range kindTable {
		if err == nil && parsed.APIVersion == known.apiVersion && parsed.Name == known.name {
			return Kind(kind), true
		}
	}
	return 0, false
}

func (k Kind) String() string { return kindTable[k].name }

// APIVersion is the version at which the kind is read and patched.
func (k Kind) APIVersion() string { return kindTable[k].apiVersion }

func (k Kind) resource() string          { return kindTable[k].resource }
func (k Kind) newObject() runtime.Object { return kindTable[k].object.DeepCopyObject() }
func (k Kind) newList() runtime.Object   { return kindTable[k].list.DeepCopyObject() }
