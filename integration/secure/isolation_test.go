package secure

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

const (
	clustersStream  = "KV_SECRETBUS_CLUSTERS"
	consumersStream = "KV_SECRETBUS_CONSUMERS"

	eventSubject     = "secretbus.v1.events.prod.secret.apps.db"
	heartbeatSubject = "$KV.SECRETBUS_CLUSTERS.prod.producer.p1"
	orderSubject     = "$KV.SECRETBUS_CONSUMERS.prod.cleanup.order.o1"
)

var streams = []string{schema.EventStream, schema.OutcomeStream, clustersStream, "KV_SECRETBUS_WATCHES", consumersStream}

// ownSubject is one that each user may write.
var ownSubject = map[string]string{
	"producer":   "$KV.SECRETBUS_CLUSTERS.prod.own",
	"restart":    "$KV.SECRETBUS_CONSUMERS.prod.restart.own",
	"cleanup":    "$KV.SECRETBUS_CONSUMERS.prod.cleanup.own",
	"subscriber": "$KV.SECRETBUS_CONSUMERS.prod.subscriber.own",
}

// seededBus holds an event, a heartbeat and an operator's order.
func seededBus(t *testing.T) *natstest.Server {
	t.Helper()
	s := lockedBus(t)
	storeEvent(t, s.JS, "db")
	for _, subject := range []string{heartbeatSubject, orderSubject} {
		_, err := s.JS.Publish(t.Context(), subject, []byte(`{"id":"p1"}`))
		testwait.Must(t, err)
	}
	return s
}

// stored lists every message on the bus, as "stream sequence subject".
func stored(t *testing.T, js jetstream.JetStream) (all []string) {
	t.Helper()
	for _, stream := range streams {
		messages, err := testenv.ReadMessages(t.Context(), js, stream, ">")
		testwait.Must(t, err)
		for _, m := range messages {
			all = append(all, fmt.Sprintf("%s %d %s", stream, m.Sequence, m.Subject))
		}
	}
	return all
}

// redirect asks the server, in each way that it offers, to send something to a
// subject: an API answer, a trace, and a stream's messages by pull and by push.
func redirect(t *testing.T, js jetstream.JetStream, stream, to string) {
	t.Helper()
	ctx, nc, api := t.Context(), js.Conn(), "$JS.API."
	if domain := js.Options().Domain; domain != "" {
		api = "$JS." + domain + ".API."
	}
	testwait.Must(t, nc.PublishRequest(api+"STREAM.MSG.GET."+stream, to, []byte(`{"seq":1}`)))
	testwait.Must(t, nc.PublishMsg(&nats.Msg{Subject: api + "INFO", Header: nats.Header{"Nats-Trace-Dest": {to}}}))

	config := jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, InactiveThreshold: time.Hour}
	pull, err := js.CreateConsumer(ctx, stream, config)
	testwait.Must(t, err)
	testwait.Must(t, nc.PublishRequest(api+"CONSUMER.MSG.NEXT."+stream+"."+pull.CachedInfo().Name, to, []byte("1")))

	// The server itself refuses a push into the stream that is read.
	config.DeliverSubject = to
	_, _ = js.CreatePushConsumer(ctx, stream, config)

	// A proper read takes the same paths, and comes after.
	barrier, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
	testwait.Must(t, err)
	_, err = barrier.Next(jetstream.FetchMaxWait(testwait.Deadline))
	testwait.Must(t, err)
}

// Admin shares the streams' account, as every user would with permissions alone.
// This shows that redirect does store messages where accounts do not stop it.
func TestInsideOneAccountRepliesAreStored(t *testing.T) {
	t.Parallel()
	s := seededBus(t)
	original := must(testenv.ReadMessages(t.Context(), s.JS, schema.EventStream, eventSubject))[0]
	redirect(t, s.JS, schema.EventStream, eventSubject)
	testwait.Eventually(t, "junk, and the event a second time", func() error {
		messages, err := testenv.ReadMessages(t.Context(), s.JS, schema.EventStream, eventSubject)
		copies := 0
		for _, m := range messages {
			if bytes.Equal(m.Data, original.Data) {
				copies++
			}
		}
		if copies < 2 || copies == len(messages) {
			return errors.Join(err, fmt.Errorf("%d messages, of which %d are the event", len(messages), copies))
		}
		return nil
	})
}

func TestNoUserCanHaveTheServerWriteForIt(t *testing.T) {
	t.Parallel()
	for user, readable := range map[string][]string{
		"producer":   {schema.EventStream, clustersStream},
		"restart":    {schema.EventStream, consumersStream},
		"cleanup":    {schema.EventStream, consumersStream, clustersStream},
		"subscriber": {schema.EventStream, consumersStream},
	} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			s := seededBus(t)
			before := stored(t, s.JS)
			js := login(t, s.URL(), user)
			targets := []string{ownSubject[user], "secretbus.v1.events.other.secret.apps.db", "$KV.SECRETBUS_CLUSTERS.import"}
			if user != "producer" {
				targets = append(targets, eventSubject, heartbeatSubject)
			}
			if user != "cleanup" {
				targets = append(targets, orderSubject)
			}
			for _, stream := range readable {
				for _, to := range targets {
					redirect(t, js, stream, to)
				}
			}
			for _, m := range stored(t, s.JS) {
				if !slices.Contains(before, m) && !strings.HasSuffix(m, " "+ownSubject[user]) {
					t.Errorf("stored: %s", m)
				}
			}
		})
	}
}

func TestUsersDoNotSeeEachOthersReplies(t *testing.T) {
	t.Parallel()
	s := seededBus(t)
	subscriber := login(t, s.URL(), "subscriber").Conn()
	inboxes, err := subscriber.SubscribeSync("_INBOX.>")
	testwait.Must(t, err)
	testwait.Must(t, subscriber.FlushTimeout(testwait.Deadline))
	for _, user := range []string{"admin", "producer", "cleanup"} {
		_, err := login(t, s.URL(), user).Stream(t.Context(), schema.EventStream)
		testwait.Must(t, err)
	}
	testwait.Must(t, subscriber.PublishRequest("$JS.API.INFO", "_INBOX.own", nil))
	first, err := inboxes.NextMsg(testwait.Deadline)
	testwait.Must(t, err)
	if first.Subject != "_INBOX.own" {
		t.Errorf("subscriber received %s: %s", first.Subject, first.Data)
	}
}
