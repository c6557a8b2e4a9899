package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	briefHold = 3 * time.Second
	// longHold may outlast a consumer's lease.
	longHold = 9 * time.Second
)

func (f *fault) pair() pair { return f.pairs[role(f.lane)] }

func (f *fault) report(format string, args ...any) {
	f.note("fault %d: %s", f.number, fmt.Sprintf(format, args...))
}

// hold lets a fault last for a random time.
func (f *fault) hold(ctx context.Context, longest time.Duration) error {
	return sleep(ctx, time.Duration(f.random.Int64N(int64(longest))))
}

// awaitWork returns just after some change, when the processes are most likely
// in mid-action, or after a moment if no change comes.
func (f *fault) awaitWork(ctx context.Context) {
	target := f.driver.made.Load() + 1 + f.random.Int64N(5)
	for end := time.Now().Add(2 * time.Second); f.driver.made.Load() < target && time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
}

// victims returns both processes, or else one: for a consumer, the active one.
func (f *fault) victims(ctx context.Context) []*actor {
	both := f.pair().both()
	choice := f.random.IntN(3)
	if choice == len(both) {
		return both
	}
	for _, a := range both {
		if a.active(ctx) {
			return []*actor{a}
		}
	}
	return both[choice : choice+1]
}

// links returns the victims' proxies to one of the servers, or to both.
func (f *fault) links(ctx context.Context, verb string) (proxies []*testproxy.Proxy) {
	for _, a := range f.victims(ctx) {
		choice := f.random.IntN(3)
		f.report("%s %s to %s", verb, a.name, []string{"NATS", "the API server", "both servers"}[choice])
		proxies = append(proxies, [][]*testproxy.Proxy{a.nats, a.api, slices.Concat(a.nats, a.api)}[choice]...)
	}
	return proxies
}

// disturb breaks the proxies until during returns.
func disturb(proxies []*testproxy.Proxy, how func(*testproxy.Proxy), during func() error) error {
	for _, proxy := range proxies {
		how(proxy)
	}
	err := during()
	for _, proxy := range proxies {
		err = errors.Join(err, proxy.Heal())
	}
	return err
}

func cut(ctx context.Context, f *fault) error {
	proxies := f.links(ctx, "cut")
	f.awaitWork(ctx)
	return disturb(proxies, (*testproxy.Proxy).Refuse, func() error { return f.hold(ctx, briefHold) })
}

// stall delivers late what it held back.
func stall(ctx context.Context, f *fault) error {
	proxies := f.links(ctx, "stall")
	f.awaitWork(ctx)
	return disturb(proxies, (*testproxy.Proxy).Stall, func() error { return f.hold(ctx, longHold) })
}

// blackhole is never mended: the processes must notice the silence themselves.
func blackhole(ctx context.Context, f *fault) error {
	f.lane = lane(roles[f.random.IntN(len(roles))])
	for _, proxy := range f.links(ctx, "blackhole") {
		proxy.Blackhole()
	}
	return nil
}

func freeze(ctx context.Context, f *fault) error {
	victims := f.victims(ctx)
	f.awaitWork(ctx)
	for _, a := range victims {
		f.report("freeze %s", a.name)
		a.current().Freeze()
		defer a.current().Thaw()
	}
	return f.hold(ctx, longHold)
}

// kill strikes a consumer while it is active. To make it so, the survivor is
// frozen until it has lost its lease, and wakes beside its successor.
func kill(ctx context.Context, f *fault) error {
	p := f.pair()
	if role(f.lane) != producers {
		f.report("freeze %s until it loses the lease", p.survivor.name)
		p.survivor.current().Freeze()
		err := p.mortal.awaitActive(ctx)
		p.survivor.current().Thaw()
		if err = errors.Join(err, f.hold(ctx, time.Second)); err != nil {
			return err
		}
	}
	return f.killAndStart(ctx, p.mortal.service)
}

// killAlone leaves the cluster with no producer.
func killAlone(ctx context.Context, f *fault) error {
	p := f.pair()
	f.report("freeze %s", p.survivor.name)
	p.survivor.current().Freeze()
	defer p.survivor.current().Thaw()
	return errors.Join(f.killAndStart(ctx, p.mortal.service), f.hold(ctx, briefHold))
}

func (f *fault) killAndStart(ctx context.Context, services ...*service) error {
	f.awaitWork(ctx)
	for _, s := range services {
		f.report("kill %s", s.name)
		s.kill()
	}
	err := f.hold(ctx, briefHold)
	for _, s := range services {
		err = errors.Join(err, s.start())
	}
	return err
}

// compact takes away the history from which the producers' watches would resume.
func compact(ctx context.Context, f *fault) error {
	p := f.pair()
	return disturb(slices.Concat(p.survivor.api, p.mortal.api), (*testproxy.Proxy).Refuse, func() error {
		f.awaitWork(ctx)
		return errors.Join(f.hold(ctx, briefHold), f.cluster.CompactEtcd(ctx))
	})
}

// killAPIServer empties its caches, so that every watch has to list again.
func killAPIServer(ctx context.Context, f *fault) error {
	f.driver.busy.Lock()
	defer f.driver.busy.Unlock()
	f.cluster.StopAPIServer()
	if err := f.cluster.StartAPIServer(ctx); err != nil {
		return err
	}
	return testwait.Until(ctx, "the API server to serve every kind", func() error {
		_, err := f.driver.list(ctx)
		return err
	})
}

func killLeader(stream string) func(context.Context, *fault) error {
	return func(ctx context.Context, f *fault) error {
		leader, err := f.leader(ctx, stream)
		if err != nil {
			return err
		}
		return errors.Join(f.killAndStart(ctx, leader.service), f.awaitNATS(ctx))
	}
}

func freezeLeader(ctx context.Context, f *fault) error {
	leader, err := f.leader(ctx, eventStream)
	if err != nil {
		return err
	}
	f.awaitWork(ctx)
	f.report("freeze %s", leader.name)
	leader.current().Freeze()
	err = f.hold(ctx, longHold)
	leader.current().Thaw()
	return errors.Join(err, f.awaitNATS(ctx))
}

func killNATS(ctx context.Context, f *fault) error {
	var all []*service
	for _, n := range f.nodes {
		all = append(all, n.service)
	}
	return errors.Join(f.killAndStart(ctx, all...), f.awaitNATS(ctx))
}
