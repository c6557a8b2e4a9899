package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestDroppedWorkIsNeverDone(t *testing.T) {
	s := newSite(t)
	server := s.onNATS()
	s.ns.CreateSecret("registration", nil)
	s.ns.CreateSecret("credentials", nil)
	s.Stop(s.Serve("produce"))
	s.ns.DeleteSecret("registration")
	s.Serve("produce")
	s.Serve("consume", "cleanup")
	s.awaitStatus("held ls")

	object := s.ns.Name + "/registration"
	s.Output("held", "drop", object, "--dry-run")
	if left := s.Output("held", "ls"); !strings.Contains(left, object) {
		t.Fatalf("after a dry run, held is\n%s", left)
	}
	if receipt := s.Output("held", "drop", object); !strings.Contains(receipt, object+" dropped") {
		t.Errorf("the receipt is %q", receipt)
	}
	// The list leaves out what is about to be dropped, so only the bucket shows that it was.
	s.awaitNoHeldEntry(server.JS)
	if !s.ns.HasSecret("credentials") {
		t.Error("the dropped cleanup was carried out")
	}

	subject := testenv.Events(t, server.JS, schema.Filter{Name: "registration"})[0].Data.EventSubject()
	_, err := server.JS.PublishMsg(t.Context(), bus.NewMessage(subject, []byte("junk")))
	testwait.Must(t, err)
	s.awaitStatus("deadletters ls")
	s.Output("deadletters", "drop", "--all", "--dry-run")
	if left := s.Output("deadletters", "ls"); !strings.Contains(left, subject) {
		t.Fatalf("after a dry run, the dead letters are\n%s", left)
	}
	s.Output("deadletters", "drop", "--all")
	if left := s.Output("deadletters", "ls"); left != "" {
		t.Errorf("dead letters left:\n%s", left)
	}
	s.awaitStatus("")
}

func (s *site) awaitNoHeldEntry(js jetstream.JetStream) {
	s.t.Helper()
	testwait.Eventually(s.t, "the consumer to be done", func() error {
		all, err := ledger.List(s.t.Context(), bus.New(js, zerolog.Nop()))
		for _, c := range all {
			if len(c.Held)+len(c.Orders)+len(c.Pending) > 0 {
				return fmt.Errorf("it has %+v", c)
			}
		}
		return err
	})
}
