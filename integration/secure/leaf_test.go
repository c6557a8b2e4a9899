package secure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// hub is the shipped configuration with the domain "hub" and a port for leaf nodes.
type hub struct {
	*natstest.Server
	leafPort int
}

func newHub(t *testing.T) hub {
	t.Helper()
	port := must(freeport.Port())
	return hub{lockedBus(t, natstest.WithServer(func(o *server.Options) {
		o.JetStreamDomain, o.LeafNode.Host, o.LeafNode.Port = "hub", freeport.Host, port
		o.LeafNode.AuthTimeout = testwait.Deadline.Seconds()
	})), port}
}

// leaf starts a server with a JetStream of its own, which logs in to the hub as user.
func (h hub) leaf(t *testing.T, user string) *natstest.Server {
	t.Helper()
	config := fmt.Sprintf(`server_name: %[1]s, jetstream {domain: edge}, leafnodes {remotes: [{url: "nats://%[1]s:%s@%s:%d"}]}`,
		user, password(user), freeport.Host, h.leafPort)
	return natstest.New(t, configFile(t, writeFile(t, config)))
}

func TestPipelineWorksThroughLeafNodesWithADomain(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	p := newPipeline(t, h.URL())
	p.Setenv("SECRETBUS_NATS_DOMAIN", "hub")
	leaf := h.leaf(t, "cleanup")
	processes := []*testenv.Process{
		p.Serve("produce", "--nats", h.leaf(t, "producer").URL()),
		p.Serve("consume", "restart", "--nats", h.leaf(t, "restart").URL()),
		p.Serve("consume", "cleanup", "--nats", leaf.URL()),
	}
	p.exercise(t, h.JS)
	p.stopUndenied(t, processes...)

	if _, err := leaf.JS.Stream(t.Context(), schema.EventStream); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("the leaf's own JetStream: %v; want no stream", err)
	}
	wantFailure(t, p.Run("init", "--nats", leaf.URL(), "--nats-domain", "hob"), `domain "hob" does not answer`)
}

func TestADomainGivesNoRightToWrite(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	storeEvent(t, h.JS, "db")
	before := stored(t, h.JS)
	leaf := h.leaf(t, "subscriber").JS.Conn()
	viaLeaf := must(jetstream.NewWithDomain(leaf, "hub"))
	barrier := func() error {
		ctx, cancel := context.WithTimeout(t.Context(), testwait.Deadline/20)
		defer cancel()
		_, err := viaLeaf.Stream(ctx, schema.EventStream)
		return err
	}
	testwait.Eventually(t, "the leaf to connect", barrier)

	direct := login(t, h.URL(), "subscriber").Conn()
	answers := must(leaf.SubscribeSync("_INBOX.answers"))
	for _, nc := range []*nats.Conn{leaf, direct} {
		for _, subject := range []string{
			eventSubject, heartbeatSubject, "$JS.hub.API." + heartbeatSubject, "$JS.hub.API." + orderSubject,
			"$JS.hub.API.STREAM.PURGE." + schema.EventStream, "$JS.hub.API.STREAM.DELETE." + schema.EventStream,
			"$JS.hub.API.CONSUMER.NAMES." + schema.EventStream,
		} {
			testwait.Must(t, nc.PublishRequest(subject, answers.Subject, nil))
		}
		testwait.Must(t, nc.FlushTimeout(testwait.Deadline))
	}
	redirect(t, viaLeaf, schema.EventStream, eventSubject)

	if after := stored(t, h.JS); !slices.Equal(after, before) {
		t.Errorf("the bus held %q, and now %q", before, after)
	}
	count, _, err := answers.Pending()
	testwait.Must(t, err)
	for range count {
		if answer, err := answers.NextMsg(testwait.Deadline); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("a forbidden request was answered: %+v, %v", answer, err)
		}
	}
}
