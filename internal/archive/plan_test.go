package archive

import (
	"os"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/testwait"
)

// planOver plans the import of text into a log that holds the stored records.
func planOver(t *testing.T, stored []eventlog.Record, text string) (*plan, error) {
	p := &plan{objects: map[string]*object{}}
	for _, r := range stored {
		p.object(r.Subject).addStored(r)
	}
	silent := ImportOptions{Progress: func(string, int, int) {}, Warn: func(string, ...any) {}}
	return p, p.readFile(t.Context(), NewFile("fuzz", strings.NewReader(text)), maxLine, silent)
}

// FuzzPlan needs no server, so it tries far more files than FuzzImport. A file
// that an empty log takes whole adds nothing to a log that has it.
func FuzzPlan(f *testing.F) {
	golden, err := os.ReadFile("testdata/export-v1.jsonl")
	testwait.Must(f, err)
	lines := strings.SplitAfter(string(golden), "\n")
	f.Add(lines[4] + lines[12])
	f.Add("\ufeff" + lines[2] + "\r\n" + lines[6])
	f.Add(lines[6] + lines[0] + lines[6])
	f.Fuzz(func(t *testing.T, text string) {
		first, err := planOver(t, nil, text)
		if err != nil {
			return
		}
		var stored []eventlog.Record
		testwait.Must(t, NewFile("fuzz", strings.NewReader(text)).Scan(t.Context(), nil, func(r eventlog.Record) error {
			if r.Placed {
				stored = append(stored, r)
			}
			return nil
		}))
		if first.sum.Added != len(stored) {
			t.Fatalf("an empty log takes %d of %d events", first.sum.Added, len(stored))
		}
		if again, err := planOver(t, stored, text); err != nil || again.sum.Added != 0 {
			t.Fatalf("a second import adds %d events, %v", again.sum.Added, err)
		}
	})
}
