package archive_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/testwait"
)

// reread returns the file's events as a clean export.
func reread(ctx context.Context, f *archive.File) (string, error) {
	var clean strings.Builder
	err := f.Scan(ctx, nil, func(r eventlog.Record) error {
		if !r.Placed {
			return errors.Join(errors.New(r.Where()), r.Err)
		}
		clean.WriteString(string(r.JSON) + "\n")
		return nil
	})
	return clean.String(), err
}

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func dirtyForms(clean string) map[string]string {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	first, rest, _ := strings.Cut(clean, "\n")
	return map[string]string{
		"clean":              clean,
		"BOM":                "\ufeff" + clean,
		"BOM on a joined":    first + "\n\ufeff" + rest,
		"CRLF":               crlf,
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines":        "\n \n" + strings.ReplaceAll(clean, "\n", " \n\t\n "),
		"no last newline":    strings.TrimSpace(clean),
		"gzip":               zip("\ufeff" + crlf),
		"joined gzip":        zip(first+"\n") + zip(rest),
		"UTF-16":             utf16(crlf, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian":  utf16(clean, unicode.BigEndian, unicode.UseBOM),
		"UTF-16 with no BOM": utf16(clean, unicode.LittleEndian, unicode.IgnoreBOM),
	}
}

func TestDirtyFilesReadAsCleanOnes(t *testing.T) {
	t.Parallel()
	clean := golden(t)
	for name, text := range dirtyForms(clean) {
		for _, r := range []io.Reader{strings.NewReader(text), iotest.HalfReader(strings.NewReader(text))} {
			if got, err := reread(t.Context(), archive.NewFile(name, r)); err != nil || got != clean {
				t.Errorf("%s: got %d bytes and %v, want the %d of the clean file", name, len(got), err, len(clean))
			}
		}
	}
}

func TestWrongFilesNameTheCause(t *testing.T) {
	t.Parallel()
	clean := golden(t)
	for name, c := range map[string]struct{ text, want string }{
		"gzip cut short":    {zip(clean)[:900], "cut short at line"},
		"gzip checksum":     {zip(clean)[:len(zip(clean))-8] + "12345678", "checksum"},
		"zip":               {"PK\x03\x04...", "unpack it first"},
		"indented":          {"{\n  \"id\": 1\n}\n", "jq -c"},
		"array":             {"[" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",") + "]", "jq -c '.[]'"},
		"endless line":      {"\n" + strings.Repeat("x", 9<<20), "line 2 is over 8 MiB"},
		"Latin-1":           {strings.Replace(clean, "é", "\xe9", 1), "not UTF-8"},
		"counts blank ones": {"\r\n\r\nnonsense\r\n", "line 3"},
	} {
		if _, err := reread(t.Context(), file(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, c.want)
		}
	}
}

func TestReadingASilentPipeCanBeInterrupted(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "\n\n\n\n\n")
		cancel()
	}()
	if _, err := reread(ctx, archive.NewFile("pipe", r)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestAFailedExportKeepsTheOlderFile(t *testing.T) {
	t.Parallel()
	dir, clean := t.TempDir(), golden(t)
	path := filepath.Join(dir, "log.jsonl.gz")
	testwait.Must(t, archive.WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, clean)
		return err
	}))
	wantError(t, archive.WriteFile(path, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return errors.New("the server left")
	}), "the server left")

	if stored, _ := os.ReadFile(path); string(stored) != zip(clean) {
		t.Error("the older file was changed, or is not gzip")
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("left behind: %v", files)
	}
}
