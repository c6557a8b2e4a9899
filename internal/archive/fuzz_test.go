package archive_test

import (
	"context"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/logtest"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// FuzzImport holds that any file is either refused with nothing stored, or
// stored so that it exports as it reads and a second import adds nothing.
func FuzzImport(f *testing.F) {
	lines := strings.SplitAfter(golden(f), "\n")
	for _, text := range dirtyForms(lines[4] + lines[12]) {
		f.Add(text)
	}
	const later = `{"type":"io.secretbus.x","id":"a","data":{"cluster":"prod","apiVersion":"v1","kind":"Secret","namespace":"ops","name":"typo"}}` + "\n"
	for _, text := range []string{"", "null", lines[6], lines[12] + lines[4], later + later, later + lines[4] + later + lines[12] + later} {
		f.Add(text)
	}
	log := logtest.New(f)
	f.Fuzz(func(t *testing.T, text string) {
		stream, err := log.JetStream().Stream(t.Context(), schema.EventStream)
		testwait.Must(t, err)
		t.Cleanup(func() { testwait.Must(t, stream.Purge(context.Background())) })

		sum, _, err := tryImport(t.Context(), log, text, quiet)
		if err != nil {
			wantError(t, err, "nothing was stored")
			wantExport(t, log, "")
			return
		}
		mustImport(t, log, text, 0)
		if clean, err := reread(t.Context(), file(text)); sum.Skipped == 0 {
			testwait.Must(t, err)
			wantExport(t, log, clean)
		}
	})
}
