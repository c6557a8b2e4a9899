package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var (
	db     = schema.Filter{Kind: "secret", Namespace: "payments", Name: "db"}
	spoke1 = schema.Filter{Kind: "managedcluster." + managedClusters.Group, Name: "spoke1"}
)

func (d *demo) baseline(ctx context.Context) error {
	say("$ cat secretbus.yaml")
	quote(config)
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.expectEvent(ctx, db, 1, schema.TypeObserved); err != nil {
		return err
	}
	return d.expectRolls(ctx, 0)
}

func (d *demo) rotate(ctx context.Context) error {
	if err := d.setKey(ctx, "password"); err != nil {
		return err
	}
	if err := d.expectEvent(ctx, db, 2, schema.TypeUpdated, "password"); err != nil {
		return err
	}
	return d.expectRolls(ctx, 1)
}

func (d *demo) catchUp(ctx context.Context) error {
	if err := d.stop(ctx); err != nil {
		return err
	}
	say("Stopped secretbus.")
	if err := errors.Join(d.setKey(ctx, "user"), d.setKey(ctx, "password")); err != nil {
		return err
	}
	if err := d.start(ctx); err != nil {
		return err
	}
	if err := d.expectEvent(ctx, db, 3, schema.TypeUpdated, "password", "user"); err != nil {
		return err
	}
	return d.expectRolls(ctx, 2)
}

func (d *demo) deregister(ctx context.Context) error {
	if err := d.cluster.Dynamic.Resource(managedClusters.Resource()).Delete(ctx, "spoke1", metav1.DeleteOptions{}); err != nil {
		return err
	}
	say("Deleted ManagedCluster spoke1.")
	if err := d.expectEvent(ctx, spoke1, 2, schema.TypeDeleted); err != nil {
		return err
	}
	if err := d.awaitOutcomes(ctx, spoke1, 1); err != nil {
		return err
	}
	secrets := d.cluster.Client.CoreV1().Secrets("fleet")
	if _, err := secrets.Get(ctx, "spoke1-kubeconfig", metav1.GetOptions{}); testenv.Gone(err) != nil {
		return fmt.Errorf("fleet/spoke1-kubeconfig: %w", testenv.Gone(err))
	}
	if _, err := secrets.Get(ctx, "spoke2-kubeconfig", metav1.GetOptions{}); err != nil {
		return err
	}
	checked("Secret fleet/spoke1-kubeconfig is gone, and fleet/spoke2-kubeconfig is still there")
	return nil
}

func (d *demo) history(ctx context.Context) error {
	shown, err := d.show(ctx, "history", "payments/db")
	if err != nil {
		return err
	}
	if !strings.Contains(shown, "password") || !strings.Contains(shown, "api") {
		return errors.New("the history lacks the changed key or the roll")
	}
	events, err := testenv.ReadMessages(ctx, d.js, schema.EventStream, schema.EventSubjects)
	if err != nil {
		return err
	}
	outcomes, err := testenv.ReadMessages(ctx, d.js, schema.OutcomeStream, schema.OutcomeSubjects)
	if err != nil {
		return err
	}
	for _, m := range slices.Concat(events, outcomes) {
		for _, value := range d.values {
			if bytes.Contains(m.Data, []byte(value)) || bytes.Contains(m.Data, base64.RawStdEncoding.AppendEncode(nil, []byte(value))) {
				return fmt.Errorf("a message on %s holds a secret value", m.Subject)
			}
		}
	}
	checked("none of the %d secret values is in the %d events and %d outcomes", len(d.values), len(events), len(outcomes))
	return nil
}

func (d *demo) setKey(ctx context.Context, key string) error {
	say("Writing a new %s to payments/db.", key)
	_, err := d.cluster.EditSecret(ctx, "payments", "db", func(s *corev1.Secret) { s.Data[key] = []byte(d.newValue()) })
	return err
}

// expectEvent waits for the object's nth event, which must also be its last.
func (d *demo) expectEvent(ctx context.Context, object schema.Filter, n int, want schema.Type, changed ...string) error {
	var events []schema.Event
	err := testwait.Until(ctx, "the event", func() (err error) {
		if events, err = testenv.ReadEvents(ctx, d.js, object); err == nil && len(events) < n {
			err = fmt.Errorf("%d events of %d", len(events), n)
		}
		return err
	})
	if err != nil {
		return err
	}
	e := events[len(events)-1]
	if len(events) != n || e.Type != want || (changed != nil && !slices.Equal(e.Data.Changed, changed)) {
		return fmt.Errorf("want event %d to be %s of %v; the last is %+v", n, want, changed, e)
	}
	keys := ""
	if changed != nil {
		keys = ", changed: " + strings.Join(e.Data.Changed, ", ")
	}
	checked("event %d of %s is %s%s", e.Data.Version, e.Subject, e.Type, keys)
	return nil
}

func (d *demo) awaitOutcomes(ctx context.Context, object schema.Filter, n int) error {
	return testwait.Until(ctx, "the action", func() error {
		outcomes, err := testenv.ReadOutcomes(ctx, d.js, object)
		if err == nil && len(outcomes) < n {
			err = fmt.Errorf("%d outcomes of %d", len(outcomes), n)
		}
		return err
	})
}

func (d *demo) expectRolls(ctx context.Context, n int) error {
	if err := d.awaitOutcomes(ctx, db, n); err != nil {
		return err
	}
	api, err := d.cluster.Client.AppsV1().Deployments("payments").Get(ctx, "api", metav1.GetOptions{})
	if err != nil {
		return err
	}
	stamp := api.Spec.Template.Annotations["secretbus.io/restarted-for"]
	if api.Generation != int64(n+1) || (stamp != "") != (n > 0) {
		return fmt.Errorf("want %d rolls of payments/api; it has the generation %d and the stamp %q", n, api.Generation, stamp)
	}
	if n == 0 {
		checked("Deployment payments/api is untouched, at generation %d", api.Generation)
	} else {
		checked("Deployment payments/api rolled to generation %d, for %s", api.Generation, stamp)
	}
	return nil
}
