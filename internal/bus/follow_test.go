package bus

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// say stores each word on the subject of its first letter.
func say(t *testing.T, js jetstream.JetStream, words ...string) {
	t.Helper()
	for _, word := range words {
		testwait.Eventually(t, "a publish", func() error {
			_, err := js.Publish(t.Context(), subjectOf(word), []byte(word))
			return err
		})
	}
}

func subjectOf(word string) string { return "secretbus.v1.events.c.secret.ns." + word[:1] }

func follow(t *testing.T, b *Bus) (words <-chan string, ended <-chan error) {
	heard, done := make(chan string, 5000), make(chan error, 1)
	go func() {
		done <- b.Events.Follow(t.Context(), Query{}, func(m Message) error {
			heard <- string(m.Data)
			return nil
		})
	}()
	return heard, done
}

func TestReadEndsAtTheEndAsOfItsStart(t *testing.T) {
	b, s := prepared(t)
	say(t, s.JS, "a1", "b1", "a2", "c1")
	first, err := b.Events.Next(t.Context(), schema.EventSubjects, Position{})
	testwait.Must(t, err)
	for name, c := range map[string]struct {
		query Query
		want  []string
	}{
		"all":              {Query{}, []string{"a1", "b1", "a2", "c1"}},
		"last per subject": {Query{LastPerSubject: true}, []string{"b1", "a2", "c1"}},
		"after a sequence": {Query{After: first.Position}, []string{"b1", "a2", "c1"}},
		"after a time":     {Query{After: Position{Stored: first.Stored}}, []string{"b1", "a2", "c1"}},
		"two subjects":     {Query{Subjects: []string{subjectOf("c"), subjectOf("b")}}, []string{"b1", "c1"}},
		"crossing filters": {Query{Subjects: []string{"secretbus.v1.events.*.*.ns.a", "secretbus.v1.events.c.*.*.a"}}, []string{"a1", "a2"}},
		"no match":         {Query{Subjects: []string{subjectOf("z")}}, nil},
	} {
		var got []string
		testwait.Must(t, b.Events.Read(t.Context(), c.query, func(m Message) error {
			got = append(got, string(m.Data))
			return nil
		}))
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: read %v, want %v", name, got, c.want)
		}
	}
	read := 0
	testwait.Must(t, b.Events.Read(t.Context(), Query{}, func(Message) error {
		read++
		say(t, s.JS, "a3")
		return nil
	}))
	if read != 4 {
		t.Errorf("read %d messages of a log that had 4", read)
	}
}

func TestFollowMissesNothingAcrossCutConnections(t *testing.T) {
	_, s := prepared(t)
	proxy := testproxy.New(t, s.Addr())
	words, _ := follow(t, New(natstest.NewClient(t, "nats://"+proxy.Addr()), zerolog.Nop()))
	for round := range 3 {
		var batch []string
		for i := range 200 {
			batch = append(batch, "a"+strconv.Itoa(round*200+i))
		}
		say(t, s.JS, batch[:100]...)
		proxy.Cut()
		say(t, s.JS, batch[100:]...)
		for _, want := range batch {
			if got := testwait.Receive(t, want, words); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestFollowNoticesARewind(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(context.Context, *Bus, *natstest.Server, natstest.Snapshot) error{
		"restore": func(_ context.Context, _ *Bus, s *natstest.Server, earlier natstest.Snapshot) error {
			return s.Restore(earlier)
		},
		"made again": func(ctx context.Context, b *Bus, s *natstest.Server, _ natstest.Snapshot) error {
			return errors.Join(s.JS.DeleteStream(ctx, schema.EventStream), b.Prepare(ctx))
		},
		"purge": func(ctx context.Context, b *Bus, _ *natstest.Server, _ natstest.Snapshot) error {
			_, err := b.Events.Purge(ctx, schema.EventSubjects, 3)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			b, s := prepared(t)
			say(t, s.JS, "a1")
			earlier, err := s.Snapshot()
			testwait.Must(t, err)
			say(t, s.JS, "a2")
			words, ended := follow(t, b)
			testwait.Receive(t, "a1", words)
			testwait.Receive(t, "a2", words)
			testwait.Must(t, fault(t.Context(), b, s, earlier))
			say(t, s.JS, "b1", "b2", "b3")
			if err := testwait.Receive(t, "Follow to end", ended); !errors.Is(err, ErrRewound) {
				t.Errorf("Follow ended with %v", err)
			}
		})
	}
}

func TestCovers(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a.>", "a.b.c"}: true, {"a.>", "a"}: false, {"a.*", "a.b"}: true, {"a.*", "a.>"}: false,
		{"a.*", "a.*"}: true, {"a.b", "a.*"}: false, {"a.*", "a.b.c"}: false, {"a.*.c", "a.b"}: false,
	} {
		if Covers(pair[0], pair[1]) != want {
			t.Errorf("Covers(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}
