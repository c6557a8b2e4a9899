package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// lane groups the faults that take turns. Those of different lanes overlap.
type lane string

const natsLane lane = "nats"

// faultKind is one way to break something, and mend it again.
type faultKind struct {
	name   string
	lane   lane
	inject func(context.Context, *fault) error
}

// fault is one planned fault. Its own source of chance makes its choices
// independent of when it runs.
type fault struct {
	*rig
	faultKind
	number int
	// due is how many changes come before it.
	due    int
	random *rand.Rand
}

// deck returns the kinds of fault. The slow ones take too long for a short run.
func deck() (quick, slow []faultKind) {
	for _, role := range roles {
		own := lane(role)
		quick = append(quick,
			faultKind{"kill", own, kill}, faultKind{"freeze", own, freeze},
			faultKind{"cut", own, cut}, faultKind{"stall", own, stall})
	}
	quick = append(quick,
		faultKind{"kill with no standby", lane(producers), killAlone},
		faultKind{"compact etcd", lane(producers), compact},
		faultKind{"kill the log's leader", natsLane, killLeader(eventStream)},
		faultKind{"kill the leases' leader", natsLane, killLeader(consumerBucket)},
		faultKind{"freeze the log's leader", natsLane, freezeLeader},
		faultKind{"fill the stream", natsLane, fill})
	return quick, []faultKind{
		{"kill every node", natsLane, killNATS},
		{"kill the API server", lane(producers), killAPIServer},
		{"blackhole", "network", blackhole},
	}
}

// schedule deals shuffled decks, so that each kind comes about as often, and
// spreads the faults over the changes. The first deck has only the quick kinds.
func schedule(seed uint64, faults, changes int) []*fault {
	random := rand.New(rand.NewPCG(seed, faultChance))
	quick, slow := deck()
	var kinds []faultKind
	for hand := quick; len(kinds) < faults; hand = slices.Concat(quick, slow) {
		for _, i := range random.Perm(len(hand)) {
			kinds = append(kinds, hand[i])
		}
	}
	plan := make([]*fault, faults)
	for i := range plan {
		plan[i] = &fault{
			faultKind: kinds[i], number: i + 1,
			// The last tenth is left free, so that changes go on during the last faults.
			due:    int((float64(i) + random.Float64()) / float64(faults) * 0.9 * float64(changes)),
			random: rand.New(rand.NewPCG(random.Uint64(), 0)),
		}
	}
	return plan
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
