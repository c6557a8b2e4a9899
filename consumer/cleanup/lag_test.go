package cleanup

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestADeletionThatTheLeaderHasYetToStoreIsNotDropped(t *testing.T) {
	server := natstest.New(t)
	testwait.Must(t, bus.New(server.JS, zerolog.Nop()).Prepare(t.Context()))
	object := member("", "east")
	created := schema.NewEvent(schema.TypeCreated, at(0), schema.Data{Object: object, UID: "1", Version: 1, State: schema.StatePresent})
	deleted := schema.NewEvent(schema.TypeDeleted, at(1), schema.Data{Object: object, UID: "1", Version: 2, State: schema.StateGone})
	for _, e := range []schema.Event{created, deleted} {
		payload, err := json.Marshal(e)
		testwait.Must(t, err)
		_, err = server.JS.PublishMsg(t.Context(), bus.NewMessage(object.EventSubject(), payload))
		testwait.Must(t, err)
	}
	lag := natstest.NewLag(t, server, schema.EventStream)
	lag.Set(1)
	c := &Cleaner{bus: bus.New(lag.JS, zerolog.Nop()), rules: []rule{mustCompile(t, Rule{When: hubCluster, Delete: []Target{ownSecret}})}}

	err := c.handle(t.Context(), consumer.Delivery{Event: deleted})
	if wait, ok := errors.AsType[*consumer.WaitError](err); !ok || wait.ForOperator {
		t.Errorf("the verdict is %v, want a wait", err)
	}
}
