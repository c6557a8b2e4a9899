package restart

import (
	"context"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// reconsider has recent events handed over again if they came before the cache
// knew of a workload that they concern. Workloads and Secrets travel by
// different watches, and either may be the slower.
func (a *action) reconsider(ctx context.Context, before, after *workload.Workload) {
	events := a.recents.overlook(after, a.selection.sources(after), func(v *visit) (time.Time, bool) {
		return a.selection.overlooked(v.event, v.firstStart, before, after)
	})
	for _, e := range events {
		a.tasks.Go(func() {
			_ = retry.Until(ctx, a.log, "the bus", func() error { return a.ledger.Redeliver(ctx, e) })
		})
	}
}

// overlooked reports whether a workload that the cache has just learnt of, or
// more of, may need a roll for an event that came first. If so, it says how far
// the source is settled for it. before is nil for a new workload.
func (s *selection) overlooked(e schema.Event, firstStart time.Time, before, after *workload.Workload) (settled time.Time, ok bool) {
	stamp, stamped := after.Record.Stamps[s.stampName(e.Data.Object)]
	due := func(w *workload.Workload) bool {
		return slices.ContainsFunc(s.claims(w, e.Data), func(c claim) bool {
			return slices.ContainsFunc(findings(e, c.use, stamp), func(f finding) bool {
				b := baseline{settled: settled, firstStart: firstStart, stamped: stamped, birth: w.Birth, origin: origin{moment: moment{at: f.at}}}
				if made(e, f.at) {
					b.origin = originOf(e, schema.Event{}, f.at)
				}
				return b.weigh(f, c.use).news > covered
			})
		})
	}
	if before == nil {
		return settled, due(after)
	}
	// An edit counts only if it was made before the change, which only the versions can show.
	gap, near := versionGap(after.ResourceVersion, momentOf(e).version)
	settled = e.Time.Add(-time.Nanosecond)
	return settled, near && gap > 0 && e.Data.Cluster == s.cluster && due(after) && !due(before)
}
