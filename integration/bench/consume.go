package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

const versionsPerSecret = 10

// consume sets each way to read the log beside the fastest that JetStream has:
// an ordered consumer that neither decodes nor acknowledges.
func (b *bench) consume(ctx context.Context) error {
	b.dropShared()
	s, err := b.newSite(ctx, "")
	if err != nil {
		return err
	}
	events := b.secrets * versionsPerSecret
	if err := s.fill(ctx, b.secrets); err != nil {
		return err
	}
	readers := []struct {
		what  string
		read  func(ctx context.Context, events int) error
		rates samples
	}{
		{read: s.readBare},
		{what: "a consumer with an empty handler", read: s.readConsumer},
		{what: "a replay with an empty handler", read: s.readReplay},
		{what: "secretbus export", read: s.readExport},
	}
	var contenders []func() error
	for i, r := range readers {
		contenders = append(contenders, func() error {
			began := time.Now()
			err := r.read(ctx, events)
			readers[i].rates.add(float64(events) / time.Since(began).Seconds())
			return err
		})
	}
	if err := b.alternate(5, contenders...); err != nil {
		return err
	}
	for _, r := range readers[1:] {
		b.ratio(fmt.Sprintf("%s, median of %d", r.what, len(r.rates)), "events/s", r.rates.median(), readers[0].rates.median(), atLeast(0.5))
	}
	return nil
}

// fill stores a history. Only while it does is fsync off.
func (s *site) fill(ctx context.Context, secrets int) error {
	s.bench.say("storing %d events", secrets*versionsPerSecret)
	if err := s.startNATS(ctx, "2m"); err != nil {
		return err
	}
	for version := range uint64(versionsPerSecret) {
		messages := make([]*nats.Msg, secrets)
		for i := range messages {
			e := updated(i, version+1)
			payload, err := json.Marshal(e)
			if err != nil {
				return err
			}
			messages[i] = bus.NewMessage(e.Data.EventSubject(), payload)
		}
		if err := s.pipeline(ctx, messages); err != nil {
			return err
		}
	}
	if err := s.startNATS(ctx, "always"); err != nil {
		return err
	}
	return s.expectEvents(ctx, secrets*versionsPerSecret)
}

// updated is the event for a change to one key of a Secret.
func updated(secret int, version uint64) schema.Event {
	now, sum := time.Now().UTC().Truncate(time.Microsecond), fmt.Sprintf("%032x", version)
	d := schema.Data{
		Object: schema.Object{Cluster: "default", APIVersion: "v1", Kind: "Secret", Namespace: namespace, Name: secretName(secret)},
		UID:    string(uuid.NewUUID()), ResourceVersion: fmt.Sprint(version), CreatedAt: now.Truncate(time.Hour),
		Version: version, State: schema.StatePresent, KeyID: sum[:16], Fingerprint: sum, ChangedAt: now,
		Keys: map[string]schema.Key{"key-0": {Fingerprint: sum, ChangedAt: now}}, Changed: []string{"key-0"},
	}
	for key := 1; key < secretKeys; key++ {
		d.Keys[fmt.Sprint("key-", key)] = schema.Key{Fingerprint: sum}
	}
	return schema.NewEvent(schema.TypeUpdated, now, d)
}

func (s *site) readBare(ctx context.Context, events int) error {
	c, err := s.JetStream().OrderedConsumer(ctx, schema.EventStream, jetstream.OrderedConsumerConfig{})
	if err != nil {
		return err
	}
	messages, err := c.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for i := 0; i < events && err == nil; i++ {
		_, err = messages.Next()
	}
	return err
}

func (s *site) readConsumer(ctx context.Context, events int) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var handled atomic.Int64
	c, err := consumer.New(s.JetStream(), consumer.Config{Name: rand.Text(), Start: consumer.StartBeginning},
		consumer.HandlerFunc(func(context.Context, consumer.Delivery) error {
			if handled.Add(1) == int64(events) {
				stop()
			}
			return nil
		}))
	if err != nil {
		return err
	}
	err = c.Run(ctx)
	return allRead(int(handled.Load()), events, err)
}

func (s *site) readReplay(ctx context.Context, events int) error {
	handled := 0
	err := consumer.Replay(ctx, s.JetStream(), consumer.ReplayConfig{}, consumer.HandlerFunc(func(context.Context, consumer.Delivery) error {
		handled++
		return nil
	}))
	return allRead(handled, events, err)
}

// readExport includes the start of the process, and a pipe to this one.
func (s *site) readExport(ctx context.Context, events int) error {
	program, err := testenv.Binary()
	if err != nil {
		return err
	}
	var lines lineCounter
	cmd := s.home.Command(program, "export")
	cmd.Stdout = &lines
	p, err := s.adopt(s.home.Start(cmd))
	if err != nil {
		return err
	}
	if code, err := p.Wait(ctx); err != nil {
		return err
	} else if code != 0 {
		return alive(p)
	}
	return allRead(int(lines), events, nil)
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

func allRead(read, events int, err error) error {
	if err == nil && read != events {
		err = fmt.Errorf("%d events were read, not %d", read, events)
	}
	return err
}
