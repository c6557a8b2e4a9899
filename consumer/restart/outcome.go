package restart

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

func (r result) reporting(v verdict, what schema.Result, reason string) result {
	r.target = &schema.Target{
		APIVersion: r.key.Kind.APIVersion(), Kind: r.key.Kind.String(), Namespace: r.key.Namespace, Name: r.key.Name,
		Rule: v.rule, Result: what, Reason: reason,
	}
	return r
}

func (r result) reportingRoll(v verdict, reason string) result {
	if r.workload.OnDelete {
		return r.reporting(v, schema.ResultNeedsPodDeletion, reason+"; the update strategy is OnDelete, so delete the pods")
	}
	return r.reporting(v, schema.ResultRestarted, reason)
}

func isRoll(what schema.Result) bool {
	return what == schema.ResultRestarted || what == schema.ResultNeedsPodDeletion
}

func (p *pass) why(f finding) string {
	switch {
	case p.event.Data.State == schema.StateGone:
		return p.source + " was deleted"
	case f.news == returned, f.revived:
		return p.source + " is back"
	}
	return p.source + " changed"
}

func (p *pass) whyMissing(f finding) string {
	if f.key == "" {
		return p.source + " was deleted, and new pods could not start without it"
	}
	return fmt.Sprintf("%s has no key %q, and new pods could not start without it", p.source, f.key)
}

// reportCovered reports a roll that was made and has no outcome yet: another
// source's roll took this change along, or a crash came after the patch.
func (p *pass) reportCovered(r result, v verdict, t *turn) result {
	if t.merged[p.source] {
		delete(t.merged, p.source)
		return r.reportingRoll(v, p.why(v.finding)+"; rolled together with another change")
	}
	if p.delivery.Replay {
		return r
	}
	outcomes, err := p.outcomes()
	if err != nil {
		r.err, r.away = err, true
		return r
	}
	for _, o := range outcomes {
		if (o.Data.Event.ID == p.event.ID || !o.Time.Before(v.at)) && slices.ContainsFunc(o.Data.Targets, func(t schema.Target) bool {
			return isRoll(t.Result) && t.Kind == r.key.Kind.String() && t.Namespace == r.key.Namespace && t.Name == r.key.Name
		}) {
			return r
		}
	}
	return r.reportingRoll(v, p.why(v.finding))
}

func (p *pass) outcomeData() schema.OutcomeData {
	return schema.OutcomeData{Cluster: p.cluster, Consumer: p.name, DryRun: p.dryRun, Event: p.event.Ref()}
}

func (p *pass) readOutcomes(ctx context.Context) ([]schema.Outcome, error) {
	var outcomes []schema.Outcome
	err := p.bus.Outcomes.Read(ctx, bus.Query{Subjects: []string{p.outcomeData().OutcomeSubject()}}, func(m bus.Message) error {
		var o schema.Outcome
		if json.Unmarshal(m.Data, &o) == nil {
			outcomes = append(outcomes, o)
		}
		return nil
	})
	return outcomes, err
}

// publish tells the bus, the log and the workloads what has not been said of
// this event before.
func (p *pass) publish(ctx context.Context, results []result) error {
	// A refusal's wording may differ from one try to the next.
	gist := func(t schema.Target) schema.Target { t.Reason = ""; return t }
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool {
		return r.target == nil || (!isRoll(r.target.Result) && p.visit.said[gist(*r.target)])
	})
	if len(results) == 0 {
		return nil
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.key.String(), b.key.String()) })
	data := p.outcomeData()
	for _, r := range results {
		data.Targets = append(data.Targets, *r.target)
	}
	outcome := schema.NewOutcome(schema.OutcomeRestart, time.Now(), data)
	if !p.dryRun || !p.delivery.Replay {
		if err := p.bus.StoreOutcome(ctx, outcome); err != nil {
			return err
		}
	}
	for _, r := range results {
		if !isRoll(r.target.Result) {
			if p.visit.said == nil {
				p.visit.said = map[schema.Target]bool{}
			}
			p.visit.said[gist(*r.target)] = true
		}
		p.announce(ctx, r)
	}
	if p.report != nil {
		p.report(outcome)
	}
	return nil
}

func (p *pass) announce(ctx context.Context, r result) {
	t := r.target
	p.metrics.workloads.WithLabelValues(string(t.Result)).Inc()
	if !p.delivery.Replay {
		level, message := zerolog.WarnLevel, string(t.Result)
		if t.Result == schema.ResultRestarted {
			level = zerolog.InfoLevel
		}
		if p.dryRun {
			message = "dry run: would be reported as " + message
		}
		p.log.WithLevel(level).Stringer("workload", r.key).Str("event", p.event.ID).Str("reason", t.Reason).Msg(message)
	}
	if p.dryRun || r.workload == nil {
		return
	}
	occasion := p.event.ID
	if isRoll(t.Result) {
		occasion = r.rollTime.UTC().String()
	}
	event := newEvent(r.workload, eventReasons[t.Result], occasion, fmt.Sprintf("%s (event %s)", t.Reason, p.event.ID))
	if p.delivery.Replay {
		// The process may end as soon as the replay does.
		p.recorder.write(ctx, event)
	} else {
		p.recorder.queue(event)
	}
}
