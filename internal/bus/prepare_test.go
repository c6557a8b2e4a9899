package bus

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func prepared(t *testing.T) (*Bus, *natstest.Server) {
	t.Parallel()
	s := natstest.New(t)
	b := New(s.JS, zerolog.Nop())
	testwait.Must(t, b.Prepare(t.Context()))
	return b, s
}

func TestAnOperatorsSettingsAreKept(t *testing.T) {
	b, s := prepared(t)
	c := b.layout()[0]
	c.MaxMsgsPerSubject, c.MaxBytes, c.AllowDirect, c.Compression = 5, 10<<20, true, jetstream.S2Compression
	_, err := s.JS.UpdateStream(t.Context(), c)
	testwait.Must(t, err)
	testwait.Must(t, s.JS.DeleteStream(t.Context(), schema.OutcomeStream))

	testwait.Must(t, b.Ensure(t.Context(), 1))
	info, err := b.Events.Info(t.Context())
	testwait.Must(t, err)
	if got := info.Config; got.MaxMsgsPerSubject != 5 || got.MaxBytes != 10<<20 || !got.AllowDirect || got.Compression != jetstream.S2Compression {
		t.Errorf("settings are now %+v", got)
	}
	_, err = b.Outcomes.Info(t.Context())
	testwait.Must(t, err)
}

func TestASettingThatBreaksAPromiseIsRefusedByName(t *testing.T) {
	b, s := prepared(t)
	for setting, edit := range map[string]func(*jetstream.StreamConfig){
		"max_age":                 func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"discard":                 func(c *jetstream.StreamConfig) { c.Discard, c.MaxBytes = jetstream.DiscardOld, 10<<20 },
		"discard_new_per_subject": func(c *jetstream.StreamConfig) { c.DiscardNewPerSubject = true },
		"retention":               func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
		"storage":                 func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"persist_mode":            func(c *jetstream.StreamConfig) { c.PersistMode = jetstream.AsyncPersistMode },
		"no_ack":                  func(c *jetstream.StreamConfig) { c.NoAck = true },
		"max_msg_size":            func(c *jetstream.StreamConfig) { c.MaxMsgSize = 4096 },
		"subjects":                func(c *jetstream.StreamConfig) { c.Subjects = []string{"secretbus.v1.events.prod.>"} },
		"metadata " + formatKey:   func(c *jetstream.StreamConfig) { c.Metadata[formatKey] = "2" },
	} {
		c := b.layout()[0]
		edit(&c)
		testwait.Must(t, s.JS.DeleteStream(t.Context(), c.Name))
		_, err := s.JS.CreateStream(t.Context(), c)
		testwait.Must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), testwait.Deadline)
		if err := b.Prepare(ctx); !IsFatal(err) || !strings.Contains(err.Error(), "SECRETBUS_EVENTS: setting "+setting+" is refused") {
			t.Errorf("%s: %v", setting, err)
		}
		cancel()
	}
}

func TestASmallPayloadLimitIsRefused(t *testing.T) {
	t.Parallel()
	s := natstest.New(t, natstest.WithServer(func(o *server.Options) { o.MaxPayload = 64 << 10 }))
	if err := New(s.JS, zerolog.Nop()).Ensure(t.Context(), 0); !IsFatal(err) || !strings.Contains(err.Error(), "max_payload") {
		t.Errorf("got %v", err)
	}
}

func TestAnOldServerIsRefusedByName(t *testing.T) {
	for version, accepted := range map[string]bool{
		"2.9.25": false, "2.11.17": false, "2.12.0": false, "2.12.1": true, "2.12.10": true, "2.15.3-RC.1": true, "3.0.0": true,
	} {
		err := checkVersion(version)
		if accepted != (err == nil) || (err != nil && !strings.Contains(err.Error(), version+" is too old: upgrade it to 2.12.1")) {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestALostStreamComesBackWithItsSiblingsReplicas(t *testing.T) {
	t.Parallel()
	cluster := natstest.NewCluster(t)
	b := New(cluster.JS, zerolog.Nop())
	testwait.Must(t, b.Await(t.Context(), 3))
	testwait.Must(t, cluster.JS.DeleteStream(t.Context(), schema.EventStream))
	testwait.Eventually(t, "three replicas", func() error {
		testwait.Must(t, b.Prepare(t.Context()))
		info, err := b.Events.Info(t.Context())
		if err == nil && info.Config.Replicas != 3 {
			t.Fatalf("the stream came back with %d replicas", info.Config.Replicas)
		}
		return err
	})
}
