package testenv_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestLogIsReadInOrderAcrossHoles(t *testing.T) {
	t.Parallel()
	js := natstest.New(t).JS
	if events := testenv.Events(t, js, schema.Filter{}); len(events) != 0 {
		t.Fatalf("with no stream: got %v", events)
	}
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: schema.EventStream, Subjects: []string{schema.EventSubjects}})
	testwait.Must(t, err)
	for _, body := range []string{"a1", "b1", "a2", "a3", "b2"} {
		_, err := js.Publish(t.Context(), "secretbus.v1.events.c.secret.ns."+body[:1], []byte(body))
		testwait.Must(t, err)
	}
	testwait.Must(t, stream.DeleteMsg(t.Context(), 3))

	messages, err := testenv.ReadMessages(t.Context(), js, schema.EventStream, "secretbus.v1.events.*.*.*.a")
	testwait.Must(t, err)
	var got []string
	for _, msg := range messages {
		got = append(got, string(msg.Data))
	}
	if strings.Join(got, " ") != "a1 a3" {
		t.Errorf("got %v, want a1 and a3", got)
	}
	if _, err := testenv.ReadEvents(t.Context(), js, schema.Filter{}); err == nil {
		t.Error("junk was read as events")
	}
}
