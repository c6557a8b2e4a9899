package consumer

// recentEvents is how many event IDs an instance remembers, at the least.
const recentEvents = 4096

// recent remembers the events last done with, in case the log holds one twice.
// The session's mutex guards it.
type recent struct {
	young, old map[string]struct{}
}

func (r *recent) add(id string) {
	if r.young == nil || len(r.young) == recentEvents {
		r.young, r.old = make(map[string]struct{}), r.young
	}
	r.young[id] = struct{}{}
}

func (r *recent) has(id string) bool {
	_, young := r.young[id]
	_, old := r.old[id]
	return young || old
}
