package secure

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

const refusedLogin = "the server refused the login"

// flags writes an identity's files, and returns the flags that use them.
func (id identity) flags(t *testing.T, sh *testenv.Shell) []string {
	t.Helper()
	args := slices.Clone(id.args)
	for flag, content := range id.files {
		path := sh.Home.Dir + "/" + strings.TrimLeft(flag, "-")
		replaceFile(t, path, content)
		args = append(args, flag, path)
	}
	return args
}

func TestEachLoginWorksAndRotatesWithoutARestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		issuer  func(*testing.T) issuer
		refusal string
	}{
		"password":   {passwords, refusedLogin},
		"token":      {tokens, refusedLogin},
		"nkey":       {seeds, refusedLogin},
		"creds":      {credsFiles, refusedLogin},
		"TLS":        {serverTLS, "TLS failed"},
		"mutual TLS": {mutualTLS, "TLS failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			issue := c.issuer(t)
			old, fresh := issue(), issue()
			config := writeFile(t, old.server)
			s := natstest.New(t, configFile(t, config), natstest.WithClient(old.client...))
			prepare(t, s.JS)
			sh := testenv.NewShell(t, "NATS_URL="+s.URL(), "SECRETBUS_LOG_LEVEL=debug")
			flags := old.flags(t, sh)
			tail := sh.Start(append([]string{"tail", "-o", "json", "--since", "1h"}, flags...)...)
			awaitText(t, tail.Stdout, storeEvent(t, s.JS, "before").ID)

			s.JS.Conn().Close()
			s.Stop()
			replaceFile(t, config, fresh.server)
			testwait.Must(t, s.Node.Start())
			awaitText(t, tail.Stderr, c.refusal)
			once := sh.Run(append([]string{"init"}, flags...)...)
			wantFailure(t, once, c.refusal)

			fresh.flags(t, sh)
			awaitText(t, tail.Stdout, storeEvent(t, natstest.NewClient(t, s.URL(), fresh.client...), "after").ID)
			wantHidden(t, tail.Stderr()+once.Stderr, old.secret, fresh.secret)
		})
	}
}

func TestCredentialsInFlagsVariablesAndURLsWorkAndStayHidden(t *testing.T) {
	t.Parallel()
	const secret = "planted,/@:%#9"
	withPassword := natstest.New(t, configFile(t, writeFile(t, `authorization {user: ann, password: "`+secret+`"}`)),
		natstest.WithClient(nats.UserInfo("ann", secret)))
	withToken := natstest.New(t, configFile(t, writeFile(t, `authorization {token: "`+secret+`"}`)),
		natstest.WithClient(nats.Token(secret)))
	for name, env := range map[string]func(string) []string{
		"password": func(s string) []string {
			return []string{"SECRETBUS_NATS=" + withPassword.URL(), "SECRETBUS_NATS_USER=ann", "SECRETBUS_NATS_PASSWORD=" + s}
		},
		"token": func(s string) []string {
			return []string{"SECRETBUS_NATS=" + withToken.URL(), "SECRETBUS_NATS_TOKEN=" + s}
		},
		"password in the URL": func(s string) []string {
			return []string{"SECRETBUS_NATS=nats://ann:" + url.QueryEscape(s) + "@" + withPassword.Addr()}
		},
		"token in NATS_URL": func(s string) []string {
			return []string{"NATS_URL=" + url.QueryEscape(s) + "@" + withToken.Addr()}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := testenv.NewShell(t, append(env(secret), "SECRETBUS_LOG_LEVEL=debug", "KEPT=yes")...)
			works, help := sh.Run("init"), sh.Run("init", "--help")
			child := sh.Run("exec", "--secret", "apps/db", "--", "env")
			if works.Code != 0 || !strings.Contains(help.Stdout, "--nats-password") || !strings.Contains(child.Stdout, "KEPT=yes") {
				t.Errorf("init: %+v\nhelp: %+v\nexec: %+v", works, help, child)
			}
			wrong := testenv.NewShell(t, env(secret+"x")...).Run("init")
			wantFailure(t, wrong, refusedLogin)
			for _, r := range []testenv.Result{works, help, child, wrong} {
				wantHidden(t, r.Stdout+r.Stderr, "planted")
			}
		})
	}
}

func TestChildKeepsANATSURLOfItsOwn(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	own := "NATS_URL=nats://app:own@" + s.Addr()
	sh := testenv.NewShell(t, own, "SECRETBUS_NATS="+s.URL())
	env := sh.Output(append(as("subscriber", "exec", "--secret", "apps/db"), "--", "env")...)
	if !strings.Contains(env, own+"\n") {
		t.Errorf("the child's environment lacks %s:\n%s", own, env)
	}
}

func TestAMissingRightIsNamed(t *testing.T) {
	t.Parallel()
	s := natstest.New(t, configFile(t, writeFile(t, shippedConfig(t))), adminClient())
	sh := testenv.NewShell(t, "NATS_URL="+s.URL())
	const want = "NATS denied permission"

	wantFailure(t, sh.Run(as("producer", "init")...), want+` for Publish to "$JS.API.STREAM.CREATE.SECRETBUS_EVENTS"; run `)

	// What waits says why, and goes on once the streams are there.
	waiting := sh.Start(as("producer", "init", "--wait")...)
	awaitText(t, waiting.Stderr, want)
	sh.Output(as("admin", "init")...)
	if r := sh.Wait(waiting); r.Code != 0 {
		t.Errorf("init --wait: %+v", r)
	}

	storeEvent(t, s.JS, "db")
	wantFailure(t, sh.Run(as("subscriber", "history", "apps/db", "--cluster", "prod")...), want)
}
