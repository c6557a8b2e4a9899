package testenv

import (
	"context"
	"os"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/secretbus/secretbus/internal/freeport"
	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	apiServerName = "kube-apiserver"
	serverTimeout = 3 * time.Minute
)

func (c *Cluster) configureAPIServer() error {
	launcher, err := c.writeLauncher(apiServerName)
	if err != nil {
		return err
	}
	port, err := freeport.Port()
	if err != nil {
		return err
	}
	c.api = &envtest.APIServer{
		Path:         launcher,
		CertDir:      c.path("certs"),
		EtcdURL:      c.etcd.URL,
		StartTimeout: serverTimeout,
		StopTimeout:  serverTimeout,
		Out:          c.log,
		Err:          c.log,
	}
	c.api.Address, c.api.Port = freeport.Host, strconv.Itoa(port)
	setFlags(c.api.Configure(),
		"--advertise-address="+freeport.Host,
		"--endpoint-reconciler-type=none",
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
		"--profiling=false",
		"--etcd-compaction-interval=0",
	)
	setFlags(c.api.Configure(), c.APIServerFlags...)
	return os.Mkdir(c.api.CertDir, 0o700)
}

// Addr is the API server's host:port.
func (c *Cluster) Addr() string { return c.api.HostPort() }

// StopAPIServer kills the API server. etcd keeps running.
func (c *Cluster) StopAPIServer() { c.kill(apiServerName, c.api.Stop) }

// StartAPIServer brings a stopped API server back, on the same port and with
// the same credentials, and returns once it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.api.Start(); err != nil {
		return c.withLog(err)
	}
	if c.Config == nil {
		if err := c.connect(); err != nil {
			return err
		}
	}
	return testwait.Until(ctx, "the API server to be ready", func() error {
		if err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		for _, name := range []string{metav1.NamespaceSystem, metav1.NamespaceDefault} {
			if _, err := c.Client.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}
