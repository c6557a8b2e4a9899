package producer_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/schema"
)

func TestTransitionsWaitWhileNATSIsAway(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "0"})
	registry := prometheus.NewRegistry()
	r.start(func(s *setup) { s.Metrics = registry })
	r.nats.Stop()
	for _, value := range []string{"1", "0", "2"} {
		r.ns.UpdateSecret("db", data{"k": value})
	}
	r.ns.DeleteSecret("db")
	r.ns.CreateSecret("db", data{"k": "3"})
	r.ns.CreateSecret("fleeting", data{"k": "1"})
	r.ns.DeleteSecret("fleeting")
	r.awaitMetric(registry, "secretbus_producer_backlog", 2)
	r.must(r.nats.Start())
	r.expect("db", "observed updated updated updated deleted created")
	r.expect("fleeting", "created deleted")
	r.awaitMetric(registry, "secretbus_producer_backlog", 0)
}

func TestTransitionsMergePastTheLimitAndKeepTheDeletion(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "0"})
	registry := prometheus.NewRegistry()
	r.start(func(s *setup) { s.Metrics = registry })
	r.nats.Stop()
	const excess = 5
	for i := range decide.MaxQueued + excess {
		r.ns.UpdateSecret("db", data{"k": strconv.Itoa(i + 1)})
	}
	r.ns.DeleteSecret("db")
	r.awaitMetric(registry, "secretbus_producer_merged_total", excess+1)
	r.must(r.nats.Start())
	h := r.await("db", func(h history) error {
		if len(h) == 0 || h.last().State != schema.StateGone {
			return fmt.Errorf("none of %d is the deletion", len(h))
		}
		return nil
	})
	r.equal("the version, after the baseline and a full queue", h.last().Version, uint64(1+decide.MaxQueued))
	r.equal("the deletion was inferred", h.last().Inferred, false)
}

func TestASilentWatchIsReopened(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	link := testproxy.New(t, cluster.Addr())
	r.start(through(cluster.Via(link.Addr())))
	link.Blackhole()
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.expect("db", "observed updated")
}

func TestALostLogIsRebuiltWithNoChanges(t *testing.T) {
	for name, lose := range map[string]func(*rig) error{
		"the server's disk": func(r *rig) error { return r.nats.Wipe() },
		"stream deleted":    func(r *rig) error { return r.js.DeleteStream(r.Context(), schema.EventStream) },
		"stream purged":     func(r *rig) error { return r.purge() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.ns.CreateSecret("old", data{"k": "1"})
			p := r.start()
			r.ns.CreateSecret("young", data{"k": "1"})
			r.ns.UpdateSecret("old", data{"k": "2"})
			r.expect("young", "created")
			r.expect("old", "observed updated")
			rebuilt := func() {
				for _, name := range []string{"old", "young"} {
					r.equal("changedAt is unset", r.expect(name, "observed").last().ChangedAt.IsZero(), true)
				}
			}
			r.must(lose(r))
			rebuilt()
			r.awaitIdle(1)
			p.stop()
			r.must(lose(r))
			r.start()
			rebuilt()
		})
	}
}

func (r *rig) purge(opts ...jetstream.StreamPurgeOpt) error {
	stream, err := r.js.Stream(r.Context(), schema.EventStream)
	if err != nil {
		return err
	}
	return stream.Purge(r.Context(), opts...)
}

func TestARestoredLogCatchesUp(t *testing.T) {
	r := newRig(t)
	r.fiveSecrets()
	r.start()
	backup, err := r.nats.Snapshot()
	r.must(err)
	r.changeAll()
	first := r.expect("changed", "observed updated updated").last()
	r.expect("fleeting", "created deleted")
	r.must(r.nats.Restore(backup))
	r.expectNetChanges()
	r.equal("changedAt, so that nothing rolls twice", r.expect("changed", "observed updated").last().ChangedAt, first.ChangedAt)
}

// forgetful acknowledges one event and does not store it. That is all a producer
// sees of a restore which comes before the event has been read back.
type forgetful struct {
	jetstream.JetStream
	// ack is the sequence to give the next event, or 0 to store it.
	ack atomic.Uint64
}

func (f *forgetful) PublishMsg(ctx context.Context, m *nats.Msg, opts ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	if strings.HasPrefix(m.Subject, strings.TrimSuffix(schema.EventSubjects, ">")) {
		if seq := f.ack.Swap(0); seq != 0 {
			return &jetstream.PubAck{Stream: schema.EventStream, Sequence: seq}, nil
		}
	}
	return f.JetStream.PublishMsg(ctx, m, opts...)
}

func TestAnEventLostBeforeItWasReadBackIsPublishedAgain(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	var link forgetful
	r.start(func(s *setup) {
		s.wrap = func(js jetstream.JetStream) jetstream.JetStream {
			link.JetStream = js
			return &link
		}
	})
	link.ack.Store(2)
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.expect("db", "observed updated")
	r.equal("the acknowledgement still to be given", link.ack.Load(), uint64(0))

	link.ack.Store(3)
	r.ns.DeleteSecret("db")
	r.await("db", func(h history) error {
		if len(h) != 3 || h.last().State != schema.StateGone {
			return fmt.Errorf("they are %q", h)
		}
		return nil
	})
}

func TestALostRecordIsRebuilt(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.start()
	before, _, err := roster.GetRecord(t.Context(), r.bus, clusterName)
	r.must(err)
	r.must(r.js.DeleteKeyValue(t.Context(), "SECRETBUS_CLUSTERS"))
	r.awaitRecord(func(now roster.Record) bool {
		return now.UID == before.UID && now.KeyID == before.KeyID && len(now.Baselines) == 1
	})
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.expect("db", "observed updated")
}

func TestPruningBesideAProducer(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("first", data{"k": "1"})
	r.start()
	r.ns.CreateSecret("db", data{"k": "1"})
	r.ns.DeleteSecret("db")
	subject := r.expect("db", "created deleted").last().EventSubject()
	r.ns.UpdateSecret("first", data{"k": "2"})
	r.expect("first", "observed updated")
	r.must(r.purge(jetstream.WithPurgeSubject(subject)))
	r.ns.CreateSecret("db", data{"k": "2"})
	r.equal("the version", r.expect("db", "created").last().Version, uint64(1))
	r.equal("the number of events", len(r.all()), 3)
}

// importFrom copies another rig's events, as `secretbus import` does.
func (r *rig) importFrom(from *rig) {
	r.Helper()
	messages, err := testenv.ReadMessages(r.Context(), from.js, schema.EventStream, schema.EventSubjects)
	r.must(err)
	for _, m := range messages {
		msg := bus.NewMessage(m.Subject, m.Data)
		msg.Header.Set(bus.ImportHeader, "1")
		_, err := r.js.PublishMsg(r.Context(), msg)
		r.must(err)
	}
}

func TestAnImportedLogIsCarriedOn(t *testing.T) {
	old := newRig(t)
	old.ns.CreateSecret("db", data{"k": "1"})
	p := old.start()
	old.ns.UpdateSecret("db", data{"k": "2"})
	keyID := old.expect("db", "observed updated").last().KeyID
	p.stop()

	r := rigOn(t, cluster)
	r.ns = old.ns
	r.must(r.bus.Prepare(t.Context()))
	r.must(r.bus.Clusters.Put(t.Context(), bus.ImportKey, "under way", 0))
	stranger := r.launch(withKey(secondKey))
	r.awaitRoster("the import to be reported", func(ps []roster.Producer) bool {
		return len(ps) == 1 && strings.Contains(ps[0].Problem, "import") && ps[0].Backlog == 1
	})
	r.importFrom(old)
	r.must(r.bus.Clusters.Delete(t.Context(), bus.ImportKey))
	stranger.refuses("--rebaseline " + keyID)

	r.start()
	r.equal("the log", r.all().String(), "observed updated")
	r.ns.UpdateSecret("db", data{"k": "3"})
	r.expect("db", "observed updated updated")
}
