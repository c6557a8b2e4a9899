package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/integration/chaos/check"
	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testproxy"
)

// role is what a pair of processes does.
type role string

const (
	producers role = "producer"
	restarts  role = "restart"
	cleanups  role = "cleanup"
)

var roles = []role{producers, restarts, cleanups}

// The waits are short so that many end within a run, and the breaker is out of
// reach because mass deregistration is the work here.
const productConfig = `cluster: %[1]s
producer:
  watch:
    - {kind: Secret, namespaces: [%[2]s, %[3]s]}
    - {apiVersion: %[4]s, kind: %[5]s}
restart: {cooldown: 100ms, deleteGrace: 500ms}
cleanup:
  breaker: {max: 1000000, window: 1m}
  rules:
    - name: leave
      when: {apiVersion: %[4]s, kind: %[5]s}
      after: 1s
      delete:
        - {kind: Secret, namespace: %[3]s, name: "${name}-kubeconfig"}
        - {kind: Secret, namespace: %[3]s, selector: "cluster=${name}"}
`

// rig is everything that runs.
type rig struct {
	*journal
	dir   string
	abort context.CancelCauseFunc
	home  *testenv.Home

	cluster *testenv.Cluster
	nodes   []*node
	natsURL string
	js      jetstream.JetStream
	pairs   map[role]pair
	driver  *driver
}

// actor is one secretbus process, which reaches each server through a proxy of its own.
type actor struct {
	*service
	role      role
	nats, api []*testproxy.Proxy
}

// pair is the two processes of a role. The survivor suffers every fault but
// SIGKILL, so that a leak has the whole run to show in it.
type pair struct{ survivor, mortal *actor }

func (p pair) both() []*actor { return []*actor{p.survivor, p.mortal} }

func (r *rig) startServers(ctx context.Context) (err error) {
	if r.home, err = testenv.NewHome(r.dir); err != nil {
		return err
	}
	// With no cache in between, a compaction reaches the watches on Secrets.
	r.cluster = &testenv.Cluster{Name: check.ClusterName, APIServerFlags: []string{"--watch-cache-sizes=secrets#0"}}
	var group errgroup.Group
	group.Go(func() error { return r.cluster.Start(ctx) })
	group.Go(func() error {
		if err := r.startNATS(); err != nil {
			return err
		}
		if out, err := r.secretbus(ctx, "init", "--replicas", "3", "--wait"); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return r.addBallastSubject(ctx)
	})
	return group.Wait()
}

// secretbus runs a command on a connection that no fault touches, and returns its output.
func (r *rig) secretbus(ctx context.Context, args ...string) (string, error) {
	program, err := testenv.Binary()
	if err != nil {
		return "", err
	}
	p, err := r.home.Start(r.home.Command(program, append(args, "--nats", r.natsURL)...))
	if err != nil {
		return "", err
	}
	defer p.Kill()
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		err = fmt.Errorf("secretbus %s: exit status %d: %s", args[0], code, p.Stderr())
	}
	return p.Stdout(), err
}

func (r *rig) prepareActors(key string) error {
	config := fmt.Sprintf(productConfig, check.ClusterName, appsNamespace, credentialsNamespace, registration.APIVersion(), registration.Kind)
	for name, text := range map[string]string{"secretbus.yaml": config, "key": key} {
		if err := os.WriteFile(filepath.Join(r.home.Dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	for _, role := range roles {
		survivor, err := r.newActor(role, "survivor")
		if err != nil {
			return err
		}
		mortal, err := r.newActor(role, "mortal")
		if err != nil {
			return err
		}
		r.pairs[role] = pair{survivor, mortal}
	}
	return nil
}

func startAll(ctx context.Context, actors []*actor) error {
	for _, a := range actors {
		if err := a.start(); err != nil {
			return err
		}
	}
	for _, a := range actors {
		if err := a.current().Ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) newActor(role role, suffix string) (*actor, error) {
	program, err := testenv.Binary()
	if err != nil {
		return nil, err
	}
	api, err := testproxy.Listen(r.cluster.Addr())
	if err != nil {
		return nil, err
	}
	a := &actor{service: &service{rig: r, name: string(role) + "-" + suffix}, role: role, api: []*testproxy.Proxy{api}}
	var urls []string
	for _, n := range r.nodes {
		proxy, err := testproxy.Listen(n.clientAddr)
		if err != nil {
			return nil, err
		}
		a.nats, urls = append(a.nats, proxy), append(urls, "nats://"+proxy.Addr())
	}
	kubeconfig, err := r.cluster.WriteKubeconfig(r.cluster.Via(api.Addr()))
	if err != nil {
		return nil, err
	}
	if a.addr, err = freeport.Addr(); err != nil {
		return nil, err
	}
	a.command = []string{program, "consume", string(role)}
	if role == producers {
		a.command = []string{program, "produce", "--key-file", "key"}
	}
	a.command = append(a.command, "--config", "secretbus.yaml", "--nats", strings.Join(urls, ","),
		"--kubeconfig", kubeconfig, "--listen", a.addr, "--log-level", "debug")
	return a, nil
}

func (r *rig) survivors() []*actor { return r.pick(func(p pair) *actor { return p.survivor }) }

func (r *rig) mortals() []*actor { return r.pick(func(p pair) *actor { return p.mortal }) }

func (r *rig) actors() []*actor { return slices.Concat(r.survivors(), r.mortals()) }

func (r *rig) pick(choose func(pair) *actor) (actors []*actor) {
	for _, role := range roles {
		if p, started := r.pairs[role]; started {
			actors = append(actors, choose(p))
		}
	}
	return actors
}

func (r *rig) close() {
	for _, a := range r.actors() {
		a.kill()
		for _, proxy := range slices.Concat(a.nats, a.api) {
			proxy.Close()
		}
	}
	if r.js != nil {
		r.js.Conn().Close()
	}
	for _, n := range r.nodes {
		n.kill()
	}
	if r.cluster != nil {
		r.cluster.Close()
	}
	_ = r.file.Close()
}
