// Package logtest writes logs for tests of what reads them.
package logtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// Minute returns a time n minutes into 2 January 2026, UTC.
func Minute(n int) time.Time { return time.Date(2026, time.January, 2, 0, n, 0, 0, time.UTC) }

// Secret names a Secret in the namespace "apps" of the cluster "prod".
func Secret(name string) schema.Object {
	return schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "apps", Name: name}
}

// Changed is an event that creates or changes the key "password" at a [Minute].
// Equal arguments give equal events.
func Changed(o schema.Object, version uint64, minute int) schema.Event {
	eventType := schema.TypeUpdated
	if version == 1 {
		eventType = schema.TypeCreated
	}
	at, mac := Minute(minute), fmt.Sprintf("%032x", version)
	e := schema.NewEvent(eventType, at, schema.Data{
		Object: o, UID: "0b8e6f52-6a51-4c8e-9d0e-7f3a1c2b4d5e", ResourceVersion: fmt.Sprint(version), CreatedAt: Minute(0),
		Version: version, State: schema.StatePresent, KeyID: "5f1c9a3e", Fingerprint: mac, ChangedAt: at,
		Keys:    map[string]schema.Key{"password": {Fingerprint: mac, ChangedAt: at}, "user": {Fingerprint: strings.Repeat("0", len(mac))}},
		Changed: []string{"password"},
	})
	e.ID = fmt.Sprintf("%s-%s-%d-%d", o.Cluster, o.Name, version, minute)
	return e
}

// Deleted is like [Changed], for a deletion.
func Deleted(o schema.Object, version uint64, minute int) schema.Event {
	e := Changed(o, version, minute)
	e.Type, e.Data.State, e.Data.Changed = schema.TypeDeleted, schema.StateGone, nil
	return e
}

// Rounds changes each of so many Secrets in turn, so many times.
func Rounds(objects, versions int) []schema.Event {
	events := make([]schema.Event, 0, objects*versions)
	for version := range versions {
		for i := range objects {
			events = append(events, Changed(Secret(fmt.Sprint("s", i)), uint64(version+1), version))
		}
	}
	return events
}

// Lines is the export of events.
func Lines(events ...schema.Event) string {
	var text strings.Builder
	for _, e := range events {
		_ = json.NewEncoder(&text).Encode(e)
	}
	return text.String()
}

// Log is a bus whose streams exist.
type Log struct {
	*bus.Bus
	URL string
	t   testing.TB
}

// New starts a server with an empty log.
func New(t testing.TB) Log {
	t.Helper()
	return On(t, natstest.New(t).URL(), 1)
}

// On makes the streams on a server or a cluster.
func On(t testing.TB, url string, replicas int) Log {
	t.Helper()
	b := bus.New(natstest.NewClient(t, url), zerolog.Nop())
	testwait.Eventually(t, "the streams", func() error { return b.Ensure(t.Context(), replicas) })
	return Log{Bus: b, URL: url, t: t}
}

// Add stores events.
func (l Log) Add(events ...schema.Event) {
	l.t.Helper()
	for _, e := range events {
		l.AddRaw(e.Data.EventSubject(), strings.TrimSpace(Lines(e)))
	}
}

// AddRaw stores any text on any subject.
func (l Log) AddRaw(subject, payload string) {
	l.t.Helper()
	_, err := l.JetStream().PublishMsg(l.t.Context(), bus.NewMessage(subject, []byte(payload)))
	testwait.Must(l.t, err)
}

// Configure changes the event stream's settings.
func (l Log) Configure(edit func(*jetstream.StreamConfig)) {
	l.t.Helper()
	info, err := l.Events.Info(l.t.Context())
	testwait.Must(l.t, err)
	edit(&info.Config)
	_, err = l.JetStream().UpdateStream(l.t.Context(), info.Config)
	testwait.Must(l.t, err)
}

// Contents lists the log as "name:version", with "?" for what is no event.
func (l Log) Contents() string {
	l.t.Helper()
	var all []string
	testwait.Must(l.t, l.Events.Read(l.t.Context(), bus.Query{}, func(m bus.Message) error {
		if e, err := schema.Decode(m.Subject, m.Data); err == nil {
			all = append(all, Label(e))
		} else {
			all = append(all, "?")
		}
		return nil
	}))
	return strings.Join(all, " ")
}

// Label is an event's "name:version".
func Label(e schema.Event) string { return fmt.Sprintf("%s:%d", e.Data.Name, e.Data.Version) }
