package secure

import (
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
)

func runShell(t *testing.T) *testenv.Shell {
	t.Helper()
	sh := testenv.NewShell(t, "KUBECONFIG="+cluster.Kubeconfig, "SECRETBUS_LOG_LEVEL=debug")
	sh.Setenv("SECRETBUS_CONFIG", sh.WriteFile("config.yaml", pipelineConfig(cluster.Namespace(t).Name)))
	return sh
}

func TestEmbeddedServerAsksForTheLoginOfRun(t *testing.T) {
	t.Parallel()
	for name, newIssuer := range map[string]func(*testing.T) issuer{"password": passwords, "token": tokens, "nkey": seeds} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh, issue := runShell(t), newIssuer(t)
			sh.Setenv("SECRETBUS_NATS_DOMAIN", "hub")
			right, wrong := issue(), issue()
			flags := right.flags(t, sh)
			run := sh.Serve(append([]string{"run", "--nats-listen", "127.0.0.1:0"}, flags...)...)

			sh.Output(append([]string{"init"}, flags...)...)
			wantFailure(t, sh.Run("init"), refusedLogin)
			wantFailure(t, sh.Run(append([]string{"init"}, wrong.flags(t, sh)...)...), refusedLogin)
			sh.Stop(run)
			wantHidden(t, run.Stderr(), right.secret, wrong.secret)
		})
	}
}

func TestEmbeddedServerRefusesWhatItCannotProtect(t *testing.T) {
	t.Parallel()
	sh := runShell(t)
	wantFailure(t, sh.Run("run", "--nats-listen", "0.0.0.0:0"), "not a loopback address")
	wantFailure(t, sh.Run("run", "--nats-listen", "127.0.0.1:0", "--nats-token-file", writeFile(t, "\n")), "that file is empty")
	wantFailure(t, sh.Run("run", "--nats-listen", "127.0.0.1:0", "--nats-ca", "ca.pem"), "takes neither TLS")
}
