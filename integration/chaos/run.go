package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"github.com/secretbus/secretbus/integration/chaos/check"
)

// The seed feeds one source of chance for each of these.
const (
	changeChance = iota
	faultChance
	paceChance
)

const (
	progressEvery = 10 * time.Second
	meanBurst     = 10
	// laneDepth is how many faults may wait in a lane before the changes do too.
	laneDepth = 2
	// warmRun is the fewest changes after which bounded caches have filled.
	warmRun = 10_000
)

// run is one execution, from an empty cluster to the verdict.
type run struct {
	*rig
	options
	workloads *workloads
	evidence  check.Evidence
	injected  atomic.Int64
}

func execute(ctx context.Context, o options, dir string) error {
	klog.SetLogger(logr.Discard())
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	j, err := newJournal(dir)
	if err != nil {
		return err
	}
	r := &run{options: o, rig: &rig{journal: j, dir: dir, abort: abort, pairs: map[role]pair{}}}
	defer r.close()
	r.say("seed %d: %d changes, %d faults", o.seed, o.changes, o.faults)
	for _, phase := range []func(context.Context) error{r.setUp, r.begin, r.storm, r.settle, r.rest, r.judge} {
		if err := phase(ctx); err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return errors.Join(err, r.saveEvidence())
		}
	}
	return nil
}

func (r *run) setUp(ctx context.Context) error {
	if err := r.startServers(ctx); err != nil {
		return err
	}
	d := &driver{cluster: r.cluster, random: rand.New(rand.NewPCG(r.seed, changeChance)), writes: map[string][]check.Write{}}
	r.driver, r.workloads = d, &workloads{client: r.cluster.Client, byName: map[string]*check.Workload{}}
	secrets, err := d.populate(ctx, r.changes)
	if err != nil {
		return err
	}
	if err := r.workloads.deploy(ctx, d.random, secrets); err != nil {
		return err
	}
	go r.workloads.observe(ctx)
	key := d.value()
	r.evidence.Hidden, r.evidence.Writes = []string{key}, d.writes
	return r.prepareActors(key)
}

// begin counts the survivors' goroutines while they run alone, as they do at the end.
func (r *run) begin(ctx context.Context) error {
	if err := startAll(ctx, r.survivors()); err != nil {
		return err
	}
	if err := r.awaitPromises(ctx); err != nil {
		return err
	}
	for _, a := range r.survivors() {
		count, err := a.goroutines(ctx)
		if err != nil {
			return err
		}
		r.evidence.Survivors = append(r.evidence.Survivors, check.Survivor{Name: a.name, Before: count})
	}
	if err := startAll(ctx, r.mortals()); err != nil {
		return err
	}
	r.say("started etcd, the API server, %d NATS nodes and %d secretbus processes, on %d objects and %d Deployments",
		len(r.nodes), len(r.actors()), len(r.driver.writes), len(r.workloads.byName))
	return nil
}

// storm makes every change and injects every fault.
func (r *run) storm(ctx context.Context) error {
	var observers sync.WaitGroup
	defer observers.Wait()
	observing, stop := context.WithCancel(ctx)
	defer stop()
	observers.Go(func() {
		for sleep(observing, progressEvery) == nil {
			r.say("%d changes, %d faults", r.driver.made.Load(), r.injected.Load())
		}
	})
	for i, a := range r.survivors() {
		if r.changes >= warmRun {
			observers.Go(func() { a.sampleHeap(observing, &r.evidence.Survivors[i]) })
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	plan, lanes := schedule(r.seed, r.faults, r.changes), map[lane]chan *fault{}
	for _, f := range plan {
		if f.rig = r.rig; lanes[f.lane] == nil {
			queue := make(chan *fault, laneDepth)
			lanes[f.lane] = queue
			group.Go(func() error { return r.injectAll(ctx, queue) })
		}
	}
	group.Go(func() error {
		for _, queue := range lanes {
			defer close(queue)
		}
		return r.drive(ctx, plan, lanes)
	})
	return group.Wait()
}

// drive makes the changes in bursts, and hands each fault to its lane when it is due.
func (r *run) drive(ctx context.Context, plan []*fault, lanes map[lane]chan *fault) error {
	pace := rand.New(rand.NewPCG(r.seed, paceChance))
	rested := time.Now()
	for i := range r.changes {
		for ; len(plan) > 0 && plan[0].due <= i; plan = plan[1:] {
			select {
			case lanes[plan[0].lane] <- plan[0]:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := r.driver.change(ctx); err != nil {
			return fmt.Errorf("change %d: %w", i+1, err)
		}
		if rested = rested.Add(time.Second / time.Duration(r.rate)); pace.IntN(meanBurst) == 0 {
			if err := sleep(ctx, time.Until(rested)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) injectAll(ctx context.Context, queue <-chan *fault) error {
	for f := range queue {
		f.report("%s: %s, at change %d", f.lane, f.name, r.driver.made.Load())
		if err := f.inject(ctx, f); err != nil {
			return fmt.Errorf("fault %d (%s: %s): %w", f.number, f.lane, f.name, err)
		}
		f.report("over")
		r.injected.Add(1)
	}
	return nil
}
