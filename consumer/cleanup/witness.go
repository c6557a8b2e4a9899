package cleanup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

const heartbeatPoll = 200 * time.Millisecond

// testimony is what producers' heartbeats say of an object's latest event.
type testimony struct {
	// gap says why the log may be stale. It is empty if a producer vouches for it.
	gap string
	// kindMissing says that the voucher finds the whole kind gone.
	kindMissing bool
}

// testify looks for a producer that would have said so if the object were back.
func testify(producers []roster.Producer, d schema.Data) testimony {
	gap := fmt.Sprintf("cluster %s has no live producer, so the log may be stale", d.Cluster)
	if len(producers) > 0 {
		gap = fmt.Sprintf("no live producer of cluster %s watches the object, so the log may be stale", d.Cluster)
	}
	seen := map[roster.WatchState]bool{}
	for _, p := range producers {
		for _, w := range p.Watches {
			switch {
			case !covers(w, d):
			case p.Problem != "":
				gap = fmt.Sprintf("the producer of cluster %s publishes nothing: %s", d.Cluster, p.Problem)
			case d.State == schema.StateUnauthorized && w.State == roster.WatchSynced:
				return testimony{gap: fmt.Sprintf("a producer has access to cluster %s again", d.Cluster)}
			case p.Backlog > 0:
				gap = fmt.Sprintf("the producer of cluster %s has changes that are not yet in the log", d.Cluster)
			default:
				seen[w.State] = true
				gap = fmt.Sprintf("the producer's watch on cluster %s is %s, so the log may be stale", d.Cluster, w.State)
			}
		}
	}
	switch {
	case d.State == schema.StateUnauthorized:
		if seen[roster.WatchUnauthorized] {
			return testimony{}
		}
	case seen[roster.WatchSynced]:
		return testimony{}
	case seen[roster.WatchNotInstalled] && d.State != schema.StateAbsent:
		return testimony{kindMissing: true}
	}
	return testimony{gap: gap}
}

func covers(w roster.Watch, d schema.Data) bool {
	if !w.Covers(d.Object) {
		return false
	}
	requirements, err := labels.ParseToRequirements(w.Selector)
	return err == nil && !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		// A Secret may have a label that its events leave out.
		_, known := d.Labels[r.Key()]
		return (known || !kinds.Secret.Matches(d.Object)) && !r.Matches(labels.Set(d.Labels))
	})
}

// witness asks for a testimony that is written after the question: a heartbeat
// outlives a killed producer by some seconds.
func witness(ctx context.Context, b *bus.Bus, d schema.Data) (testimony, error) {
	before, err := b.Clusters.List(ctx, schema.Token(d.Cluster)+".producer.*")
	if err != nil {
		return testimony{}, err
	}
	if t := testify(producersIn(before), d); t.gap != "" {
		return t, nil
	}
	for deadline := time.Now().Add(roster.HeartbeatLife); time.Now().Before(deadline); {
		if err := retry.Sleep(ctx, heartbeatPoll); err != nil {
			return testimony{}, err
		}
		var all, renewed []bus.Entry
		for _, old := range before {
			e, err := b.Clusters.Get(ctx, old.Key)
			if err != nil {
				return testimony{}, err
			}
			if all = append(all, e); e.Stored.After(old.Stored) {
				renewed = append(renewed, e)
			}
		}
		standing := testify(producersIn(all), d)
		if standing.gap != "" {
			return standing, nil
		}
		if testify(producersIn(renewed), d) == standing {
			return standing, nil
		}
	}
	return testify(nil, d), nil
}

func producersIn(entries []bus.Entry) []roster.Producer {
	var producers []roster.Producer
	for _, e := range entries {
		if p, err := bus.Decode[roster.Producer](e); err == nil {
			producers = append(producers, p)
		}
	}
	return producers
}
