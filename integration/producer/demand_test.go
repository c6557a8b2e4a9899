package producer_test

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/demand"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/producer"
)

func (r *rig) request(name string) producer.Request {
	return producer.Request{Kind: "Secret", Namespace: r.ns.Name, Name: name}
}

func (r *rig) awaitOpenWatches(api *testenv.APIProxy, want int) {
	r.Helper()
	testwait.Eventually(r, "the open watches", func() error {
		if got := api.OpenWatches(); got != want {
			return fmt.Errorf("there are %d, want %d", got, want)
		}
		return nil
	})
}

func TestWatchesAreCountedByOwner(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("shared", data{"k": "1"})
	r.ns.CreateSecret("own", data{"k": "1"})
	api := cluster.Proxy(t, cluster.Config)
	p := r.start(onDemand(r.secrets()), through(api.Config))
	r.must(p.Declare("a", r.request("shared"), r.request("own"), r.request("own")))
	r.must(p.Declare("b", r.request("shared")))
	r.expect("own", "observed")
	r.expect("shared", "observed")
	r.awaitOpenWatches(api, 2)

	if err := p.Declare("b", producer.Request{Kind: "Secret", Namespace: "kube-system", Name: "x"}); err == nil || !strings.Contains(err.Error(), "onDemand") {
		t.Fatalf("a request outside onDemand gives %v", err)
	}
	r.must(p.Declare("a"))
	r.expect("own", "observed unwatched")
	r.awaitOpenWatches(api, 1)
	r.ns.UpdateSecret("shared", data{"k": "2"})
	r.expect("shared", "observed updated")

	// The whole kind takes over from the name, with no gap in sight.
	r.must(p.Declare("b", r.request("")))
	r.expect("own", "observed unwatched observed")
	r.ns.UpdateSecret("shared", data{"k": "3"})
	r.expect("shared", "observed updated updated")
	r.must(p.Declare("b"))
	r.expect("shared", "observed updated updated unwatched")
	r.awaitOpenWatches(api, 0)
}

// It is not parallel, since it counts the process's goroutines.
func TestWatchesLeaveNoGoroutines(t *testing.T) {
	r := rigOn(t, cluster)
	p := r.start(onDemand(r.secrets()))
	const watches = 50
	var requests []producer.Request
	for i := range watches {
		requests = append(requests, r.request("s"+strconv.Itoa(i)))
	}
	r.must(p.Declare("many", requests...))
	r.awaitRoster("every watch to sync", func(ps []roster.Producer) bool {
		return strings.Count(fmt.Sprint(states(ps[0].Watches)), string(roster.WatchSynced)) == watches
	})
	r.equal("absent events", len(r.all()), watches)
	if n := watchGoroutines(); n < watches {
		t.Fatalf("only %d goroutines are counted for %d watches", n, watches)
	}
	r.must(p.Declare("many"))
	testwait.Eventually(t, "the goroutines to end", func() error {
		if n := watchGoroutines(); n > 0 {
			return fmt.Errorf("%d are left", n)
		}
		return nil
	})
}

var watchCode = regexp.MustCompile(`client-go/tools/cache|apimachinery/pkg/(watch|util/wait)|internal/source|\(\*Producer\)\.keep|clientStream`)

func watchGoroutines() (n int) {
	stacks := make([]byte, 8<<20)
	for stack := range bytes.SplitSeq(stacks[:runtime.Stack(stacks, true)], []byte("\n\n")) {
		if watchCode.Match(stack) {
			n++
		}
	}
	return n
}

func states(watches []roster.Watch) (all []roster.WatchState) {
	for _, w := range watches {
		all = append(all, w.State)
	}
	return all
}

// awaitListing waits until `watch ls` would show these owners, names and states.
func (r *rig) awaitListing(want ...string) {
	r.Helper()
	testwait.Eventually(r, "the listing", func() error {
		all, err := demand.Report(r.Context(), r.bus, clusterName)
		var got []string
		for _, s := range all {
			got = append(got, s.Owner+" "+s.Name+" "+string(s.State))
		}
		if err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			err = fmt.Errorf("it is %q, want %q", got, want)
		}
		return err
	})
}

func TestDeclarationsOnTheBus(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	sb, allowed := r.shell(), onDemand(r.secrets())
	sb.Output("watch", "set", "my app/1", r.ns.Name+"/db", "kube-system/forbidden", "configmap/"+r.ns.Name+"/map")
	r.awaitListing("my app/1 db pending", "my app/1 forbidden pending", "my app/1 map pending")

	first, second := r.start(allowed), r.start(allowed)
	r.equal("the log when ready", r.all().String(), "observed")
	r.awaitListing("my app/1 db synced", "my app/1 forbidden refused", "my app/1 map refused")
	if listing := sb.Output("watch", "ls"); !strings.Contains(listing, "does not allow this namespace") || !strings.Contains(listing, "does not allow this kind") {
		t.Errorf("the listing gives no reasons:\n%s", listing)
	}
	first.stop()
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.expect("db", "observed updated")
	second.stop()
	r.start(allowed)
	r.start(allowed)
	r.ns.UpdateSecret("db", data{"k": "3"})
	r.expect("db", "observed updated updated")

	sb.Output("watch", "rm", "my app/1")
	r.expect("db", "observed updated updated unwatched")
	r.awaitListing()
}

func TestDeclarationsFromAPlainClientExpire(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.start(onDemand(r.secrets()))
	bucket, err := r.js.KeyValue(t.Context(), "SECRETBUS_WATCHES")
	r.must(err)
	put := func(key, value string) {
		_, err := bucket.PutString(t.Context(), key, value)
		r.must(err)
	}
	watches := `"watches": [{"kind": "Secret", "namespace": "` + r.ns.Name + `", "name": "db"}]`
	put("default.broken", `{"watches": 7}`)
	put("another-cluster.agent", `{"watches": [{"kind": "Secret", "namespace": "`+r.ns.Name+`"}]}`)
	put("default.agent", `{"ttl": "1h", `+watches+`}`)
	r.awaitListing("agent db synced", "broken  refused")
	put("default.agent", `{"ttl": "1s", `+watches+`}`)
	r.expect("db", "observed unwatched")
	r.awaitListing("broken  refused")
}
