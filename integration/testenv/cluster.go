package testenv

import (
	"context"
	"fmt"
	"os"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Cluster is a kube-apiserver with RBAC and its etcd. The zero value is ready
// to Start. It never reads a kubeconfig, so it cannot reach another cluster.
type Cluster struct {
	// Name is the context's name in kubeconfig files. The default is "test".
	Name string
	// APIServerFlags and EtcdFlags, each "--name=value", replace or add to the
	// defaults.
	APIServerFlags, EtcdFlags []string

	// The rest is set by Start, and has an administrator's rights and no rate
	// limit.

	Config     *rest.Config
	Kubeconfig string // a file's path
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface

	dir            string
	api            *envtest.APIServer
	etcd           *envtest.Etcd
	log            *os.File
	compacted      int64
	cancelWatchdog func()
}

// Start returns once the cluster is ready. The caller closes it; should this
// process die first, the servers and their files go with it.
func (c *Cluster) Start(ctx context.Context) error {
	if c.Name == "" {
		c.Name = "test"
	}
	if err := c.start(ctx); err != nil {
		c.Close()
		return fmt.Errorf("start cluster %s: %w", c.Name, err)
	}
	return nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "secretbus-cluster-"); err != nil {
		return err
	}
	if c.cancelWatchdog, err = atExit(`kill -KILL $(cat "$1"/*.pid); sleep 1; rm -rf "$1"`, c.dir); err != nil {
		return err
	}
	if c.log, err = os.Create(c.path("servers.log")); err != nil {
		return err
	}
	if err := c.configureEtcd(); err != nil {
		return err
	}
	if err := c.configureAPIServer(); err != nil {
		return err
	}
	if err := c.etcd.Start(); err != nil {
		return c.withLog(err)
	}
	return c.StartAPIServer(ctx)
}

func (c *Cluster) connect() (err error) {
	c.Config, err = c.api.AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, &rest.Config{
		Host:            "https://" + c.Addr(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.api.CA},
		QPS:             -1,
	})
	if err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Kubeconfig, err = c.WriteKubeconfig(c.Config)
	return err
}

// Close ends the servers and removes their files.
func (c *Cluster) Close() {
	if c.api != nil {
		c.StopAPIServer()
	}
	if c.etcd != nil {
		c.kill(etcdName, c.etcd.Stop)
	}
	_ = c.log.Close()
	_ = os.RemoveAll(c.dir)
	if c.cancelWatchdog != nil {
		c.cancelWatchdog()
	}
}
