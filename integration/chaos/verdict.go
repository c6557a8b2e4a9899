package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/secretbus/secretbus/integration/chaos/check"
)

const shownViolations = 25

// judge stops secretbus, so that nothing can follow the verdict, and checks
// every rule on a fresh reading.
func (r *run) judge(ctx context.Context) error {
	for _, a := range r.survivors() {
		if err := a.stop(ctx); err != nil {
			return err
		}
	}
	e := &r.evidence
	e.Log, e.Outcomes = nil, nil
	if err := r.gather(ctx); err != nil {
		return err
	}
	// With every process stopped, status has only that to tell.
	e.Unfinished = nil
	if err := r.gatherPlaces(ctx); err != nil {
		return err
	}
	report := check.Run(*e)
	r.say("checked %d events (%d inferred deletes), %d rolls and %d cleanups; %d registrations came and went unseen",
		report.Events, report.Inferred, report.Rolls, report.Cleanups, report.Unseen)
	r.say("searched %d MiB for %d secrets", report.Searched>>20, report.Secrets)
	for _, s := range e.Survivors {
		line := fmt.Sprintf("%s: %d goroutines before, %d after", s.Name, s.Before, s.After)
		if heap := s.HeapQuarters(); len(s.Heap) > 0 {
			const mib = 1 << 20
			line += fmt.Sprintf("; heap by quarter %.1f, %.1f, %.1f, %.1f MiB", heap[0]/mib, heap[1]/mib, heap[2]/mib, heap[3]/mib)
		}
		r.say("%s", line)
	}
	if err := verdict(report.Violations); err != nil {
		return err
	}
	r.say("no violation")
	if r.keep {
		return r.saveEvidence()
	}
	return nil
}

// gatherPlaces adds the workloads, their Events, the logs and all that NATS has on disk.
func (r *run) gatherPlaces(ctx context.Context) (err error) {
	places := r.evidence.Places
	for _, path := range []string{"/apis/apps/v1/deployments", "/api/v1/events"} {
		if places[path], err = r.cluster.Client.Discovery().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx); err != nil {
			return err
		}
	}
	for _, a := range r.actors() {
		if places[a.logPath()], err = os.ReadFile(a.logPath()); err != nil {
			return err
		}
	}
	for _, n := range r.nodes {
		n.kill()
		err := filepath.WalkDir(n.store, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				places[path], err = os.ReadFile(path)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) saveEvidence() error {
	text, err := json.MarshalIndent(r.evidence, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.dir, "evidence.json"), text, 0o600)
}

func verdict(violations []check.Violation) error {
	if len(violations) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("%d violation(s):", len(violations))}
	for _, v := range violations[:min(len(violations), shownViolations)] {
		lines = append(lines, "  "+v.String())
	}
	return errors.New(strings.Join(lines, "\n"))
}
