package producer_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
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

func TestAnotherClusterIsRefusedOnceItMayBeRead(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			r := newRig(t)
			r.ns.CreateSecret("db", data{"k": "1"})
			r.start().stop()
			// From here on, the cluster plays another one.
			record, _, err := roster.GetRecord(t.Context(), r.bus, clusterName)
			r.must(err)
			record.UID = "elsewhere"
			r.must(r.bus.Clusters.Put(t.Context(), roster.RecordKey(clusterName), record, 0))
			r.ns.DeleteSecret("db")
			if status == http.StatusUnauthorized {
				// After a 403 this would be published, as by any producer that may not check.
				r.ns.CreateSecret("foreign", data{"k": "1"})
			}

			var asked atomic.Bool
			api := cluster.Proxy(t, cluster.Config)
			api.Intercept(func(_ context.Context, req testenv.Request) int {
				if strings.HasSuffix(req.Path, "/kube-system") && !asked.Swap(true) {
					return status
				}
				return 0
			})
			r.launch(through(api.Config)).refuses("--adopt-cluster elsewhere")
			r.equal("the log", r.all().String(), "observed")
		})
	}
}
