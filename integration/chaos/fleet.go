package main

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/chaos/check"
)

const (
	fleetSize = 30
	// reissueAfter passes between a deregistration and new credentials under its
	// name. Creation times are whole seconds, so within one only the log could
	// tell them from the old, and the faults keep the log behind for longer than
	// the rule's short wait.
	reissueAfter = 1100 * time.Millisecond
)

// fleet is the registrations. The oldest leaves first, and some come back.
type fleet struct {
	live        []string
	returning   []departure
	named       int
	credentials []check.Credential
}

type departure struct {
	name string
	at   time.Time
}

// credentialsOf returns what the cleanup rule picks by name, and by selector.
func credentialsOf(name string) []ref {
	return []ref{{credentialsNamespace, name + "-kubeconfig"}, {credentialsNamespace, name + "-token"}}
}

func (d *driver) populateFleet(ctx context.Context) error {
	for range fleetSize {
		name := d.fleet.newName()
		if err := d.register(ctx, name); err != nil {
			return err
		}
		// Both must outlive the registration: one is protected, the other only looks like a target.
		protected := map[string]string{"cluster": name, "secretbus.io/protect": "true"}
		if err := d.issue(ctx, name, ref{credentialsNamespace, name + "-root"}, protected); err != nil {
			return err
		}
		lookalike := ref{credentialsNamespace, name + "-kubeconfig-copy"}
		if err := d.create(ctx, lookalike, d.freshData(), map[string]string{"cluster": name + "-copy"}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) newName() string {
	f.named++
	return fmt.Sprintf("cluster-%d", f.named)
}

func (d *driver) changeFleet(ctx context.Context) error {
	f := &d.fleet
	switch {
	case d.random.IntN(10) == 0:
		return d.update(ctx, ref{name: f.live[d.random.IntN(len(f.live))]}, map[string]string{"spec": d.value()})
	case len(f.live) >= fleetSize:
		return d.deregister(ctx)
	case len(f.returning) == 0 || d.random.IntN(2) == 0:
		return d.register(ctx, f.newName())
	}
	back := f.returning[0]
	f.returning = f.returning[1:]
	if err := sleep(ctx, time.Until(back.at.Add(reissueAfter))); err != nil {
		return err
	}
	for _, o := range credentialsOf(back.name) {
		// The cleanup may or may not have come first.
		if err := d.remove(ctx, o); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return d.register(ctx, back.name)
}

func (d *driver) register(ctx context.Context, name string) error {
	if err := d.create(ctx, ref{name: name}, map[string]string{"spec": d.value()}, nil); err != nil {
		return err
	}
	d.fleet.live = append(d.fleet.live, name)
	targets := credentialsOf(name)
	if err := d.issue(ctx, name, targets[0], nil); err != nil {
		return err
	}
	return d.issue(ctx, name, targets[1], map[string]string{"cluster": name})
}

func (d *driver) issue(ctx context.Context, name string, o ref, labels map[string]string) error {
	if err := d.create(ctx, o, d.freshData(), labels); err != nil {
		return err
	}
	owner, _ := d.latest(ref{name: name})
	w, _ := d.latest(o)
	d.fleet.credentials = append(d.fleet.credentials, check.Credential{
		Path: o.path(), UID: w.UID, Owner: ref{name: name}.path(), OwnerUID: owner.UID,
		Protected: labels["secretbus.io/protect"] != "",
	})
	return nil
}

// deregister first notes which credentials went while their owner was live.
func (d *driver) deregister(ctx context.Context) error {
	f := &d.fleet
	name := f.live[0]
	f.live = f.live[1:]
	for _, o := range credentialsOf(name) {
		_, err := d.client(o).Get(ctx, o.name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		w, _ := d.latest(o)
		for i := range f.credentials {
			if f.credentials[i].UID == w.UID {
				f.credentials[i].LostEarly = err != nil
			}
		}
	}
	if err := d.remove(ctx, ref{name: name}); err != nil {
		return err
	}
	if d.random.IntN(4) == 0 {
		f.returning = append(f.returning, departure{name, time.Now()})
	}
	return nil
}
