package consumer_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestAStandbyTakesOverFromAnInstanceThatIsCutOff(t *testing.T) {
	r := newRig(t)
	proxy := testproxy.New(t, r.server.Addr())
	firstStopped := make(chan struct{})
	r.startOn(natstest.NewClient(t, "nats://"+proxy.Addr()), consumer.Config{}, func(ctx context.Context, d consumer.Delivery) error {
		if label(d) != "a/2" {
			return nil
		}
		<-ctx.Done()
		close(firstStopped)
		return ctx.Err()
	})
	standby := rigOn(t, r.js)
	standby.start(consumer.Config{}, func(context.Context, consumer.Delivery) error {
		select {
		case <-firstStopped:
		default:
			t.Error("two instances were active at once")
		}
		return nil
	})
	r.publish("a", "a", "a", "b")
	r.await("a/2")
	r.summary("b to be done", func(s ledger.Summary) bool {
		return s.Cursor.Seq == 4 && len(s.Pending) == 1 && s.Pending[object("a").EventSubject()].Seq == 1
	})
	proxy.Refuse()
	standby.await("a/3")
	standby.settle(0)
	standby.expect("a/2", "a/3")
	r.expect("a/1", "a/2", "b/1")
}

func TestOneNameOnTwoClustersIsTwoConsumers(t *testing.T) {
	r := newRig(t)
	other := rigOn(t, r.js)
	r.start(consumer.Config{}, nil)
	other.start(consumer.Config{Cluster: "spoke.1"}, nil)
	r.publish("a")
	r.await("a/1")
	other.await("a/1")
}

func TestNothingIsMissedOrRepeatedWhenTheBusFails(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*rig, natstest.Snapshot) error{
		"restart": func(r *rig, _ natstest.Snapshot) error { r.server.Stop(); return r.server.Start() },
		"wipe":    func(r *rig, _ natstest.Snapshot) error { return r.server.Wipe() },
		"restore": func(r *rig, earlier natstest.Snapshot) error { return r.server.Restore(earlier) },
		"delete":  func(r *rig, _ natstest.Snapshot) error { return r.js.DeleteStream(r.t.Context(), schema.EventStream) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.start(consumer.Config{}, nil)
			r.publish("a")
			r.settle(0)
			earlier, err := r.server.Snapshot()
			testwait.Must(t, err)
			r.publish("a", "a")
			r.settle(0)
			testwait.Must(t, fault(r, earlier))
			// These take sequences that the consumer has already passed.
			r.publish("b", "b", "b", "b")
			r.await("b/4")
			r.settle(0)
			r.expect("a/1", "a/2", "a/3", "b/1", "b/2", "b/3", "b/4")
		})
	}
}

func TestHeldWorkOutlivesTheLog(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, holdFirst)
	r.publish("b", "b", "a")
	r.settle(2)
	testwait.Must(t, r.js.DeleteStream(t.Context(), schema.EventStream))
	r.publish("a")
	for _, h := range r.summary("the rewind", func(s ledger.Summary) bool { return s.Epoch == 1 }).Held {
		testwait.Must(t, r.ledger.Release(t.Context(), h))
	}
	r.await("a/2")
	r.settle(0)
	r.expect("a/1", "a/1", "a/2", "b/1", "b/1")
}

func TestHeldWorkOutlivesAWipeOfTheBus(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, holdFirst)
	r.publish("a")
	r.settle(1)
	testwait.Must(t, r.server.Wipe())
	testwait.Must(t, r.ledger.Release(t.Context(), r.settle(1).Held[0]))
	r.settle(0)
	r.expect("a/1", "a/1")
}

func TestEachNodeOfAClusterMayDie(t *testing.T) {
	t.Parallel()
	cluster := natstest.NewCluster(t)
	r := rigOn(t, cluster.JS)
	testwait.Must(t, r.bus.Await(t.Context(), 3))
	testwait.Must(t, r.bus.AwaitReplicas(t.Context()))
	r.start(consumer.Config{}, nil)
	var want []string
	for i, node := range cluster.Nodes {
		node.Stop()
		r.publish("a")
		want = append(want, fmt.Sprint("a/", i+1))
		r.await(want[i])
		testwait.Must(t, node.Start())
		testwait.Must(t, cluster.Ready())
	}
	r.settle(0)
	r.expect(want...)
}

func TestAHalfImportedLogIsNotActedOn(t *testing.T) {
	r := newRig(t)
	r.start(consumer.Config{}, func(ctx context.Context, _ consumer.Delivery) error {
		if err := r.bus.CheckImport(ctx); err != nil {
			t.Errorf("called during the import: %v", err)
		}
		return nil
	})
	r.publish("before")
	r.settle(0)
	testwait.Must(t, r.bus.Clusters.Put(t.Context(), bus.ImportKey, "under way", 0))
	event := schema.NewEvent(schema.TypeObserved, r.settle(0).FirstStart, schema.Data{Object: object("a"), Version: 1, State: schema.StatePresent})
	msg := bus.NewMessage(event.Data.EventSubject(), encode(t, event))
	msg.Header.Set(bus.ImportHeader, "1")
	_, err := r.js.PublishMsg(t.Context(), msg)
	testwait.Must(t, err)
	seen := r.summary("the lease", func(ledger.Summary) bool { return true }).LastSeen
	r.summary("a renewal", func(s ledger.Summary) bool { return s.LastSeen.After(seen) })
	testwait.Must(t, r.bus.Clusters.Delete(t.Context(), bus.ImportKey))
	r.await("a/1")
}
