package restart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestAThousandWritesGiveAHandfulOfRolls(t *testing.T) {
	t.Parallel()
	r := newRig(t, "cooldown: 500ms")
	r.secrets("db")
	r.deploy("web", "db")
	r.start()

	// A cooldown ends by itself, and what it held then rolls.
	r.change("db", "a")
	r.awaitRolls(rolls{"web": 1})
	secret := r.write("db", "a")
	r.awaitRolls(rolls{"web": 2})

	for i := range 1000 {
		var err error
		secret.Data["a"], secret.ManagedFields = fmt.Append(nil, "v", i), nil
		secret, err = cluster.Client.CoreV1().Secrets(r.Name).Update(t.Context(), secret, metav1.UpdateOptions{})
		testwait.Must(t, err)
	}
	event := r.logged(secret)
	// The last cooldown is as long as all the writes took, so it is turned off rather than waited out.
	r.shell.Stop(r.consumer)
	r.configure()
	r.consume()
	r.settle()
	if n := r.rolls()["web"] - 2; n < 1 || n > 12 {
		t.Errorf("%d rolls", n)
	}
	if stamps := r.stamps("web"); !strings.Contains(stamps, event.Data.ChangedAt.Format(time.RFC3339Nano)) {
		t.Errorf("the last roll was for %s, and the last write at %s", stamps, event.Data.ChangedAt)
	}
}

func TestACooldownSurvivesACrashAndDelaysNoOtherSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t, "cooldown: 1h")
	r.secrets("db", "api", "calm")
	r.deploy("web", "db", "api")
	r.deploy("other", "calm")
	r.start()

	r.change("db", "a")
	r.expect(rolls{"web": 1})
	r.change("db", "a")
	r.change("api", "a")
	r.awaitHeld(2, "cooldown")
	r.consumer.Kill()

	r.consume()
	r.change("db", "b")
	r.change("calm", "a")
	r.awaitHeld(2, "cooldown")
	r.have(rolls{"web": 1, "other": 1})

	// With the cooldown off, all that waited is one roll.
	r.shell.Stop(r.consumer)
	r.configure()
	r.consume()
	r.expect(rolls{"web": 2})
}

func TestDebounceMergesTwoSecrets(t *testing.T) {
	t.Parallel()
	r := newRig(t, "debounce: 3s")
	r.secrets("db", "api")
	r.deploy("web", "db", "api")
	r.start()

	// Held by the pause, the two changes are together however slow the machine is.
	r.edit("web", annotated("secretbus.io/restart", "auto", "secretbus.io/paused", "true"))
	began := time.Now()
	r.change("db", "a")
	r.change("api", "a")
	r.edit("web", annotated("secretbus.io/restart", "auto"))
	r.expect(rolls{"web": 1})
	r.reported("web", schema.ResultRestarted, schema.ResultRestarted)
	if waited := r.outcomes()[0].Time.Sub(began); waited < 3*time.Second {
		t.Errorf("it rolled after %s", waited)
	}
}

func TestMaxConcurrentHoldsAcrossAFailover(t *testing.T) {
	t.Parallel()
	r := newRig(t, "maxConcurrent: 2")
	r.secrets("db")
	for i := range 4 {
		r.deploy(fmt.Sprint("web-", i), "db")
	}
	r.start()
	r.change("db", "a")
	r.awaitHeld(1, "maxConcurrent")

	first := r.consumer
	r.consume()
	r.shell.Stop(first)
	r.pauseSecret("db", true)
	r.awaitHeld(1, "paused")
	r.pauseSecret("db", false)
	r.awaitHeld(1, "maxConcurrent")
	running := r.rolled()
	if len(running) != 2 {
		t.Fatalf("%v are rolling", running)
	}

	r.finishRollout(running[0])
	testwait.Eventually(t, "the place to be taken", func() error {
		if names := r.rolled(); len(names) != 3 {
			return fmt.Errorf("%v have rolled", names)
		}
		return nil
	})
	r.finishRollout(running[1])
	r.expect(rolls{"web-0": 1, "web-1": 1, "web-2": 1, "web-3": 1})
}

func TestThreeTimeoutsInARowPauseTheConsumer(t *testing.T) {
	t.Parallel()
	r := newRig(t, "maxConcurrent: 1", "rolloutTimeout: 200ms")
	r.secrets("db")
	for i := range 4 {
		r.deploy(fmt.Sprint("web-", i), "db")
	}
	r.start()
	r.change("db", "a")
	testwait.Eventually(t, "the pause", func() error {
		all, err := ledger.List(t.Context(), r.bus)
		if err == nil && !slices.ContainsFunc(all, func(s ledger.Summary) bool { return s.Pause != nil && strings.Contains(s.Pause.Reason, "3 rollouts") }) {
			err = fmt.Errorf("consumers are %+v", all)
		}
		return err
	})
	r.shell.Stop(r.consumer)
	stuck := r.rolled()
	if len(stuck) != 3 {
		t.Fatalf("%v have rolled", stuck)
	}
	r.awaitKubeEvent(stuck[0], "RolloutTimedOut", "200ms")

	r.consume()
	testwait.Must(t, ledger.New(r.bus, "default", "restart").Resume(t.Context()))
	r.expect(rolls{"web-0": 1, "web-1": 1, "web-2": 1, "web-3": 1})
}
