package archive_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
)

var db, tls = logtest.Secret("db"), logtest.Secret("tls")

// golden is an export that every later release must read. Never edit it.
func golden(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/export-v1.jsonl")
	testwait.Must(t, err)
	return string(text)
}

const goldenEvents = 14

func quiet(string, int, int) {}

func file(text string) *archive.File { return archive.NewFile("backup", strings.NewReader(text)) }

func tryImport(ctx context.Context, log logtest.Log, text string, progress archive.Progress) (archive.Imported, []string, error) {
	var warnings []string
	sum, err := archive.Import(ctx, log.Bus, file(text), archive.ImportOptions{
		Progress: progress,
		Warn:     func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) },
	})
	return sum, warnings, err
}

func mustImport(t testing.TB, log logtest.Log, text string, wantAdded int) {
	t.Helper()
	sum, _, err := tryImport(t.Context(), log, text, quiet)
	testwait.Must(t, err)
	if sum.Added != wantAdded {
		t.Fatalf("added %d events, want %d", sum.Added, wantAdded)
	}
}

func export(t testing.TB, log logtest.Log) (string, archive.Exported) {
	t.Helper()
	var out strings.Builder
	sum, err := archive.Export(t.Context(), eventlog.Live{Bus: log.Bus}, eventlog.Filter{}, &out, quiet)
	testwait.Must(t, err)
	return out.String(), sum
}

func wantExport(t testing.TB, log logtest.Log, want string) {
	t.Helper()
	if got, _ := export(t, log); got != want {
		t.Fatalf("the export differs: got %d lines, want %d\n%.2000s", strings.Count(got, "\n"), strings.Count(want, "\n"), got)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func zip(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return out.String()
}
