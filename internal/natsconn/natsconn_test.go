package natsconn_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/natsconn"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestRedact(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{
		"a:4222":                            "nats://a:4222",
		"tls://u:planted@a:1, b":            "tls://a:1,nats://b",
		"nats://a,nats://u:planted@b":       "nats://a,nats://b",
		"nats://u:planted@x@[::1]:1":        "nats://[::1]:1",
		"wss://a/path?token=planted":        "wss://a",
		"nats://u:123,planted@a":            "",
		"nats://planted,x@a":                "",
		"nats://planted,x,y@a":              "",
		"nats://u:123/planted@a":            "",
		"nats://planted#x@a":                "",
		"nats://planted?x@a":                "",
		"nats://u:planted%zz@a":             "",
		"nats://u:planted":                  "",
		"nats://u:p@planted,x@a":            "",
		"nats://u:planted@a,nats://u:x y@b": "",
		"":                                  "",
	} {
		got, err := natsconn.Redact(list)
		if got != want || (err != nil) != (want == "") || (err != nil && strings.Contains(err.Error(), "planted")) {
			t.Errorf("%q: got %q, %v; want %q", list, got, err, want)
		}
	}
}

func TestBadOptionsAreNamedWithoutTheirContent(t *testing.T) {
	t.Parallel()
	s := natstest.New(t)
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "file")
		testwait.Must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	user, err := nkeys.CreateUser()
	testwait.Must(t, err)
	seed, err := user.Seed()
	testwait.Must(t, err)
	type (
		login  = natsconn.Login
		secret = natsconn.Secret
	)
	junk, value := file("planted"), secret{Value: "planted"}
	for want, o := range map[string]natsconn.Options{
		"--nats-user needs":                  {Login: login{User: "ann"}},
		"needs --nats-user":                  {Login: login{Password: value}},
		"--nats-user and --nats-token are":   {Login: login{User: "ann", Password: value, Token: value}},
		"--nats-token and --nats-token-file": {Login: login{Token: secret{Value: "planted", File: junk}}},
		"are both given":                     {Login: login{User: "ann", Password: secret{Value: "planted", File: junk}}},
		"URL and --nats-token":               {URL: "planted@" + s.Addr(), Login: login{Token: value}},
		"--nats-nkey: cannot read":           {Login: login{NKey: secret{File: string(seed)}}},
		"holds no user seed":                 {Login: login{NKey: secret{File: junk}}},
		"for a seed alone":                   {Login: login{CredsFile: file(string(seed))}},
		"is a directory":                     {Login: login{CredsFile: t.TempDir()}},
		"over 1 MiB":                         {Login: login{Token: secret{File: file(strings.Repeat("planted", 1<<18))}}},
		"--nats-password-file: that file is": {Login: login{User: "ann", Password: secret{File: file("\n")}}},
		"go together":                        {TLS: natsconn.TLS{Cert: junk}},
		"no PEM certificate":                 {TLS: natsconn.TLS{CA: junk}},
		"--nats-key: cannot read":            {TLS: natsconn.TLS{Cert: junk, Key: "planted"}},
		"its unencrypted key":                {TLS: natsconn.TLS{Cert: junk, Key: junk}},
		"TLS failed":                         {URL: "tls://u:planted@" + s.Addr()},
		"--nats-domain":                      {Domain: "a.b"},
	} {
		o.URL = cmp.Or(o.URL, s.URL())
		js, err := natsconn.Connect(o, zerolog.Nop())
		if err == nil {
			js.Conn().Close()
			t.Errorf("connected; want %q", want)
		} else if text := err.Error(); !strings.Contains(text, want) || strings.Contains(text, "planted") || strings.Contains(text, string(seed)) {
			t.Errorf("got %q; want %q and no credential", text, want)
		}
	}
}
