package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/secretbus/secretbus/integration/testenv"
)

const (
	// rested outlasts the default cooldown, and the margin in which a change would double it.
	rested      = 13 * time.Second
	rollTimeout = time.Minute
)

// side is who rolls a Deployment: the floor the even ones, secretbus the odd.
type side int

const (
	floorSide side = iota
	productSide
)

// change is a Secret and the Deployments that use it.
type change struct {
	secret      int
	deployments []int
}

func deploymentName(i int) string { return fmt.Sprintf("app-%05d", i) }

func (b *bench) deployments() int { return b.secrets / 20 * 2 }

// single is the nth Secret of a side that one Deployment uses.
func single(who side, n int) change {
	i := 2*n + int(who)
	return change{i, []int{i}}
}

// sharedSecrets is how many Secrets of each side are used by a fifth of all Deployments.
const sharedSecrets = 2

func (b *bench) common(who side, n int) change {
	size := b.deployments() / 5
	c := change{secret: b.deployments() + 2*n + int(who)}
	for i := range size {
		c.deployments = append(c.deployments, single(who, n*size+i).secret)
	}
	return c
}

func (b *bench) createDeployments(ctx context.Context, c *cluster) error {
	b.say("creating %d Deployments", b.deployments())
	also := map[int][]string{}
	for n := range 2 * sharedSecrets {
		common := b.common(side(n%2), n/2)
		for _, i := range common.deployments {
			also[i] = []string{secretName(common.secret)}
		}
	}
	var group errgroup.Group
	group.SetLimit(16)
	for i := range b.deployments() {
		d := testenv.Deployment(namespace, deploymentName(i), append(also[i], secretName(i))...)
		if side(i%2) == floorSide {
			d.Annotations = map[string]string{"floor/restart": "auto"}
		}
		group.Go(func() error {
			_, err := c.Client.AppsV1().Deployments(namespace).Create(ctx, d, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

// stage is secretbus and the floor, both running on the usual cluster. Each
// sees every write, and rolls its own half of the Deployments.
type stage struct {
	*site
	cluster        *cluster
	floor, product running
	// patches is a watch on the Deployments, which has got as far as version.
	patches watch.Interface
	version string
	// writes is how long the API server took to answer each write to a Secret, in milliseconds.
	writes samples
}

func (b *bench) newStage(ctx context.Context) (*stage, error) {
	c, err := b.usualCluster(ctx)
	if err != nil {
		return nil, err
	}
	s, err := b.stageWithoutFloor(ctx, c, c.Kubeconfig)
	if err == nil {
		s.floor, err = s.startFloor(ctx)
	}
	return s, err
}

func (b *bench) stageWithoutFloor(ctx context.Context, c *cluster, kubeconfig string) (_ *stage, err error) {
	s := &stage{cluster: c}
	if s.site, err = b.newSite(ctx, kubeconfig); err != nil {
		return nil, err
	}
	if s.product, err = s.startPair(ctx); err != nil {
		return nil, err
	}
	list, err := c.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	s.version = list.ResourceVersion
	return s, s.watch(ctx)
}

func (s *stage) watch(ctx context.Context) (err error) {
	s.patches, err = s.cluster.Client.AppsV1().Deployments(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: s.version})
	if err == nil {
		s.bench.later(s.patches.Stop)
	}
	return err
}

// roll gives a Secret new values, and returns the time from sending that write
// until a watch has shown the patch of each of its Deployments. A patch of any
// other, or a second one, is an error.
func (s *stage) roll(ctx context.Context, c change) (time.Duration, error) {
	awaited := map[string]int{}
	for _, i := range c.deployments {
		awaited[deploymentName(i)] = i
		if wait := time.Until(s.cluster.rolled[i].Add(rested)); wait > 0 {
			if err := sleep(ctx, wait); err != nil {
				return 0, err
			}
		}
	}
	timeout := time.After(rollTimeout)
	secret := newSecret(c.secret, secretBytes)
	began := time.Now()
	if _, err := s.cluster.Client.CoreV1().Secrets(namespace).Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
		return 0, err
	}
	s.writes.add(milliseconds(time.Since(began)))
	for len(awaited) > 0 {
		select {
		case <-timeout:
			return 0, fmt.Errorf("%d users of %s were not patched within %s", len(awaited), secret.Name, rollTimeout)
		case event, open := <-s.patches.ResultChan():
			if !open {
				// The API server ends a watch that falls behind in a burst.
				s.bench.say("watching again from where the API server ended the watch")
				if err := s.watch(ctx); err != nil {
					return 0, err
				}
				continue
			}
			d, ok := event.Object.(*appsv1.Deployment)
			if !ok {
				return 0, fmt.Errorf("the watch on Deployments has failed: %v", event.Object)
			}
			i, ok := awaited[d.Name]
			if !ok {
				return 0, fmt.Errorf("%s was patched for no change", d.Name)
			}
			s.cluster.rolled[i], s.version = time.Now(), d.ResourceVersion
			delete(awaited, d.Name)
		}
	}
	return time.Since(began), nil
}
