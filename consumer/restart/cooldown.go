package restart

import (
	"time"

	"github.com/secretbus/secretbus/internal/workload"
)

const (
	longestCooldown = 5 * time.Minute
	// trustedSkew is how far ahead another instance's clock may be. A record
	// from further in the future holds nothing up.
	trustedSkew = time.Minute
)

// cooledAt is when a source may next roll a workload whose cooldown is base.
// Only the source that flaps waits out the doubled cooldown.
func cooledAt(r workload.Record, source string, base time.Duration, now time.Time) time.Time {
	if base == 0 || r.Last.IsZero() || r.Last.After(now.Add(trustedSkew)) {
		return time.Time{}
	}
	own, longest := r.Cooldowns[source].Until, r.Last.Add(max(base, longestCooldown))
	if own.After(longest) {
		own = longest
	}
	return later(own, r.Last.Add(base))
}

// rolled returns a workload's record after a roll for the given changes.
func rolled(r workload.Record, changes map[string]workload.Stamp, base time.Duration, now time.Time) workload.Record {
	next := workload.Record{Stamps: r.Stamped(changes), Last: now.UTC().Truncate(time.Microsecond)}
	if base == 0 {
		return next
	}
	next.Cooldowns = map[string]workload.Cooldown{}
	for source := range next.Stamps {
		previous, had := r.Cooldowns[source]
		length := previous.Until.Sub(previous.From)
		change, rolls := changes[source]
		switch {
		case !rolls && had && now.Before(previous.Until.Add(length)):
			next.Cooldowns[source] = previous
		case !rolls:
		case had && flapping(previous, change.At, now):
			next.Cooldowns[source] = workload.Cooldown{From: next.Last, Until: next.Last.Add(max(base, min(2*length, longestCooldown)))}
		default:
			next.Cooldowns[source] = workload.Cooldown{From: next.Last, Until: next.Last.Add(base)}
		}
	}
	return next
}

// flapping reports whether a source changed again inside its cooldown. Under a
// stream of writes the latest may fall just past the end, hence the margin.
func flapping(c workload.Cooldown, changedAt, now time.Time) bool {
	length := c.Until.Sub(c.From)
	return changedAt.Before(c.Until.Add(length/4)) && now.Before(c.Until.Add(length))
}
