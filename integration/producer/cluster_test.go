package producer_test

import (
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
)

// The steps share one cluster of their own, since starting it is what costs.
func TestAClusterThatStopsIsRestoredOrIsAnother(t *testing.T) {
	t.Parallel()
	own := testenv.NewCluster(t)
	r := rigOn(t, own)
	r.fiveSecrets()
	backup, err := own.SnapshotEtcd(t.Context())
	r.must(err)
	replicas := []*replica{r.start(), r.start()}

	for range 20 {
		// The restored cluster's resource versions will stay below the log's.
		r.ns.CreateSecret("filler", data{"k": "1"})
		r.ns.DeleteSecret("filler")
	}
	r.ns.UpdateSecret("changed", data{"k": "2"})
	r.ns.UpdateSecret("reverted", data{"k": "2"})
	r.ns.UpdateSecret("reverted", data{"k": "1"})
	r.ns.DeleteSecret("deleted")
	r.ns.CreateSecret("created", data{"k": "1"})
	r.expect("created", "created")
	r.awaitIdle(2)

	r.must(own.RestoreEtcd(t.Context(), backup))
	h := r.expect("changed", "observed updated updated")
	r.equal("the restored content", h.last().Fingerprint, h[0].Data.Fingerprint)
	r.equal("going back is a later change", h.last().ChangedAt.After(h[1].Data.ChangedAt), true)
	r.expect("deleted", "observed deleted created")
	r.expect("created", "created deleted?")
	r.ns.UpdateSecret("reverted", data{"k": "after"})
	r.expect("reverted", "observed updated updated updated")
	r.ns.UpdateSecret("changed", data{"k": "after"})
	r.expect("changed", "observed updated updated updated")
	r.awaitIdle(2)
	r.expect("same", "observed")
	r.expect("replaced", "observed")
	for _, p := range replicas {
		p.stop()
	}

	before := len(r.all())
	record, _, err := roster.GetRecord(t.Context(), r.bus, clusterName)
	r.must(err)
	r.launch(through(cluster.Config)).refuses("another cluster", "--cluster", "--adopt-cluster "+record.UID)
	r.equal("events after the refusal", len(r.all()), before)
	r.start(through(cluster.Config), func(s *setup) { s.AdoptCluster = record.UID })
	r.expect("same", "observed deleted?")
}
