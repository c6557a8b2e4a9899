package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// The namespaces of deploy/stack/example.yaml.
const (
	apps  = "example"
	fleet = "example-fleet"
)

// trial works the example.
type trial struct {
	*stack
	rotations int
}

func (t *trial) applyExample(ctx context.Context) error {
	kubectl, err := testenv.Tool("kubectl")
	if err != nil {
		return err
	}
	_, err = t.run(ctx, kubectl, "--kubeconfig", filepath.Join(t.home, ".stack", "kubeconfig"), "--cache-dir", t.home,
		"apply", "--filename", "deploy/stack/example.yaml")
	if err != nil {
		return err
	}
	return testwait.Until(ctx, "an event for each of the example's three Secrets and two ConfigMaps", func() error {
		_, appsErr := t.events(ctx, schema.Filter{Namespace: apps}, 1)
		_, fleetErr := t.events(ctx, schema.Filter{Namespace: fleet}, 4)
		return errors.Join(appsErr, fleetErr)
	})
}

func (t *trial) rotate(ctx context.Context) error {
	if err := t.changePassword(ctx); err != nil {
		return err
	}
	return t.awaitRoll(ctx)
}

func (t *trial) deregister(ctx context.Context) error {
	if err := t.kube.CoreV1().ConfigMaps(fleet).Delete(ctx, "east", metav1.DeleteOptions{}); err != nil {
		return err
	}
	if err := t.awaitGone(ctx, "east-credentials"); err != nil {
		return err
	}
	_, err := t.kube.CoreV1().Secrets(fleet).Get(ctx, "west-credentials", metav1.GetOptions{})
	return err
}

func (t *trial) outage(ctx context.Context) error {
	before, err := testenv.ReadEvents(ctx, t.js, schema.Filter{})
	if err != nil {
		return err
	}
	services := []string{"producer", "restart", "cleanup", "subscriber", "nats"}
	if os.Getenv("PROFILE") == "ha" {
		services = append(services, "producer-2", "nats-2", "nats-3")
	}
	if _, err := t.compose(ctx, append([]string{"kill"}, services...)...); err != nil {
		return err
	}
	if err := errors.Join(t.changePassword(ctx), t.kube.CoreV1().ConfigMaps(fleet).Delete(ctx, "west", metav1.DeleteOptions{})); err != nil {
		return err
	}
	// With every container gone, only the volumes can carry anything over.
	if _, err := t.compose(ctx, "down", "--timeout", "0"); err != nil {
		return err
	}
	if _, err := t.compose(ctx, "up", "--detach"); err != nil {
		return err
	}
	if err := errors.Join(t.awaitRoll(ctx), t.awaitGone(ctx, "west-credentials")); err != nil {
		return err
	}
	// One more rotation is the barrier: whatever was to be repeated comes before it.
	if err := t.rotate(ctx); err != nil {
		return err
	}
	return testwait.Until(ctx, "the old log and exactly four more events", func() error {
		after, err := t.events(ctx, schema.Filter{}, len(before)+4)
		if err == nil && !slices.EqualFunc(before, after[:len(before)], func(a, b schema.Event) bool { return a.ID == b.ID }) {
			return errors.New("the old events have changed")
		}
		return err
	})
}

func (t *trial) failOver(ctx context.Context) error {
	if _, err := t.compose(ctx, "kill", "nats-2", "producer"); err != nil {
		return err
	}
	return t.rotate(ctx)
}

func (t *trial) changePassword(ctx context.Context) error {
	t.rotations++
	patch := fmt.Appendf(nil, `{"stringData": {"password": "rotation-%d"}}`, t.rotations)
	_, err := t.kube.CoreV1().Secrets(apps).Patch(ctx, "db", types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// awaitRoll waits until each rotation so far is one event and one roll, and the subscriber has the last.
func (t *trial) awaitRoll(ctx context.Context) error {
	var events []schema.Event
	err := testwait.Until(ctx, "one event and one roll for each rotation", func() (err error) {
		if events, err = t.events(ctx, schema.Filter{Namespace: apps, Name: "db"}, 1+t.rotations); err != nil {
			return err
		}
		web, err := t.kube.AppsV1().Deployments(apps).Get(ctx, "web", metav1.GetOptions{})
		if err == nil && web.Generation != int64(1+t.rotations) {
			return fmt.Errorf("%d rolls after %d rotations", web.Generation-1, t.rotations)
		}
		return err
	})
	if err != nil {
		return err
	}
	return testwait.Until(ctx, "the subscriber to print the event", func() error {
		logs, err := t.compose(ctx, "logs", "--no-color", "subscriber")
		if err == nil && !strings.Contains(logs, events[t.rotations].ID) {
			return fmt.Errorf("it has printed:\n%s", logs)
		}
		return err
	})
}

func (t *trial) awaitGone(ctx context.Context, secret string) error {
	return testwait.Until(ctx, secret+" to be deleted", func() error {
		_, err := t.kube.CoreV1().Secrets(fleet).Get(ctx, secret, metav1.GetOptions{})
		return testenv.Gone(err)
	})
}

// events fails unless exactly so many pass the filter.
func (t *trial) events(ctx context.Context, filter schema.Filter, want int) ([]schema.Event, error) {
	events, err := testenv.ReadEvents(ctx, t.js, filter)
	if err == nil && len(events) != want {
		err = fmt.Errorf("%d events on %s, want %d", len(events), filter.EventSubject(), want)
	}
	return events, err
}
