package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/secretbus/secretbus/integration/chaos/check"
	"github.com/secretbus/secretbus/internal/testwait"
)

const (
	settlePoll = 500 * time.Millisecond
	// patience outlasts the longest cooldown. Only a run that fails spends it.
	patience = 6 * time.Minute
)

// status is the part of `secretbus status -o json` that tells of work left.
type status struct {
	Problems  []string `json:"problems"`
	Producers []struct {
		ID      string `json:"id"`
		Backlog int    `json:"backlog"`
	} `json:"producers"`
	Consumers []struct {
		Consumer string `json:"consumer"`
		Lag      int    `json:"lag"`
		Held     int    `json:"held"`
	} `json:"consumers"`
}

func (r *run) settle(ctx context.Context) error {
	r.say("made %d changes and %d faults; waiting for the work to finish", r.driver.made.Load(), r.injected.Load())
	for _, a := range r.actors() {
		if err := a.current().Ready(ctx); err != nil {
			return err
		}
	}
	return r.awaitPromises(ctx)
}

// awaitPromises returns once no rule is broken and no work is left. It fails
// as soon as waiting cannot help.
func (r *run) awaitPromises(ctx context.Context) error {
	lasting := func(v check.Violation) bool { return !v.Rule.Pending() }
	deadline, nextWord := time.Now().Add(patience), time.Now().Add(progressEvery)
	for {
		if err := r.gather(ctx); err != nil {
			return err
		}
		e := r.evidence
		e.Survivors = nil
		found := check.Run(e).Violations
		if len(found) == 0 || slices.ContainsFunc(found, lasting) || time.Now().After(deadline) {
			return verdict(found)
		}
		if time.Now().After(nextWord) {
			r.say("%d to go, such as %s", len(found), found[0])
			nextWord = time.Now().Add(progressEvery)
		}
		if err := sleep(ctx, settlePoll); err != nil {
			return err
		}
	}
}

// gather reads effects before their causes: the workloads, the log, then the
// cluster. Work that goes on meanwhile then looks unfinished, never wrong.
func (r *run) gather(ctx context.Context) error {
	e := &r.evidence
	e.Credentials = r.driver.fleet.credentials
	return testwait.Until(ctx, "the evidence", func() (err error) {
		if e.Unfinished, err = r.unfinished(ctx); err != nil {
			return err
		}
		if e.Workloads, err = r.workloads.snapshot(ctx); err != nil {
			return err
		}
		if e.Outcomes, err = r.readOn(ctx, outcomeStream, "secretbus.>", e.Outcomes); err != nil {
			return err
		}
		if e.Log, err = r.readOn(ctx, eventStream, "secretbus.>", e.Log); err != nil {
			return err
		}
		e.Cluster, err = r.driver.list(ctx)
		return err
	})
}

func (r *run) unfinished(ctx context.Context) ([]string, error) {
	// The command prints its report and fails when it has problems to tell.
	out, failed := r.secretbus(ctx, "status", "-o", "json")
	var s status
	if err := json.Unmarshal([]byte(out), &s); err != nil {
		return nil, cmp.Or(failed, err)
	}
	work := s.Problems
	if len(s.Producers) == 0 || len(s.Consumers) != 2 {
		work = append(work, fmt.Sprintf("there are %d producers and %d consumers", len(s.Producers), len(s.Consumers)))
	}
	for _, p := range s.Producers {
		if p.Backlog > 0 {
			work = append(work, fmt.Sprintf("producer %s has a backlog of %d", p.ID, p.Backlog))
		}
	}
	for _, c := range s.Consumers {
		if c.Lag+c.Held > 0 {
			work = append(work, fmt.Sprintf("consumer %s lags by %d and holds %d", c.Consumer, c.Lag, c.Held))
		}
	}
	return work, nil
}

// rest stops the mortals, so that the survivors are active as they were at the
// start, and counts their goroutines again.
func (r *run) rest(ctx context.Context) error {
	r.evidence.Places = map[string][]byte{}
	for _, a := range r.actors() {
		page, err := a.current().Get(ctx, "/metrics")
		if err != nil {
			return err
		}
		r.evidence.Places["the metrics of "+a.name] = []byte(page)
	}
	for _, a := range r.mortals() {
		if err := a.stop(ctx); err != nil {
			return err
		}
	}
	for i, a := range r.survivors() {
		if err := recount(ctx, a, &r.evidence.Survivors[i]); err != nil {
			return err
		}
	}
	return r.awaitPromises(ctx)
}

// recount waits for passing goroutines to end. A count that stays high is for
// the checker to report.
func recount(ctx context.Context, a *actor, s *check.Survivor) (err error) {
	for deadline := time.Now().Add(testwait.Deadline); err == nil; err = sleep(ctx, settlePoll) {
		if s.After, err = a.goroutines(ctx); err != nil || s.GoroutinesFlat() || time.Now().After(deadline) {
			break
		}
	}
	return err
}
