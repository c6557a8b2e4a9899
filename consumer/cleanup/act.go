package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

const (
	// maxSeen keeps a progress note well inside the server's payload limit.
	maxSeen = 10_000
	// storeGrace lets the outcome of deletes be stored after the context has ended.
	storeGrace = 5 * time.Second
)

// firstLook notes, as early as it can, which targets exist: only those may be
// deleted. What it cannot see now, it tries again next time.
func (j *job) firstLook(ctx context.Context) error {
	unseen := slices.DeleteFunc(slices.Clone(j.aims), func(a aim) bool {
		_, looked := j.progress.Seen[a.key()]
		return looked || a.void != nil
	})
	if len(unseen) == 0 || j.checkIdentity(ctx, j.notes) != nil {
		return nil
	}
	changed := false
	for _, a := range unseen {
		if _, targets, err := j.look(ctx, a); err == nil {
			changed = j.progress.see(a, targets) || changed
		}
	}
	if !changed {
		return nil
	}
	return j.save(ctx)
}

// see records the first look at an aim, and reports whether this was it.
func (p *progress) see(a aim, targets []found) bool {
	total := len(targets)
	for _, seen := range p.Seen {
		total += len(seen)
	}
	if _, looked := p.Seen[a.key()]; looked || total > maxSeen {
		return false
	}
	if p.Seen == nil {
		p.Seen = map[string][]string{}
	}
	p.Seen[a.key()] = uids(targets)
	return true
}

func (j *job) look(ctx context.Context, a aim) (site, []found, error) {
	s, err := j.kube.site(ctx, a)
	if err != nil {
		return site{}, nil, err
	}
	targets, err := s.look(ctx)
	return s, targets, err
}

// act sweeps every aim, whatever became of the others.
func (j *job) act(ctx context.Context) error {
	var keepers []schema.Object
	if slices.ContainsFunc(j.aims, func(a aim) bool { return j.rule.mayShare(a.target, j.object) }) {
		var err error
		if keepers, err = readKeepers(ctx, j.bus, j.rule, j.object); err != nil {
			return consumer.Unavailable(err)
		}
	}
	if err := j.confirm(ctx); err != nil {
		return verdictOn([]error{err})
	}
	var (
		results []schema.Target
		faults  []error
	)
	for _, a := range j.aims {
		r, f := j.sweep(ctx, a, keepers)
		if results, faults = append(results, r...), append(faults, f...); len(f) == 0 {
			j.progress.Done = append(j.progress.Done, a.key())
			delete(j.progress.Seen, a.key())
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeGrace)
	defer cancel()
	err := j.report(ctx, results)
	if err == nil {
		err = j.save(ctx)
	}
	if err != nil {
		return consumer.Unavailable(err)
	}
	return verdictOn(faults)
}

func (j *job) sweep(ctx context.Context, a aim, keepers []schema.Object) ([]schema.Target, []error) {
	failed := func(err error) []schema.Target {
		return []schema.Target{a.result(a.name, schema.ResultFailed, err.Error())}
	}
	switch {
	case errors.Is(a.void, errNoNamespace):
		return failed(a.void), []error{refusalError(a.void.Error())}
	case a.void != nil:
		return []schema.Target{a.result(a.name, schema.ResultAlreadyGone, a.void.Error())}, nil
	}
	site, targets, err := j.look(ctx, a)
	if err != nil && away(err) {
		return nil, []error{err}
	} else if err != nil {
		return failed(err), []error{err}
	}
	j.progress.see(a, targets)
	s := sweep{site: site, dryRun: j.dryRun, confirm: j.confirm, guard: j.guard(a, keepers)}
	s.run(ctx, targets)
	return s.results, s.faults
}

func (j *job) guard(a aim, keepers []schema.Object) guard {
	g := guard{began: j.departure.began()}
	g.seen, g.looked = j.progress.Seen[a.key()]
	for _, o := range keepers {
		g.claims = append(g.claims, claim{j.rule.aim(a.target, o), o})
	}
	return g
}

// report stores an outcome, unless it would only repeat the last attempt's.
func (j *job) report(ctx context.Context, results []schema.Target) error {
	summary := digest(fmt.Sprint(results))
	if len(results) == 0 || summary == j.progress.Reported {
		return nil
	}
	outcome := schema.NewOutcome(schema.OutcomeCleanup, time.Now(), schema.OutcomeData{
		Cluster: j.cluster, Consumer: j.name, DryRun: j.dryRun, Event: j.departure.latest.Ref(), Targets: results,
	})
	for _, t := range results {
		j.metrics.targets.WithLabelValues(string(t.Result)).Inc()
		j.log.Info().Str("rule", t.Rule).Str("object", j.object.Path()).Str("kind", t.Kind).Str("namespace", t.Namespace).
			Str("name", t.Name).Str("result", string(t.Result)).Str("reason", t.Reason).Bool("dryRun", j.dryRun).Msg("cleanup")
	}
	if dryReplay := j.dryRun && j.notes.readOnly; !dryReplay {
		if err := j.bus.StoreOutcome(ctx, outcome); err != nil {
			return err
		}
	}
	j.progress.Reported = summary
	if j.onOutcome != nil {
		j.onOutcome(outcome)
	}
	return nil
}
