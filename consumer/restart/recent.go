package restart

import (
	"maps"
	"sync"
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// recentFor is how long an event is remembered after it was last handed over,
// and so how far the cache may lag with no roll lost.
const recentFor = 10 * time.Minute

// visit is what the deliveries of one event share. Losing it repeats a wait or
// a report, and nothing else.
type visit struct {
	event      schema.Event
	firstStart time.Time
	since      time.Time
	origins    origins

	// The handler's calls for one object never overlap, so these need no lock.
	tried bool
	// said holds what has been reported.
	said map[schema.Target]bool
	// refusals holds the patches that failed while other workloads wait. They
	// are not tried again before retryAt.
	refusals map[workload.Key]error
	retryAt  time.Time
	retries  int

	// Guarded by the mutex of recents.
	expires    time.Time
	overlooked map[workload.Key]time.Time
}

// recents holds the latest visit of each object that changed lately, by subject.
type recents struct {
	mu     sync.Mutex
	visits map[string]*visit
}

// enter returns the visit of a delivery's event, and the workloads overlooked so far.
func (r *recents) enter(d consumer.Delivery, now time.Time) (*visit, map[workload.Key]time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	subject := d.Event.Data.EventSubject()
	v := r.visits[subject]
	if v == nil || v.event.ID != d.Event.ID {
		previous := v
		v = &visit{event: d.Event, firstStart: d.FirstStart, since: now}
		if previous != nil {
			v.overlooked = previous.overlooked
		}
		r.visits[subject] = v
	}
	v.expires = now.Add(recentFor)
	return v, maps.Clone(v.overlooked)
}

// leave forgets the overlooked workloads that the note now accounts for.
func (r *recents) leave(v *visit, noted map[workload.Key]time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range noted {
		delete(v.overlooked, key)
	}
}

// keep holds a visit until well after a time at which it comes again.
func (r *recents) keep(v *visit, until time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v.expires = later(v.expires, until.Add(recentFor))
}

func (r *recents) expire(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.visits, func(_ string, v *visit) bool { return now.After(v.expires) })
}

// overlook marks a workload in each recent visit of its sources for which
// missed says so, and returns those events.
func (r *recents) overlook(w *workload.Workload, subjects []string, missed func(*visit) (settled time.Time, ok bool)) []schema.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.FollowsPatterns() {
		for subject, v := range r.visits {
			if v.event.Data.Namespace == w.Namespace {
				subjects = append(subjects, subject)
			}
		}
	}
	var events []schema.Event
	for _, subject := range subjects {
		v := r.visits[subject]
		if v == nil {
			continue
		}
		_, marked := v.overlooked[w.Key]
		if settled, ok := missed(v); ok && !marked {
			if v.overlooked == nil {
				v.overlooked = map[workload.Key]time.Time{}
			}
			v.overlooked[w.Key] = settled
			events = append(events, v.event)
		}
	}
	return events
}
