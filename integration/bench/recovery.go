package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/schema"
)

const (
	// outage is long enough for every backoff to reach its cap.
	outage        = 12 * time.Second
	writesPerKill = 40
	kills         = 5
)

// recoverySite is a small cluster of its own, since its servers get stopped.
type recoverySite struct {
	*site
	cluster *testenv.Cluster
	writes  int
}

func (b *bench) recovery(ctx context.Context) (err error) {
	s := &recoverySite{cluster: &testenv.Cluster{}}
	if err := s.cluster.Start(ctx); err != nil {
		return err
	}
	b.later(s.cluster.Close)
	if err := s.cluster.CreateNamespace(ctx, namespace); err != nil {
		return err
	}
	if _, err := s.cluster.Client.CoreV1().Secrets(namespace).Create(ctx, newSecret(0, 64), metav1.CreateOptions{}); err != nil {
		return err
	}
	if s.site, err = b.newSite(ctx, s.cluster.Kubeconfig); err != nil {
		return err
	}
	if _, err := s.start(ctx, "produce"); err != nil {
		return err
	}
	for _, m := range []struct {
		what    string
		limit   time.Duration
		measure func(context.Context) (time.Duration, error)
	}{
		{"slowest event while a replica is killed", time.Second, s.killReplicas},
		{"first event after NATS returns", 5 * time.Second, s.withoutNATS},
		{"first event after the API server returns", 5 * time.Second, s.withoutAPIServer},
		{"standby takes over from a killed consumer", 10 * time.Second, s.killConsumer},
	} {
		took, err := m.measure(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", m.what, err)
		}
		b.figure(m.what, "ms", milliseconds(took), atMost(milliseconds(m.limit)))
	}
	return nil
}

func (s *recoverySite) write(ctx context.Context) (*corev1.Secret, error) {
	s.writes++
	return s.cluster.EditSecret(ctx, namespace, secretName(0), func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{"n": fmt.Append(nil, s.writes)}
	})
}

func (s *recoverySite) awaitEvent(ctx context.Context, secret *corev1.Secret) error {
	subject := schema.Object{Cluster: "default", Kind: "Secret", Namespace: namespace, Name: secret.Name}.EventSubject()
	return poll(ctx, "the event", pollEvery, func() (bool, error) {
		e, _, err := s.Latest(ctx, subject)
		if errors.Is(err, bus.ErrNotFound) {
			err = nil
		}
		return e.Data.ResourceVersion == secret.ResourceVersion, err
	})
}

// timeWrite returns how long a write takes to become a stored event.
func (s *recoverySite) timeWrite(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	secret, err := s.write(ctx)
	if err == nil {
		err = s.awaitEvent(ctx, secret)
	}
	return time.Since(began), err
}

func (s *recoverySite) killReplicas(ctx context.Context) (slowest time.Duration, _ error) {
	for range kills {
		replica, err := s.start(ctx, "produce")
		if err != nil {
			return 0, err
		}
		for i := range writesPerKill {
			if i == writesPerKill/2 {
				go replica.processes[0].Kill()
			}
			took, err := s.timeWrite(ctx)
			if err != nil {
				return 0, err
			}
			slowest = max(slowest, took)
		}
	}
	return slowest, nil
}

func (s *recoverySite) withoutNATS(ctx context.Context) (time.Duration, error) {
	s.server.Kill()
	s.server = nil
	secret, err := s.write(ctx)
	if err := errors.Join(err, sleep(ctx, outage)); err != nil {
		return 0, err
	}
	if err := s.startNATS(ctx, "always"); err != nil {
		return 0, err
	}
	began := time.Now()
	err = s.awaitEvent(ctx, secret)
	return time.Since(began), err
}

func (s *recoverySite) withoutAPIServer(ctx context.Context) (time.Duration, error) {
	s.cluster.StopAPIServer()
	if err := errors.Join(sleep(ctx, outage), s.cluster.StartAPIServer(ctx)); err != nil {
		return 0, err
	}
	return s.timeWrite(ctx)
}

func (s *recoverySite) killConsumer(ctx context.Context) (time.Duration, error) {
	active, err := s.start(ctx, "consume restart")
	if err != nil {
		return 0, err
	}
	if _, err := s.start(ctx, "consume restart"); err != nil {
		return 0, err
	}
	restart := ledger.New(s.Bus, "default", "restart")
	before, _, err := restart.State(ctx)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	active.processes[0].Kill()
	err = poll(ctx, "a new holder", pollEvery, func() (bool, error) {
		now, _, err := restart.State(ctx)
		return now.Holder != before.Holder, err
	})
	return time.Since(began), err
}
