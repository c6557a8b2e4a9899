package roster

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func roundTrip(t *testing.T, n int, watch func(i int) Watch) (sent, read Producer, size int) {
	t.Helper()
	sent = Producer{ID: "a", Cluster: "prod"}
	for i := range n {
		sent.Watches = append(sent.Watches, watch(i))
	}
	value, err := encode(sent)
	testwait.Must(t, err)
	testwait.Must(t, json.Unmarshal(value, &read))
	return sent, read, len(value)
}

func TestAThousandNamesMakeASmallHeartbeat(t *testing.T) {
	sent, read, size := roundTrip(t, 1000, func(i int) Watch {
		return Watch{APIVersion: "v1", Kind: "Secret", Namespace: "apps", Name: fmt.Sprintf("oidc-%d", i), State: WatchSynced}
	})
	if !reflect.DeepEqual(sent, read) || size > 16<<10 {
		t.Errorf("%d bytes gave back %d watches", size, len(read.Watches))
	}
}

func TestAHeartbeatSaysWhatItLeavesOut(t *testing.T) {
	_, read, size := roundTrip(t, 5000, func(i int) Watch {
		return Watch{APIVersion: "v1", Kind: "Secret", Namespace: fmt.Sprint(i), Name: fmt.Sprintf("%0253d", i), State: WatchSynced}
	})
	if size > maxHeartbeatBytes || len(read.Watches) < 1000 || len(read.Watches)+read.WatchesOmitted != 5000 {
		t.Errorf("%d bytes hold %d watches and omit %d", size, len(read.Watches), read.WatchesOmitted)
	}
}

func TestRefusedWatchesCrowdOutNoneThatRuns(t *testing.T) {
	const running = 4
	sent, read, _ := roundTrip(t, running+1, func(i int) Watch {
		if i == running {
			return Watch{Kind: "Secret", Name: strings.Repeat("x", maxHeartbeatBytes), State: WatchRefused}
		}
		return Watch{APIVersion: "v1", Kind: "Secret", Namespace: fmt.Sprint(i), State: WatchSynced}
	})
	if !reflect.DeepEqual(read.Watches, sent.Watches[:running]) || read.WatchesOmitted != 0 {
		t.Errorf("it holds %d watches and omits %d", len(read.Watches), read.WatchesOmitted)
	}
}

func TestCovers(t *testing.T) {
	db := schema.Object{APIVersion: "v1", Kind: "Secret", Namespace: "payments", Name: "db"}
	for _, c := range []struct {
		watch Watch
		want  bool
	}{
		{Watch{APIVersion: "v1", Kind: "Secret"}, true},
		{Watch{APIVersion: "v1", Kind: "Secret", Namespace: "payments", Name: "db"}, true},
		{Watch{APIVersion: "v1", Kind: "Secret", Name: "other"}, false},
		{Watch{APIVersion: "v1", Kind: "Secret", Namespace: "other"}, false},
		{Watch{APIVersion: "v1", Kind: "Secret", ExcludeNamespaces: []string{"payments"}}, false},
		{Watch{APIVersion: "v1", Kind: "Secret", State: WatchRefused}, false},
		{Watch{APIVersion: "example.com/v1", Kind: "Secret"}, false},
	} {
		if got := c.watch.Covers(db); got != c.want {
			t.Errorf("%#v: %t", c.watch, got)
		}
	}
}
