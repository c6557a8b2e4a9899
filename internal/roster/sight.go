package roster

import (
	"context"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

const (
	// sightEvery is how often a producer notes that it still sees a kind.
	sightEvery = 10 * time.Second
	// sightMargin is how long sight is taken to last after it was noted.
	sightMargin = 3 * sightEvery

	keptOutages = 20
	sightLife   = 90 * 24 * time.Hour
)

// sight says when no producer saw a kind. Unlike a heartbeat it outlives its
// producer, and the time of its storing is when the kind was last seen.
type sight struct {
	Outages []outage `json:"outages,omitempty"`
}

// outage is a stretch with no synced watch, by the bus's clock.
type outage struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func sightKey(cluster, groupKind string) string {
	return schema.Token(cluster) + ".sight." + schema.Token(groupKind)
}

// after adds the outage, if there was one, between two sightings.
func (s sight) after(last, now time.Time) sight {
	if from := last.Add(sightMargin); now.After(from) {
		s.Outages = append(s.Outages, outage{from, now})
	}
	s.Outages = s.Outages[max(0, len(s.Outages)-keptOutages):]
	return s
}

// blindSince returns the start of the outage in which, or on the heels of which, at lies.
func (s sight) blindSince(last, at time.Time) time.Time {
	if from := last.Add(sightMargin); at.After(from) {
		return from
	}
	for _, o := range s.Outages {
		if at.After(o.From) && at.Before(o.To.Add(sightMargin)) {
			return o.From
		}
	}
	return time.Time{}
}

// Sightings notes which kinds one producer sees. The zero value is ready. It
// is not safe for concurrent use.
type Sightings struct{ noted map[string]time.Time }

// Note is to be called with each heartbeat. It writes far less often.
func (s *Sightings) Note(ctx context.Context, b *bus.Bus, p Producer) error {
	if s.noted == nil {
		s.noted = map[string]time.Time{}
	}
	for _, w := range p.Watches {
		key := sightKey(p.Cluster, schema.Object{APIVersion: w.APIVersion, Kind: w.Kind}.GroupKind())
		if w.State != WatchSynced || p.Problem != "" || time.Since(s.noted[key]) < sightEvery {
			continue
		}
		known, last, err := getSight(ctx, b, key)
		if err != nil {
			return err
		}
		if !last.IsZero() {
			now, err := b.Clusters.Now(ctx)
			if err != nil {
				return err
			}
			known = known.after(last, now)
		}
		if err := b.Clusters.Put(ctx, key, known, sightLife); err != nil {
			return err
		}
		s.noted[key] = time.Now()
	}
	return nil
}

// BlindSince says, for an event that the bus stored at a given time, since when
// no producer had seen the object's kind. It is zero if no such outage is known.
func BlindSince(ctx context.Context, b *bus.Bus, o schema.Object, stored time.Time) (time.Time, error) {
	known, last, err := getSight(ctx, b, sightKey(o.Cluster, o.GroupKind()))
	if err != nil || last.IsZero() {
		return time.Time{}, err
	}
	return known.blindSince(last, stored), nil
}

// getSight takes junk for a sight with no outage.
func getSight(ctx context.Context, b *bus.Bus, key string) (sight, time.Time, error) {
	e, err := b.Clusters.Get(ctx, key)
	if err != nil || e.Value == nil {
		return sight{}, time.Time{}, err
	}
	known, _ := bus.Decode[sight](e)
	return known, e.Stored, nil
}
