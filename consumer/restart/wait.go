package restart

import (
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

const (
	pollEvery = 500 * time.Millisecond
	// recheckEvery lets a long wait end early, as when its setting is lowered.
	recheckEvery = 5 * time.Second
	// pausedRecheck is long, because the event that ends a pause supersedes this one.
	pausedRecheck = time.Hour
)

func poll(reason string) *consumer.WaitError {
	return &consumer.WaitError{Until: time.Now().Add(pollEvery), Reason: reason}
}

func until(end time.Time, reason string) *consumer.WaitError {
	wait := &consumer.WaitError{Until: end, Reason: reason + " until " + end.UTC().Format(time.RFC3339)}
	if recheck := time.Now().Add(recheckEvery); recheck.Before(end) {
		wait.Until = recheck
	}
	return wait
}

// sourceWait returns what holds the event for every workload, or nil.
func (p *pass) sourceWait(now time.Time) *consumer.WaitError {
	d, gone := p.event.Data, p.event.Data.State == schema.StateGone
	// Counting from our own first sight needs no trust in the producer's clock.
	graceEnds := p.visit.since.Add(p.config.DeleteGrace)
	if p.delivery.Replay {
		graceEnds = p.event.Time.Add(p.config.DeleteGrace)
	}
	switch {
	case d.Paused && gone && !p.delivery.Released:
		return &consumer.WaitError{ForOperator: true, Reason: p.source + " was deleted while paused"}
	case d.Paused && !gone:
		return &consumer.WaitError{Until: now.Add(pausedRecheck), Reason: p.source + " is paused"}
	case gone && now.Before(graceEnds):
		return until(graceEnds, p.source+" was deleted, and is in its deleteGrace")
	}
	return nil
}

// workloadWait returns what holds the roll of one workload, or nil.
func (p *pass) workloadWait(w *workload.Workload, record workload.Record, t *turn, now time.Time) *consumer.WaitError {
	if t.due[p.source].IsZero() {
		t.due[p.source] = now
	}
	debounced := t.due[p.source].Add(p.config.Debounce)
	cooled := cooledAt(record, p.source, w.Cooldown(p.config.Cooldown), now)
	switch {
	case w.Paused:
		return poll(w.String() + " is paused")
	case p.delivery.Replay:
	case cooled.After(now) && cooled.After(debounced):
		return until(cooled, w.String()+" is in its cooldown")
	case debounced.After(now):
		return until(debounced, "related changes are awaited (debounce)")
	}
	return nil
}
