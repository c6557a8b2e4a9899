package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

const leaderPoll = 250 * time.Millisecond

// handle runs every rule that the event fires. The event only says where to
// look: the decision rests on the log as it is now.
func (c *Cleaner) handle(ctx context.Context, d consumer.Delivery) error {
	fires := func(r rule) bool { return r.firesOn(d.Event.Data) }
	if !slices.ContainsFunc(c.rules, fires) {
		return nil
	}
	object := d.Event.Data.Object
	history, err := readHistory(ctx, c.bus, object)
	if err != nil {
		return consumer.Unavailable(err)
	}
	if trails(history, d.Event) {
		return consumer.Later(time.Now().Add(leaderPoll), "the log's leader has yet to store the event")
	}
	if len(history) == 0 {
		return consumer.Terminal(errors.New("the log no longer holds the object's events, so nothing shows that it is still gone"))
	}
	var (
		jobs     []*job
		verdicts []error
	)
	for _, r := range c.rules {
		if departure, ok := r.departure(history, d.Event.ID); ok {
			j := &job{Cleaner: c, notes: c.notesFor(d.Replay), rule: r, object: object, departure: departure}
			jobs, verdicts = append(jobs, j), append(verdicts, j.run(ctx, d))
		}
	}
	verdict := merge(verdicts, time.Now())
	if wait, ok := errors.AsType[*consumer.WaitError](verdict); !ok || !wait.ForOperator {
		return verdict
	}
	for _, j := range jobs {
		j.progress.Held = j.doubts
		if err := j.save(ctx); err != nil {
			return consumer.Unavailable(err)
		}
	}
	return verdict
}

// trails reports whether the history ends before an event that was delivered, as
// it does when a replica has stored the event before the leader.
func trails(history []record, delivered schema.Event) bool {
	if len(history) == 0 {
		return false
	}
	last := history[len(history)-1]
	return last.Data.Version < delivered.Data.Version && last.Time.Before(delivered.Time)
}

// merge makes one verdict of the rules', such that no rule waits on another's
// operator, and none is buried with another's failure before it is due.
func merge(verdicts []error, now time.Time) error {
	var (
		failure       error
		soonest, hold *consumer.WaitError
	)
	for _, v := range verdicts {
		wait, waits := errors.AsType[*consumer.WaitError](v)
		switch {
		case !waits:
			failure = cmp.Or(failure, v)
		case !wait.ForOperator && (soonest == nil || wait.Until.Before(soonest.Until)):
			soonest = wait
		case wait.ForOperator && hold == nil:
			hold = wait
		case wait.ForOperator:
			hold = &consumer.WaitError{Reason: hold.Reason + "; " + wait.Reason, ForOperator: true}
		}
	}
	switch {
	case soonest != nil && failure != nil:
		return consumer.Later(now.Add(min(recheckEvery, soonest.Until.Sub(now))), soonest.Reason+"; meanwhile: "+failure.Error())
	case soonest != nil:
		return soonest
	case failure == nil && hold != nil:
		return hold
	}
	return failure
}

// verdictOn uses up an attempt only if every fault is a refusal, so that a
// server that is away costs nothing.
func verdictOn(faults []error) error {
	if len(faults) == 0 {
		return nil
	}
	if slices.ContainsFunc(faults, func(err error) bool { return errors.Is(err, errOvertaken) }) {
		return consumer.Later(time.Now(), errOvertaken.Error())
	}
	if i := slices.IndexFunc(faults, away); i >= 0 {
		return consumer.Unavailable(faults[i])
	}
	if len(faults) > 1 {
		return fmt.Errorf("%w (and %d more)", faults[0], len(faults)-1)
	}
	return faults[0]
}
