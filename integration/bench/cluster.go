package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/secretbus/secretbus/integration/testenv"
)

const (
	namespace   = "apps"
	secretBytes = 4 << 10
	secretKeys  = 4
	// etcd takes this many writes, and somewhat more bytes, in one transaction.
	batchWrites = 128
	batchBytes  = 1 << 20
)

var protobufCodec = scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion)

// cluster is an API server with Secrets of one size.
type cluster struct {
	testenv.Cluster
	secrets, secretBytes int
	// template is a Secret as the API server stored it, managed fields and all.
	template *corev1.Secret
	// rolled is when each Deployment was last patched.
	rolled map[int]time.Time
}

func secretName(i int) string { return fmt.Sprintf("secret-%06d", i) }

func newSecret(i, size int) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: secretName(i)}, Data: map[string][]byte{}}
	for key := range secretKeys {
		value := make([]byte, size/secretKeys)
		_, _ = rand.Read(value) // It never fails.
		s.Data[fmt.Sprint("key-", key)] = value
	}
	return s
}

// usualCluster has the run's Secrets, and a tenth as many Deployments.
func (b *bench) usualCluster(ctx context.Context) (_ *cluster, err error) {
	if b.shared != nil {
		return b.shared, nil
	}
	if b.shared, err = b.startCluster(ctx, secretBytes); err != nil {
		return nil, err
	}
	if err := b.createDeployments(ctx, b.shared); err != nil {
		b.dropShared()
		return nil, err
	}
	return b.shared, nil
}

// startCluster returns a cluster for the caller to close.
func (b *bench) startCluster(ctx context.Context, size int, apiServerFlags ...string) (*cluster, error) {
	b.say("starting etcd and kube-apiserver")
	c := &cluster{secrets: 1, secretBytes: size, rolled: map[int]time.Time{}}
	c.APIServerFlags, c.EtcdFlags = apiServerFlags, []string{"--unsafe-no-fsync=false", "--quota-backend-bytes=8589934592"}
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	err := c.CreateNamespace(ctx, namespace)
	if err == nil {
		c.template, err = c.Client.CoreV1().Secrets(namespace).Create(ctx, newSecret(0, size), metav1.CreateOptions{})
	}
	if err == nil {
		err = b.seed(ctx, c, b.secrets)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// seed brings the cluster up to so many Secrets. It writes them to etcd in
// batches, as the API server would encode them, which takes seconds, not minutes.
func (b *bench) seed(ctx context.Context, c *cluster, total int) error {
	b.say("storing %d Secrets of %d KiB", total, c.secretBytes>>10)
	group, storing := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for batch := min(batchWrites, batchBytes/c.secretBytes); c.secrets < total && storing.Err() == nil; {
		from, to := c.secrets, min(c.secrets+batch, total)
		group.Go(func() error { return c.store(storing, from, to) })
		c.secrets = to
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// A read at a given version waits until the API server's cache has reached it.
	return poll(ctx, "the API server to see the Secrets", 100*time.Millisecond, func() (bool, error) {
		list, err := c.Client.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return false, err
		}
		if rest := list.RemainingItemCount; rest == nil || *rest != int64(total-1) {
			return false, nil
		}
		_, err = c.Client.CoreV1().Secrets(namespace).Get(ctx, secretName(total-1), metav1.GetOptions{ResourceVersion: list.ResourceVersion})
		return err == nil, nil
	})
}

func (c *cluster) store(ctx context.Context, from, to int) error {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	var writes []map[string]put
	for i := from; i < to; i++ {
		s := *c.template
		s.Name, s.UID, s.ResourceVersion, s.Data = secretName(i), uuid.NewUUID(), "", newSecret(i, c.secretBytes).Data
		value, err := runtime.Encode(protobufCodec, &s)
		if err != nil {
			return err
		}
		writes = append(writes, map[string]put{"requestPut": {[]byte("/registry/secrets/" + namespace + "/" + s.Name), value}})
	}
	body, err := json.Marshal(map[string][]map[string]put{"success": writes})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.EtcdURL().JoinPath("v3/kv/txn").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd answers %s: %.200s", response.Status, answer)
	}
	return err
}

// metric sums the API server's series of one name that have all the labels.
func (c *cluster) metric(ctx context.Context, name string, labels ...string) (float64, error) {
	text, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	return sumSeries(string(text), name, labels...)
}

func sumSeries(text, name string, labels ...string) (sum float64, _ error) {
	found := false
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
			continue
		}
		found = true
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				value = 0
			}
		}
		sum += value
	}
	if !found {
		return 0, fmt.Errorf("there is no metric %s", name)
	}
	return sum, nil
}
