package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Every Secret in the apps namespace has the first two keys. The third comes and goes.
const (
	mainKey  = "password"
	otherKey = "user"
	extraKey = "token"
)

// populate makes what exists before secretbus starts, and returns the Secrets among it.
func (d *driver) populate(ctx context.Context, changes int) ([]ref, error) {
	d.baseline = true
	defer func() { d.baseline = false }()
	if err := d.cluster.InstallCRD(ctx, registration); err != nil {
		return nil, err
	}
	for _, name := range []string{appsNamespace, credentialsNamespace} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := d.cluster.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return nil, err
		}
	}
	// Enough that no object's history outgrows what the stream keeps of it.
	for i := range max(60, changes/50) {
		d.secrets = append(d.secrets, ref{appsNamespace, fmt.Sprintf("secret.%d", i)})
	}
	d.last = d.secrets[0]
	existing := d.secrets[:len(d.secrets)*4/5]
	for _, o := range existing {
		if err := d.create(ctx, o, d.freshData(), nil); err != nil {
			return nil, err
		}
	}
	return existing, d.populateFleet(ctx)
}

func (d *driver) freshData() map[string]string {
	return map[string]string{mainKey: d.value(), otherKey: d.value()}
}

// change makes the next change. Which one depends on the seed alone.
func (d *driver) change(ctx context.Context) error {
	d.busy.Lock()
	defer d.busy.Unlock()
	defer d.made.Add(1)
	if d.random.IntN(10) == 0 {
		return d.changeFleet(ctx)
	}
	// Writes in quick succession to one object are the hard case.
	if d.random.IntN(4) > 0 {
		d.last = d.secrets[d.random.IntN(len(d.secrets))]
	}
	return d.changeSecret(ctx, d.last)
}

func (d *driver) changeSecret(ctx context.Context, o ref) error {
	w, exists := d.latest(o)
	data := w.Data
	if !exists {
		return d.bringBack(ctx, o, data)
	}
	if d.random.IntN(10) == 0 {
		// This alters only an annotation, and must have no effect.
		if err := d.update(ctx, o, data); err != nil {
			return err
		}
	}
	switch n := d.random.IntN(100); {
	case n < 10:
		return d.remove(ctx, o)
	case n < 20:
		if err := d.remove(ctx, o); err != nil {
			return err
		}
		return d.bringBack(ctx, o, data)
	case n < 55:
		data[mainKey] = d.value()
	case n < 75:
		data[otherKey] = d.value()
	case n < 85:
		data = d.freshData()
	case data[extraKey] == "":
		data[extraKey] = d.value()
	default:
		delete(data, extraKey)
	}
	return d.update(ctx, o, data)
}

// bringBack creates a Secret, half the time with the data that it last had.
func (d *driver) bringBack(ctx context.Context, o ref, old map[string]string) error {
	if old == nil || d.random.IntN(2) == 0 {
		old = d.freshData()
	}
	return d.create(ctx, o, old, nil)
}
