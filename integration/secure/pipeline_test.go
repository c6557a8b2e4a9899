package secure

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// pipelineConfig deletes the Secret "copy" once the Secret "registration" is gone.
func pipelineConfig(namespace string) string {
	return strings.ReplaceAll(`
cluster: prod
producer:
  watch: [{kind: Secret, namespace: NS}]
restart:
  namespaces: [NS]
cleanup:
  rules:
    - name: leave
      when: {kind: Secret, namespace: NS, name: registration}
      after: 0s
      delete: [{kind: Secret, namespace: NS, name: copy}]
`, "NS", namespace)
}

// pipeline is a namespace with something to restart and something to clean up.
type pipeline struct {
	*testenv.Shell
	ns *testenv.Namespace
}

func newPipeline(t *testing.T, url string) pipeline {
	t.Helper()
	p := pipeline{testenv.NewShell(t, "NATS_URL="+url, "KUBECONFIG="+cluster.Kubeconfig), cluster.Namespace(t)}
	p.Setenv("SECRETBUS_CONFIG", p.WriteFile("config.yaml", pipelineConfig(p.ns.Name)))
	for _, name := range []string{"db", "copy", "registration"} {
		p.ns.CreateSecret(name, testenv.Data{"password": "one"})
	}
	p.ns.CreateDeployment("web", []string{"db"})
	return p
}

// exercise causes a roll and a cleanup, and waits for both and their outcomes.
func (p pipeline) exercise(t *testing.T, admin jetstream.JetStream) {
	t.Helper()
	p.ns.UpdateSecret("db", testenv.Data{"password": "two"})
	p.ns.DeleteSecret("registration")
	testwait.Eventually(t, "the roll and the cleanup", func() error {
		if generation, kept := p.ns.Deployment("web").Generation, p.ns.HasSecret("copy"); generation != 2 || kept {
			return fmt.Errorf("generation %d, copy kept %t", generation, kept)
		}
		return nil
	})
	awaitOutcome(t, admin, "db", "restart")
	awaitOutcome(t, admin, "registration", "cleanup")
}

func awaitOutcome(t *testing.T, admin jetstream.JetStream, object, consumer string) {
	t.Helper()
	testwait.Eventually(t, "an outcome of "+consumer, func() error {
		outcomes, err := testenv.ReadOutcomes(t.Context(), admin, schema.Filter{Name: object})
		for _, o := range outcomes {
			if o.Data.Consumer == consumer {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("only %+v", outcomes))
	})
}

func (p pipeline) stopUndenied(t *testing.T, processes ...*testenv.Process) {
	t.Helper()
	for _, process := range processes {
		p.Stop(process)
		wantHidden(t, process.Stderr(), "denied permission", "planted")
	}
}

func TestPipelineWorksUnderTheShippedRights(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	p := newPipeline(t, s.URL())
	processes := []*testenv.Process{
		p.Serve(as("producer", "produce")...),
		p.Serve(as("restart", "consume", "restart", "--dry-run")...),
		p.Serve(as("cleanup", "consume", "cleanup", "--dry-run")...),
		p.Serve(as("restart", "consume", "restart")...),
		p.Serve(as("cleanup", "consume", "cleanup")...),
	}
	tail := p.Start(as("subscriber", "tail", "-o", "json", "--since", "1h")...)

	// All of them find their way back after a restart of the server.
	s.Stop()
	testwait.Must(t, s.Start())
	p.exercise(t, s.JS)
	awaitText(t, tail.Stdout, string(schema.TypeDeleted))
	p.stopUndenied(t, append(processes, tail)...)
}

func TestPipelineWorksUnderTheShippedRightsOnACluster(t *testing.T) {
	t.Parallel()
	c := natstest.NewCluster(t, configFile(t, writeFile(t, shippedConfig(t))), adminClient())
	p := newPipeline(t, c.URL())
	p.Output(as("admin", "init", "--wait", "--replicas", "3")...)
	processes := []*testenv.Process{
		p.Serve(as("producer", "produce", "--nats", c.Nodes[0].URL())...),
		p.Serve(as("restart", "consume", "restart", "--nats", c.Nodes[1].URL())...),
		p.Serve(as("cleanup", "consume", "cleanup", "--nats", c.Nodes[2].URL())...),
	}
	p.exercise(t, c.JS)
	p.stopUndenied(t, processes...)
}
