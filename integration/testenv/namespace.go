package testenv

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Namespace acts in one namespace for one test, and fails that test on error.
type Namespace struct {
	Name string

	t       testing.TB
	cluster *Cluster
}

// Namespace makes a namespace with a name of its own. Its objects outlast the
// test, since no controller runs to remove them.
func (c *Cluster) Namespace(t testing.TB) *Namespace {
	t.Helper()
	return c.NamespaceNamed(t, uniqueName("test"))
}

// NamespaceNamed is Namespace with a given name, which may exist already.
func (c *Cluster) NamespaceNamed(t testing.TB, name string) *Namespace {
	t.Helper()
	testwait.Must(t, c.CreateNamespace(context.Background(), name))
	return &Namespace{Name: name, t: t, cluster: c}
}

// CreateSecret creates a Secret, after any edits.
func (n *Namespace) CreateSecret(name string, data Data, edits ...func(*corev1.Secret)) *corev1.Secret {
	n.t.Helper()
	secret := Secret(n.Name, name, data)
	for _, edit := range edits {
		edit(secret)
	}
	secret, err := n.cluster.Client.CoreV1().Secrets(n.Name).Create(context.Background(), secret, metav1.CreateOptions{})
	testwait.Must(n.t, err)
	return secret
}

// UpdateSecret replaces all of a Secret's data.
func (n *Namespace) UpdateSecret(name string, data Data) *corev1.Secret {
	n.t.Helper()
	return n.EditSecret(name, func(secret *corev1.Secret) { secret.Data = data.bytes() })
}

// EditSecret changes a Secret in one write.
func (n *Namespace) EditSecret(name string, edit func(*corev1.Secret)) *corev1.Secret {
	n.t.Helper()
	secret, err := n.cluster.EditSecret(context.Background(), n.Name, name, edit)
	testwait.Must(n.t, err)
	return secret
}

// DeleteSecret deletes a Secret that exists.
func (n *Namespace) DeleteSecret(name string) {
	n.t.Helper()
	testwait.Must(n.t, n.cluster.Client.CoreV1().Secrets(n.Name).Delete(context.Background(), name, metav1.DeleteOptions{}))
}

// HasSecret reports whether a Secret exists.
func (n *Namespace) HasSecret(name string) bool {
	n.t.Helper()
	_, err := n.cluster.Client.CoreV1().Secrets(n.Name).Get(context.Background(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}
	testwait.Must(n.t, err)
	return true
}

// CreateDeployment creates what [Deployment] returns, after any edits.
func (n *Namespace) CreateDeployment(name string, secrets []string, edits ...func(*appsv1.Deployment)) *appsv1.Deployment {
	n.t.Helper()
	deployment := Deployment(n.Name, name, secrets...)
	for _, edit := range edits {
		edit(deployment)
	}
	deployment, err := n.cluster.Client.AppsV1().Deployments(n.Name).Create(context.Background(), deployment, metav1.CreateOptions{})
	testwait.Must(n.t, err)
	return deployment
}

// Deployment reads a Deployment. Its generation starts at 1, and rises with
// each change to its spec or its annotations.
func (n *Namespace) Deployment(name string) *appsv1.Deployment {
	n.t.Helper()
	deployment, err := n.cluster.Client.AppsV1().Deployments(n.Name).Get(context.Background(), name, metav1.GetOptions{})
	testwait.Must(n.t, err)
	return deployment
}

// Apply is [Cluster.Apply] with this namespace as the default.
func (n *Namespace) Apply(manifest string) {
	n.t.Helper()
	testwait.Must(n.t, n.cluster.Apply(context.Background(), n.Name, manifest))
}

// Account makes a ServiceAccount whose only rights are rules, in this namespace.
func (n *Namespace) Account(rules ...rbacv1.PolicyRule) *Account {
	n.t.Helper()
	return n.account(n.Name, rules)
}

// ClusterAccount makes a ServiceAccount whose only rights are rules, everywhere.
func (n *Namespace) ClusterAccount(rules ...rbacv1.PolicyRule) *Account {
	n.t.Helper()
	return n.account("", rules)
}

func (n *Namespace) account(scope string, rules []rbacv1.PolicyRule) *Account {
	n.t.Helper()
	account, err := n.cluster.CreateAccount(context.Background(), n.Name)
	testwait.Must(n.t, err)
	_, err = account.Grant(context.Background(), scope, rules...)
	testwait.Must(n.t, err)
	return account
}
