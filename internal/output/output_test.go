package output

import (
	"strings"
	"testing"
)

func TestEscapeSpellsOutWhatDoesNotPrint(t *testing.T) {
	for text, want := range map[string]string{
		"tls.example.com é": "tls.example.com é",
		"a\x1b[2Jb\n\t":     `a\x1b[2Jb\n\t`,
		"\xff\u009b\u202e":  `\xff\u009b\u202e`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) is %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsEscapesAndHasNoColourOffATerminal(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, "NAME", "KEYS")
	table.Row(Red, "long\nname", "")
	table.Row(Plain, "a", "b")
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "NAME         KEYS\nlong\\nname   -\na            b\n"; out.String() != want {
		t.Errorf("printed\n%s", out.String())
	}
}
