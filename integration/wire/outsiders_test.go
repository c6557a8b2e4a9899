package wire_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
)

// The readers in this file know only what docs/events.md says.

type plainEvent struct {
	Type string
	Data struct {
		Name    string
		Version int
		Changed []string
	}
}

func expect(t *testing.T, payload []byte, what string, version int, changed ...string) {
	t.Helper()
	var e plainEvent
	if err := json.Unmarshal(payload, &e); err != nil {
		t.Fatalf("%q: %v", payload, err)
	}
	if e.Type != "io.secretbus.object."+what+".v1" || e.Data.Name != "db.example" || e.Data.Version != version ||
		(changed != nil && !slices.Equal(e.Data.Changed, changed)) {
		t.Fatalf("got %s, want version %d to be %s %v", payload, version, what, changed)
	}
}

func TestACoreSubscriptionHearsEventsLive(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	nc := w.nats.JS.Conn()
	sub, err := nc.SubscribeSync("secretbus.v1.events.prod.secret.*.db_example")
	testwait.Must(t, err)
	testwait.Must(t, nc.Flush())
	w.produce()

	// It hears attempts, so one that the producer repeats comes twice.
	seen := map[int]bool{}
	next := func() []byte {
		for {
			msg, err := sub.NextMsg(testwait.Deadline)
			testwait.Must(t, err)
			var e plainEvent
			testwait.Must(t, json.Unmarshal(msg.Data, &e))
			if !seen[e.Data.Version] {
				seen[e.Data.Version] = true
				return msg.Data
			}
		}
	}
	w.CreateSecret("db.example", testenv.Data{"password": "one"})
	expect(t, next(), "created", 1)
	w.UpdateSecret("db.example", testenv.Data{"password": "two"})
	expect(t, next(), "updated", 2, "password")
	w.DeleteSecret("db.example")
	expect(t, next(), "deleted", 3)
}

func TestTheDocumentedNATSCommandsMakeADurableConsumer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cli, err := testenv.Tool("nats")
	if err != nil {
		t.Fatal("the nats CLI is missing: run `make bin/nats`")
	}
	page := strings.ReplaceAll(readCheckout(t, "docs/events.md"), "\\\n", "")
	documented := func(verb string) []byte {
		t.Helper()
		line := regexp.MustCompile(`(?m)^nats (consumer ` + verb + ` .*)$`).FindStringSubmatch(page)
		if line == nil {
			t.Fatalf("the page has no `nats consumer %s`", verb)
		}
		args := append(strings.Fields(strings.ReplaceAll(line[1], "'", "")), "--timeout", testwait.Deadline.String())
		r := w.shell.Wait(w.shell.StartCommand(w.shell.Home.Command(cli, args...)))
		if r.Code != 0 {
			t.Fatalf("nats %s: %+v", line[1], r)
		}
		return []byte(r.Stdout)
	}

	w.CreateSecret("db.example", testenv.Data{"password": "one"})
	w.produce()
	documented("add")
	expect(t, documented("next"), "observed", 1)

	// No reader runs during these, and each call is a new process.
	w.UpdateSecret("db.example", testenv.Data{"password": "two"})
	w.DeleteSecret("db.example")
	expect(t, documented("next"), "updated", 2, "password")
	expect(t, documented("next"), "deleted", 3)
}
