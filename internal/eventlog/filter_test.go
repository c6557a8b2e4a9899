package eventlog_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestFiltersPickTheSameOnAServerAndInAFile(t *testing.T) {
	t.Parallel()
	settings := schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "ConfigMap", Namespace: "apps", Name: "db"}
	star := schema.Object{Cluster: "prod", APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Namespace: "ops", Name: "*"}
	labelled := logtest.Changed(db, 2, 20)
	labelled.Data.Labels = map[string]string{"team": "a"}
	all := sources(t, logtest.Changed(db, 1, 10), labelled, logtest.Deleted(db, 3, 30),
		logtest.Changed(settings, 7, 5), logtest.Changed(spoke, 1, 40), logtest.Changed(star, 1, 50))

	kind := func(text string) eventlog.Filter {
		k, err := eventlog.ParseKind(text)
		testwait.Must(t, err)
		return eventlog.Filter{Kind: k}
	}
	object := func(f eventlog.Filter, text string) eventlog.Filter {
		f, err := f.WithObject(text)
		testwait.Must(t, err)
		return f
	}
	var none eventlog.Filter
	const secret = "db:1 db:2 db:3"
	for name, c := range map[string]struct {
		filter eventlog.Filter
		want   string
	}{
		"none":                {none, secret + " db:7 spoke:1 *:1"},
		"cluster":             {eventlog.Filter{Cluster: "hub"}, "spoke:1"},
		"namespace":           {eventlog.Filter{Namespace: "ops"}, "*:1"},
		"a star is a name":    {eventlog.Filter{Name: "*"}, "*:1"},
		"plural kind":         {kind("Secrets"), secret},
		"short kind":          {kind("cm"), "db:7"},
		"kind in any group":   {kind("ManagedClusters"), "spoke:1"},
		"kind and group":      {kind("managedclusters.cluster.open-cluster-management.io"), "spoke:1"},
		"another group":       {kind("managedcluster.example.com"), ""},
		"type":                {eventlog.Filter{Types: []schema.Type{schema.TypeDeleted}}, "db:3"},
		"labels":              {eventlog.Filter{Labels: labels.SelectorFromSet(labels.Set{"team": "a"})}, "db:2"},
		"bounds are included": {eventlog.Filter{Since: logtest.Minute(20), Until: logtest.Minute(40)}, "db:2 db:3 spoke:1"},
		"the event's time":    {eventlog.Filter{Until: logtest.Minute(10)}, "db:1 db:7"},
		"NS/NAME":             {object(none, "apps/db"), secret},
		"NS/NAME of a kind":   {object(kind("configmap"), "apps/db"), "db:7"},
		"KIND/NS/NAME":        {object(none, "cm/apps/db"), "db:7"},
		"NAME":                {object(none, "spoke"), "spoke:1"},
		"/NAME":               {object(none, "/spoke"), "spoke:1"},
		"a printed path":      {object(none, spoke.Path()), "spoke:1"},
	} {
		for where, src := range all {
			var got []eventlog.Record
			testwait.Must(t, eventlog.Events(t.Context(), src, c.filter, t.Errorf, func(r eventlog.Record) error {
				got = append(got, r)
				return nil
			}))
			if labelsOf(got) != c.want {
				t.Errorf("%s, %s: got %q, want %q", name, where, labelsOf(got), c.want)
			}
		}
	}
}

func TestJunkIsSkippedOnAServerAndIsDamageInAFile(t *testing.T) {
	t.Parallel()
	log, e := logtest.New(t), logtest.Changed(db, 1, 1)
	for range 30 {
		log.AddRaw(db.EventSubject(), "junk")
	}
	log.Add(e)
	var events, warnings int
	warn := func(string, ...any) { warnings++ }
	count := func(eventlog.Record) error {
		events++
		return nil
	}
	err := eventlog.Events(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, warn, count)
	if err != nil || events != 1 || warnings != 11 {
		t.Errorf("server: got %d events, %d warnings, %v", events, warnings, err)
	}
	err = eventlog.Events(t.Context(), file(logtest.Lines(e)+"junk"), eventlog.Filter{Name: "other"}, warn, count)
	if err == nil || !strings.HasPrefix(err.Error(), "line 2: not a valid event") {
		t.Errorf("file: got %v", err)
	}
}
