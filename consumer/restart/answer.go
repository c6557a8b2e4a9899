package restart

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// maxNamed bounds the workloads that one reason names.
const maxNamed = 3

// result is what became of one workload in one pass. With no target, wait or
// error, the event was nothing to it.
type result struct {
	key workload.Key
	// workload is nil if there is none of that name.
	workload *workload.Workload
	// target is what to report, if anything.
	target *schema.Target
	// rollTime tells the workload's rolls apart.
	rollTime time.Time

	wait *consumer.WaitError
	err  error
	// away says that err is an outage, not a refusal.
	away bool
}

// answer folds the results into the handler's answer.
//
// A refusal uses up no attempt while another workload waits, or the dead letter
// would take that one's roll with it. The refused patch still backs off.
func (p *pass) answer(results []result, behind error, now time.Time) error {
	var (
		waits, faults []string
		wait          *consumer.WaitError
		refusals      = map[workload.Key]error{}
		away          = behind != nil
	)
	if behind != nil {
		faults = append(faults, behind.Error())
	}
	for _, r := range results {
		switch {
		case r.wait != nil:
			waits = append(waits, r.wait.Reason)
			if wait == nil || r.wait.Until.Before(wait.Until) {
				wait = r.wait
			}
		case r.err != nil:
			faults, away = append(faults, r.key.String()+": "+r.err.Error()), away || r.away
			if !r.away {
				refusals[r.key] = r.err
			}
		}
	}
	v := p.visit
	v.refusals = nil
	switch {
	case away:
		return consumer.Unavailable(errors.New(enumerate(faults)))
	case wait == nil && len(faults) == 0:
		return nil
	case wait == nil:
		return errors.New(enumerate(faults))
	case wait.ForOperator:
		return wait
	case len(faults) == 0:
		p.recents.keep(v, wait.Until)
		return consumer.Later(wait.Until, enumerate(waits))
	}
	if v.refusals = refusals; !now.Before(v.retryAt) {
		v.retries++
		v.retryAt = now.Add(retry.Pause(p.config.Retry.Initial, p.config.Retry.Max, v.retries))
	}
	return consumer.Later(slices.MinFunc([]time.Time{wait.Until, v.retryAt}, time.Time.Compare), enumerate(waits)+"; "+enumerate(faults))
}

// enumerate joins reasons in a stable order, since a reason that changes costs a write.
func enumerate(reasons []string) string {
	reasons = slices.Compact(slices.Sorted(slices.Values(reasons)))
	if len(reasons) <= maxNamed {
		return strings.Join(reasons, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(reasons[:maxNamed], "; "), len(reasons)-maxNamed)
}
