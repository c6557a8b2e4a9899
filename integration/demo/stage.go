package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/natstest"
)

//go:embed secretbus.yaml
var config string

var managedClusters = testenv.CRD{Group: "cluster.open-cluster-management.io", Version: "v1", Kind: "ManagedCluster", ClusterScoped: true}

// demo holds what the steps share.
type demo struct {
	dir       string
	cluster   *testenv.Cluster
	home      *testenv.Home
	secretbus *testenv.Process
	js        jetstream.JetStream
	// values are all that any Secret has held.
	values []string
}

func (d *demo) setUp(ctx context.Context) (err error) {
	if d.dir, err = os.MkdirTemp("", "secretbus-demo-"); err != nil {
		return err
	}
	cluster := &testenv.Cluster{Name: "demo"}
	if err := cluster.Start(ctx); err != nil {
		return err
	}
	d.cluster = cluster
	if d.home, err = testenv.NewHome(d.dir, "KUBECONFIG="+cluster.Kubeconfig); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(d.home.Dir, "secretbus.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	say("Listening on %s. It has no nodes, so a roll shows as a new pod template.", cluster.Addr())
	if err := d.createPayments(ctx); err != nil {
		return err
	}
	say(`Secret payments/db is used by Deployment payments/api, which has "secretbus.io/restart: auto".`)
	if err := d.createFleet(ctx); err != nil {
		return err
	}
	say("ManagedClusters spoke1 and spoke2 each have a kubeconfig Secret in the namespace fleet.")
	return nil
}

func (d *demo) createPayments(ctx context.Context) error {
	if err := d.createSecret(ctx, "payments", "db", testenv.Data{"user": d.newValue(), "password": d.newValue()}); err != nil {
		return err
	}
	_, err := d.cluster.Client.AppsV1().Deployments("payments").Create(ctx, testenv.Deployment("payments", "api", "db"), metav1.CreateOptions{})
	return err
}

func (d *demo) createFleet(ctx context.Context) error {
	if err := d.cluster.InstallCRD(ctx, managedClusters); err != nil {
		return err
	}
	for _, name := range []string{"spoke1", "spoke2"} {
		if _, err := d.cluster.Dynamic.Resource(managedClusters.Resource()).Create(ctx, managedClusters.Object("", name), metav1.CreateOptions{}); err != nil {
			return err
		}
		if err := d.createSecret(ctx, "fleet", name+"-kubeconfig", testenv.Data{"kubeconfig": d.newValue()}); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) createSecret(ctx context.Context, namespace, name string, data testenv.Data) error {
	if err := d.cluster.CreateNamespace(ctx, namespace); err != nil {
		return err
	}
	_, err := d.cluster.Client.CoreV1().Secrets(namespace).Create(ctx, testenv.Secret(namespace, name, data), metav1.CreateOptions{})
	return err
}

func (d *demo) newValue() string {
	value := rand.Text()
	d.values = append(d.values, value)
	return value
}

// start runs secretbus on its embedded NATS, and connects to that.
func (d *demo) start(ctx context.Context) error {
	addr, err := freeport.Addr()
	if err != nil {
		return err
	}
	say("$ secretbus run --config secretbus.yaml")
	if d.secretbus, err = d.home.Launch("run", "--config", "secretbus.yaml", "--nats-listen", addr); err != nil {
		return err
	}
	if err := d.secretbus.Ready(ctx); err != nil {
		return err
	}
	d.js, err = natstest.Connect("nats://" + addr)
	return err
}

func (d *demo) stop(ctx context.Context) error {
	d.js.Conn().Close()
	return d.secretbus.Stop(ctx)
}

// show runs a secretbus command, and prints and returns its output.
func (d *demo) show(ctx context.Context, args ...string) (string, error) {
	program, err := testenv.Binary()
	if err != nil {
		return "", err
	}
	p, err := d.home.Start(d.home.Command(program, args...))
	if err != nil {
		return "", err
	}
	defer p.Kill()
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		err = fmt.Errorf("%s: exit code %d: %s", p, code, p.Stderr())
	}
	say("$ secretbus %s", strings.Join(args, " "))
	quote(p.Stdout())
	return p.Stdout(), err
}

func quote(text string) {
	for line := range strings.Lines(text) {
		say("  %s", strings.TrimRight(line, "\n"))
	}
}

func (d *demo) log() string {
	if d.secretbus == nil {
		return ""
	}
	return d.secretbus.Stderr()
}

func (d *demo) close() {
	if d.js != nil {
		d.js.Conn().Close()
	}
	if d.secretbus != nil {
		d.secretbus.Kill()
	}
	if d.cluster != nil {
		d.cluster.Close()
	}
	_ = os.RemoveAll(d.dir)
}
