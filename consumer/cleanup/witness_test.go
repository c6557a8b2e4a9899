package cleanup

import (
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/schema"
)

func TestTestify(t *testing.T) {
	watching := func(state roster.WatchState) roster.Producer {
		return roster.Producer{Watches: []roster.Watch{{APIVersion: "fleet.test/v1", Kind: "Member", State: state}}}
	}
	var (
		synced, denied, noKind = watching(roster.WatchSynced), watching(roster.WatchUnauthorized), watching(roster.WatchNotInstalled)
		behind, refusing       = synced, synced
	)
	behind.Backlog, refusing.Problem = 1, "its key is not the log's"
	for name, tc := range map[string]struct {
		state       schema.State
		producers   []roster.Producer
		gap         string
		kindMissing bool
	}{
		"synced":                    {"gone", []roster.Producer{synced}, "", false},
		"no producer":               {"gone", nil, "no live producer", false},
		"no watch":                  {"gone", []roster.Producer{{}}, "watches the object", false},
		"syncing":                   {"gone", []roster.Producer{watching(roster.WatchSyncing)}, "syncing", false},
		"forbidden":                 {"gone", []roster.Producer{watching(roster.WatchForbidden)}, "forbidden", false},
		"unreachable":               {"terminating", []roster.Producer{watching(roster.WatchUnreachable)}, "unreachable", false},
		"gone, then denied":         {"gone", []roster.Producer{denied}, "unauthorized", false},
		"a backlog":                 {"gone", []roster.Producer{behind}, "not yet in the log", false},
		"publishing nothing":        {"gone", []roster.Producer{refusing}, "its key", false},
		"one good replica":          {"gone", []roster.Producer{denied, refusing, synced, behind}, "", false},
		"the CRD is deleted":        {"gone", []roster.Producer{noKind}, "", true},
		"the CRD is back":           {"gone", []roster.Producer{noKind, synced}, "", false},
		"absent":                    {"absent", []roster.Producer{synced}, "", false},
		"absent, and no CRD":        {"absent", []roster.Producer{noKind}, "not-installed", false},
		"still unauthorized":        {"unauthorized", []roster.Producer{denied}, "", false},
		"unauthorized, now a 403":   {"unauthorized", []roster.Producer{watching(roster.WatchForbidden)}, "forbidden", false},
		"one replica has access":    {"unauthorized", []roster.Producer{denied, synced}, "access", false},
		"access, not yet published": {"unauthorized", []roster.Producer{denied, behind}, "access", false},
	} {
		got := testify(tc.producers, schema.Data{Object: member("fleet", "east"), State: tc.state})
		if (got.gap == "") != (tc.gap == "") || !strings.Contains(got.gap, tc.gap) || got.kindMissing != tc.kindMissing {
			t.Errorf("%s: got %+v, want %q and %t", name, got, tc.gap, tc.kindMissing)
		}
	}
}

func TestCovers(t *testing.T) {
	labels := map[string]string{"env": "prod"}
	node := schema.Data{Object: schema.Object{APIVersion: "v1", Kind: "Node", Name: "a"}, Labels: labels}
	secret := schema.Data{Object: schema.Object{APIVersion: "v1", Kind: "Secret", Namespace: "hub", Name: "a"}, Labels: labels}
	for _, tc := range []struct {
		watch  roster.Watch
		object schema.Data
		want   bool
	}{
		{roster.Watch{Kind: "Secret"}, secret, true},
		{roster.Watch{Kind: "Secret", Namespace: "hub", Name: "a"}, secret, true},
		{roster.Watch{Kind: "ConfigMap"}, secret, false},
		{roster.Watch{Kind: "Secret", Namespace: "other"}, secret, false},
		{roster.Watch{Kind: "Secret", ExcludeNamespaces: []string{"hub"}}, secret, false},
		{roster.Watch{Kind: "Secret", Name: "b"}, secret, false},
		{roster.Watch{Kind: "Secret", Selector: "env=test"}, secret, false},
		{roster.Watch{Kind: "Secret", Selector: "uncopied=yes"}, secret, true},
		{roster.Watch{Kind: "Node", Selector: "env=prod"}, node, true},
		{roster.Watch{Kind: "Node", Selector: "other=yes"}, node, false},
		{roster.Watch{Kind: "Node", Selector: "broken in"}, node, false},
	} {
		if tc.watch.APIVersion = "v1"; covers(tc.watch, tc.object) != tc.want {
			t.Errorf("%+v covers the %s = %t", tc.watch, tc.object.Kind, !tc.want)
		}
	}
}
