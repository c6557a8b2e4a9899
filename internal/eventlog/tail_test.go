package eventlog_test

import (
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

// tail returns the events' labels, in a channel that is closed if Tail returns nil.
func tail(t *testing.T, log logtest.Log, f eventlog.Filter) <-chan string {
	t.Helper()
	seen, started, done := make(chan string, 10), make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		err := eventlog.Live{Bus: log.Bus}.Tail(t.Context(), f, t.Errorf, func() { started <- struct{}{} }, func(r eventlog.Record) error {
			seen <- logtest.Label(r.Event)
			return nil
		})
		if err == nil {
			close(seen)
		}
		close(started)
	}()
	t.Cleanup(func() { <-done })
	testwait.Receive(t, "the start", started)
	return seen
}

func wantNext(t *testing.T, seen <-chan string, want ...string) {
	t.Helper()
	for _, label := range want {
		if got := testwait.Receive(t, label, seen); got != label {
			t.Fatalf("got %q, want %q", got, label)
		}
	}
}

func TestTailFollowsALogThatIsWiped(t *testing.T) {
	t.Parallel()
	server := natstest.New(t)
	log := logtest.On(t, server.URL(), 1)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(db, 2, 2))
	seen := tail(t, log, eventlog.Filter{})
	log.Add(logtest.Changed(db, 3, 3))
	wantNext(t, seen, "db:3")

	testwait.Must(t, server.Wipe())
	logtest.On(t, server.URL(), 1).Add(logtest.Changed(tls, 1, 4))
	wantNext(t, seen, "tls:1")
}

func TestTailEndsAtUntil(t *testing.T) {
	t.Parallel()
	log := logtest.New(t)
	log.Add(logtest.Changed(db, 1, 1), logtest.Changed(db, 2, 2), logtest.Changed(db, 3, 3))
	const ended = ""
	wantNext(t, tail(t, log, eventlog.Filter{Until: logtest.Minute(1)}), "db:1", ended)
	wantNext(t, tail(t, log, eventlog.Filter{Since: logtest.Minute(2), Until: time.Now().Add(200 * time.Millisecond)}), "db:2", "db:3", ended)
}
