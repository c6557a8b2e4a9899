package eventlog_test

import (
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/schema"
)

var (
	db, tls = logtest.Secret("db"), logtest.Secret("tls")
	spoke   = schema.Object{Cluster: "hub", APIVersion: "cluster.open-cluster-management.io/v1", Kind: "ManagedCluster", Name: "spoke"}
)

// sources holds the same events on a server and in a file.
func sources(t *testing.T, events ...schema.Event) map[string]eventlog.Source {
	t.Helper()
	log := logtest.New(t)
	log.Add(events...)
	return map[string]eventlog.Source{"server": eventlog.Live{Bus: log.Bus}, "file": file(logtest.Lines(events...))}
}

func file(text string) eventlog.Source { return archive.NewFile("export", strings.NewReader(text)) }

func labelsOf(records []eventlog.Record) string {
	names := make([]string, len(records))
	for i, r := range records {
		names[i] = logtest.Label(r.Event)
	}
	return strings.Join(names, " ")
}
