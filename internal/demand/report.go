package demand

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/internal/roster"
)

// Pending is the state of a request that no live producer reports on.
const Pending roster.WatchState = "pending"

// Status is one request, and what the producers make of it.
type Status struct {
	Cluster string `json:"cluster"`
	Owner   string `json:"owner"`
	Request
	State   roster.WatchState `json:"state"`
	Reason  string            `json:"reason,omitempty"`
	Expires time.Time         `json:"expires,omitzero"`
}

// Report returns the status of every request of a cluster.
func Report(ctx context.Context, b *bus.Bus, cluster string) ([]Status, error) {
	declarations, err := List(ctx, b, cluster)
	if err != nil {
		return nil, err
	}
	producers, err := roster.Producers(ctx, b, cluster)
	if err != nil {
		return nil, err
	}
	reported := map[[2]string][]roster.Watch{}
	for _, p := range producers {
		for _, w := range p.Watches {
			at := [2]string{w.Namespace, w.Name}
			reported[at] = append(reported[at], w)
		}
	}
	var all []Status
	for _, d := range declarations {
		base := Status{Cluster: cluster, Owner: d.Owner, Expires: d.Expires, State: Pending, Reason: "no live producer has taken it up"}
		if d.Fault != nil {
			base.State, base.Reason = roster.WatchRefused, d.Fault.Error()
			all = append(all, base)
		}
		for _, r := range d.Watches {
			s := base
			s.Request = r
			for _, w := range reported[[2]string{r.Namespace, r.Name}] {
				if r.answeredBy(w) && rank(w.State) > rank(s.State) {
					s.State, s.Reason = w.State, w.Reason
				}
			}
			all = append(all, s)
		}
	}
	return all, nil
}

func (r Request) answeredBy(w roster.Watch) bool {
	if w.APIVersion == r.APIVersion && w.Kind == r.Kind {
		return true
	}
	kind, err := kinds.Parse(cmp.Or(r.APIVersion, w.APIVersion), r.Kind)
	theirs := kinds.Kind{APIVersion: w.APIVersion, Name: w.Kind}.GroupKinds()
	return err == nil && kind.APIVersion == w.APIVersion &&
		slices.ContainsFunc(kind.GroupKinds(), func(name string) bool { return slices.Contains(theirs, name) })
}

// rank picks among several reports. A refusal comes first: the same objects may
// be watched for another reason, which the owner cannot count on.
func rank(state roster.WatchState) int {
	switch state {
	case Pending:
		return 0
	case roster.WatchSyncing:
		return 2
	case roster.WatchSynced:
		return 3
	case roster.WatchRefused:
		return 4
	default:
		return 1
	}
}

// Print writes statuses as a table.
func Print(w io.Writer, all []Status) error {
	t := output.NewTable(w, "OWNER", "KIND", "NAMESPACE", "NAME", "STATE", "EXPIRES", "REASON")
	for _, s := range all {
		colour, name, expires := output.Yellow, s.Name, ""
		if s.State == roster.WatchSynced {
			colour = output.Plain
		}
		if name == "" && s.Kind != "" {
			name = everything
		}
		if !s.Expires.IsZero() {
			expires = s.Expires.UTC().Format(time.RFC3339)
		}
		t.Row(colour, s.Owner, s.Kind, s.Namespace, name, string(s.State), expires, s.Reason)
	}
	return t.Flush()
}
