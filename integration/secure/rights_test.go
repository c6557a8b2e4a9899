package secure

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/secretbus/secretbus/internal/testwait"
)

// denied reports whether the server has refused what the connection last did on a subject.
func denied(t *testing.T, nc *nats.Conn, subject string) bool {
	t.Helper()
	testwait.Must(t, nc.FlushTimeout(testwait.Deadline))
	err := nc.LastError()
	return errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), strconv.Quote(subject))
}

func TestEachUserMayPublishOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	allowed := map[string][]string{
		"secretbus.v1.events.prod.secret.a.b":                 {"producer"},
		"secretbus.v1.events.other.secret.a.b":                nil,
		"secretbus.v1.outcomes.prod.restart.prod.secret.a.b":  {"restart"},
		"secretbus.v1.outcomes.prod.cleanup.prod.secret.a.b":  {"cleanup"},
		"secretbus.v1.outcomes.other.cleanup.prod.secret.a.b": nil,

		"$KV.SECRETBUS_CLUSTERS.prod.producer.x":        {"producer"},
		"$KV.SECRETBUS_CLUSTERS.other.producer.x":       nil,
		"$KV.SECRETBUS_CLUSTERS.import":                 nil,
		"$KV.SECRETBUS_WATCHES.prod.owner":              nil,
		"$KV.SECRETBUS_CONSUMERS.prod.restart.state":    {"restart"},
		"$KV.SECRETBUS_CONSUMERS.prod.cleanup.order.x":  {"cleanup"},
		"$KV.SECRETBUS_CONSUMERS.other.cleanup.state":   nil,
		"$KV.SECRETBUS_CONSUMERS.prod.subscriber.state": {"subscriber"},

		"$JS.API.STREAM.MSG.GET.SECRETBUS_EVENTS":     roles,
		"$JS.API.STREAM.MSG.GET.SECRETBUS_OUTCOMES":   nil,
		"$JS.API.STREAM.MSG.GET.KV_SECRETBUS_WATCHES": {"producer"},
		"$JS.API.STREAM.CREATE.NEW":                   nil,
		"$JS.API.CONSUMER.LIST.SECRETBUS_EVENTS":      nil,
		"$JS.API.CONSUMER.NAMES.SECRETBUS_EVENTS":     nil,
		"$JS.API.DIRECT.GET.SECRETBUS_EVENTS":         nil,
	}
	for _, call := range []string{"CREATE", "UPDATE", "DELETE", "PURGE", "MSG.DELETE", "SNAPSHOT", "RESTORE"} {
		for _, stream := range streams {
			allowed["$JS.API.STREAM."+call+"."+stream] = nil
		}
	}
	for _, user := range roles {
		nc := login(t, s.URL(), user).Conn()
		for subject, users := range allowed {
			testwait.Must(t, nc.Publish(subject, []byte("{}")))
			if got, want := !denied(t, nc, subject), slices.Contains(users, user); got != want {
				t.Errorf("%s may publish to %s: %t, want %t", user, subject, got, want)
			}
		}
		for _, subject := range []string{">", "secretbus.v1.>", "$KV.>", "$JS.>"} {
			_, err := nc.SubscribeSync(subject)
			testwait.Must(t, err)
			if !denied(t, nc, subject) {
				t.Errorf("%s may subscribe to %s", user, subject)
			}
		}
	}
}

func TestShippedServerNeedsALoginAndSyncsEveryWrite(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	if !s.Running().JetStreamConfig().SyncAlways {
		t.Error("writes are confirmed before they are on disk")
	}
	for _, user := range append([]string{"", "admin"}, roles...) {
		nc, err := nats.Connect(s.URL(), nats.UserInfo(user, ""), nats.Timeout(testwait.Deadline))
		if nc.Close(); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("user %q with no password: %v", user, err)
		}
	}
}
