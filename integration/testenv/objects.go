package testenv

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
)

// Data is the content of a Secret.
type Data map[string]string

func (d Data) bytes() map[string][]byte {
	data := make(map[string][]byte, len(d))
	for key, value := range d {
		data[key] = []byte(value)
	}
	return data
}

// Secret returns a Secret, not yet created.
func Secret(namespace, name string, data Data) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: data.bytes()}
}

// Deployment returns a Deployment, not yet created, that has opted in with
// `secretbus.io/restart: auto` and reads the named Secrets through envFrom.
func Deployment(namespace, name string, secrets ...string) *appsv1.Deployment {
	container := corev1.Container{Name: "app", Image: "app"}
	for _, secret := range secrets {
		container.EnvFrom = append(container.EnvFrom, corev1.EnvFromSource{
			SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}},
		})
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   namespace,
			Name:        name,
			Annotations: map[string]string{"secretbus.io/restart": "auto"},
		},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
			},
		},
	}
}

// CreateNamespace makes a namespace, unless it exists.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	_, err := c.Client.CoreV1().Namespaces().Create(ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// EditSecret changes a Secret in one write, and starts over on a conflict.
func (c *Cluster) EditSecret(ctx context.Context, namespace, name string, edit func(*corev1.Secret)) (*corev1.Secret, error) {
	secrets := c.Client.CoreV1().Secrets(namespace)
	var secret *corev1.Secret
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if secret, err = secrets.Get(ctx, name, metav1.GetOptions{}); err != nil {
			return err
		}
		edit(secret)
		secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
	return secret, err
}

// Gone turns the error of a Get into a condition to wait for: nil if the object
// was not found, and an error otherwise.
func Gone(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil:
		return errors.New("it still exists")
	default:
		return err
	}
}

func uniqueName(prefix string) string { return prefix + "-" + rand.String(8) }
