package fingerprint

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var db = schema.Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "payments", Name: "db"}

func newKey(t *testing.T, text string) *Key {
	t.Helper()
	key, err := NewKey([]byte(text))
	testwait.Must(t, err)
	return key
}

// A change to these would make every stored log look changed.
func TestFingerprintsStayTheSame(t *testing.T) {
	key := newKey(t, "0123456789abcdef")
	p := key.Print(db, []Value{{"user", nil}, {"password", []byte("hunter2")}})
	got := strings.Join([]string{key.ID(), p.Parts[0].Sum.String(), p.Whole.String()}, " ")
	if want := "545efd5c80a5ed1e 9744d6aad31bb9918a3e346bde04bacb 779f3adecf758a7eed9648c1d375d26a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if ParseSum(p.Whole.String()) != p.Whole {
		t.Error("a sum does not survive its text")
	}
}

func TestEveryFieldCounts(t *testing.T) {
	key, seen := newKey(t, "0123456789abcdef"), map[Sum]bool{}
	add := func(key *Key, edit func(*schema.Object), name, value string) {
		o := db
		edit(&o)
		p := key.Print(o, []Value{{name, []byte(value)}})
		if seen[p.Whole] || seen[p.Parts[0].Sum] {
			t.Errorf("%+v %s=%s repeats a sum", o, name, value)
		}
		seen[p.Whole], seen[p.Parts[0].Sum] = true, true
	}
	same := func(*schema.Object) {}
	add(key, same, "ab", "c")
	add(key, same, "a", "bc")
	add(key, same, "abc", "")
	add(newKey(t, "0123456789abcdeg"), same, "ab", "c")
	add(key, func(o *schema.Object) { o.Cluster = "other" }, "ab", "c")
	add(key, func(o *schema.Object) { o.Kind = "ConfigMap" }, "ab", "c")
	add(key, func(o *schema.Object) { o.APIVersion = "example.com/v1" }, "ab", "c")
	add(key, func(o *schema.Object) { o.Namespace, o.Name = "paymentsd", "b" }, "ab", "c")
}

func TestRacingProcessesShareOneKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "key")
	var (
		keys   [8]string
		racers sync.WaitGroup
	)
	for i := range keys {
		racers.Go(func() {
			key, _, err := EnsureFile(path)
			if keys[i] = string(key); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	for _, key := range keys {
		if key != keys[0] || len(key) != 2*newKeyBytes {
			t.Fatal("the keys differ")
		}
	}
	if files, err := os.ReadDir(filepath.Dir(path)); err != nil || len(files) != 1 {
		t.Errorf("the directory holds %v (%v)", files, err)
	}
}

func TestKeyFiles(t *testing.T) {
	for content, problem := range map[string]string{
		"\ufeff0123456789abcdef\r\n": "",
		"":                           "at least 16 bytes",
		"too short\n":                "at least 16 bytes",
		strings.Repeat("x", 5000):    "no fingerprint key",
	} {
		path := filepath.Join(t.TempDir(), "key")
		testwait.Must(t, os.WriteFile(path, []byte(content), 0o600))
		key, made, err := EnsureFile(path)
		if made || (problem == "" && string(key) != "0123456789abcdef") || (problem != "" && (err == nil || !strings.Contains(err.Error(), problem))) {
			t.Errorf("%.20q: made %t, error %v", content, made, err)
		}
	}
}
