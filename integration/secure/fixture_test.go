package secure

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var (
	cluster = &testenv.Cluster{}
	// roles are the users of the shipped configuration, apart from admin.
	roles = []string{"producer", "restart", "cleanup", "subscriber"}
)

func TestMain(m *testing.M) {
	for _, user := range append(roles, "admin") {
		if err := os.Setenv("NATS_"+strings.ToUpper(user)+"_PASSWORD", password(user)); err != nil {
			panic(err)
		}
	}
	testenv.Main(m, cluster)
}

func password(user string) string { return "planted" + user + "7" }

// as appends a user's login to a command line.
func as(user string, args ...string) []string {
	return append(args, "--nats-user", user, "--nats-password", password(user))
}

func readProjectFile(t *testing.T, path string) string {
	t.Helper()
	root, err := testenv.Root()
	testwait.Must(t, err)
	text, err := os.ReadFile(filepath.Join(root, path))
	testwait.Must(t, err)
	return string(text)
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	replaceFile(t, path, content)
	return path
}

// replaceFile swaps a file whole, as the kubelet does with a mounted Secret.
func replaceFile(t *testing.T, path, content string) {
	t.Helper()
	testwait.Must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	testwait.Must(t, os.Rename(path+".new", path))
}

// configFile has a server read a file at each start.
func configFile(t *testing.T, path string) natstest.Option {
	return natstest.WithServer(func(o *server.Options) {
		if err := o.ProcessConfigFile(path); err != nil {
			t.Errorf("NATS configuration: %v", err)
		}
		// A loaded machine may need longer than the default 2 s.
		o.AuthTimeout, o.TLSTimeout = testwait.Deadline.Seconds(), testwait.Deadline.Seconds()
	})
}

// shippedConfig is the shipped file, set up for the cluster "prod".
func shippedConfig(t *testing.T) string {
	t.Helper()
	return strings.ReplaceAll(readProjectFile(t, "deploy/nats/secretbus.conf"), ".default.", ".prod.")
}

func adminClient() natstest.Option {
	return natstest.WithClient(nats.UserInfo("admin", password("admin")))
}

// lockedBus is a server with the shipped configuration and every stream. Its JS is admin's.
func lockedBus(t *testing.T, more ...natstest.Option) *natstest.Server {
	t.Helper()
	s := natstest.New(t, append([]natstest.Option{configFile(t, writeFile(t, shippedConfig(t))), adminClient()}, more...)...)
	prepare(t, s.JS)
	return s
}

func prepare(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	testwait.Must(t, bus.New(js, zerolog.Nop()).Prepare(t.Context()))
}

func login(t *testing.T, url, user string) jetstream.JetStream {
	t.Helper()
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	return natstest.NewClient(t, url, nats.UserInfo(user, password(user)), quiet)
}

// storeEvent publishes an event with no sequence guard, and returns it.
func storeEvent(t *testing.T, js jetstream.JetStream, name string) schema.Event {
	t.Helper()
	e := schema.NewEvent(schema.TypeObserved, time.Now(), schema.Data{
		Object: schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "apps", Name: name},
		UID:    "u1", ResourceVersion: "1", Version: 1, State: schema.StatePresent, KeyID: "k", Fingerprint: "f",
	})
	payload, err := json.Marshal(e)
	testwait.Must(t, err)
	_, err = js.PublishMsg(t.Context(), bus.NewMessage(e.Data.EventSubject(), payload))
	testwait.Must(t, err)
	return e
}

func awaitText(t *testing.T, printed func() string, want string) {
	t.Helper()
	testwait.Eventually(t, fmt.Sprintf("%q to be printed", want), func() error {
		if text := printed(); !strings.Contains(text, want) {
			return errors.New(text)
		}
		return nil
	})
}

// wantFailure checks a command's exit code and message.
func wantFailure(t *testing.T, r testenv.Result, want string) {
	t.Helper()
	if r.Code == 0 || !strings.Contains(r.Stderr, want) {
		t.Errorf("exit code %d and %q; want a failure that says %q", r.Code, r.Stderr, want)
	}
}

func wantHidden(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in: %s", secret, text)
		}
	}
}
