package testenv

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/secretbus/secretbus/internal/freeport"
)

const etcdName = "etcd"

func (c *Cluster) configureEtcd() error {
	launcher, err := c.writeLauncher(etcdName)
	if err != nil {
		return err
	}
	client, err := freeport.Addr()
	if err != nil {
		return err
	}
	peer, err := freeport.Addr()
	if err != nil {
		return err
	}
	c.etcd = &envtest.Etcd{
		Path:         launcher,
		URL:          &url.URL{Scheme: "http", Host: client},
		DataDir:      c.path("etcd-data"),
		StartTimeout: serverTimeout,
		StopTimeout:  serverTimeout,
		Out:          c.log,
		Err:          c.log,
	}
	setFlags(c.etcd.Configure(),
		"--listen-peer-urls=http://"+peer,
		"--initial-advertise-peer-urls=http://"+peer,
		"--initial-cluster=default=http://"+peer,
		"--unsafe-no-fsync",
		"--log-level=error",
	)
	setFlags(c.etcd.Configure(), c.EtcdFlags...)
	return nil
}

// EtcdURL is where etcd serves its clients.
func (c *Cluster) EtcdURL() *url.URL { return c.etcd.URL }

// CompactEtcd discards all history before the current revision. The API server
// may still resume an older watch from its cache: restart it too, or run it
// with --watch-cache=false, to make such a watch fail with 410 Gone.
func (c *Cluster) CompactEtcd(ctx context.Context) error {
	body, err := fetch(ctx, http.MethodPost, c.etcd.URL.JoinPath("v3/maintenance/status").String(), "{}")
	if err != nil {
		return err
	}
	var status struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		} `json:"header"`
	}
	if err := json.Unmarshal([]byte(body), &status); err != nil {
		return fmt.Errorf("read etcd's status: %w", err)
	}
	if status.Header.Revision == c.compacted {
		return nil // etcd refuses to compact a revision twice
	}
	request := fmt.Sprintf(`{"revision": "%d", "physical": true}`, status.Header.Revision)
	if _, err := fetch(ctx, http.MethodPost, c.etcd.URL.JoinPath("v3/kv/compaction").String(), request); err != nil {
		return err
	}
	c.compacted = status.Header.Revision
	return nil
}

// EtcdSnapshot is a copy of etcd's data. It lasts until the cluster is closed.
type EtcdSnapshot struct{ dir string }

// SnapshotEtcd copies etcd's data. It restarts both servers.
func (c *Cluster) SnapshotEtcd(ctx context.Context) (EtcdSnapshot, error) {
	dir, err := os.MkdirTemp(c.dir, "snapshot-")
	if err != nil {
		return EtcdSnapshot{}, err
	}
	err = c.whileStopped(ctx, func() error { return os.CopyFS(dir, os.DirFS(c.etcd.DataDir)) })
	return EtcdSnapshot{dir: dir}, err
}

// RestoreEtcd takes the cluster back to a snapshot, resource versions included.
// It restarts both servers.
func (c *Cluster) RestoreEtcd(ctx context.Context, snapshot EtcdSnapshot) error {
	c.compacted = 0
	return c.whileStopped(ctx, func() error {
		if err := os.RemoveAll(c.etcd.DataDir); err != nil {
			return err
		}
		return os.CopyFS(c.etcd.DataDir, os.DirFS(snapshot.dir))
	})
}

func (c *Cluster) whileStopped(ctx context.Context, change func() error) error {
	c.StopAPIServer()
	if err := c.etcd.Stop(); err != nil {
		return err
	}
	if err := os.Remove(c.path(etcdName + ".pid")); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	if err := c.etcd.Start(); err != nil {
		return c.withLog(err)
	}
	return c.StartAPIServer(ctx)
}
