package producer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func withKey(key []byte) option { return func(s *setup) { s.Key = key } }

func TestAnotherKeyPublishesNothing(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.start().stop()
	r.ns.UpdateSecret("db", data{"k": "2"})
	keyID := r.all().last().KeyID
	r.launch(withKey(secondKey)).refuses("--key-file", "--previous-key-file", "--rebaseline "+keyID)
	r.launch(withKey(secondKey), func(s *setup) { s.Rebaseline = "another" }).refuses("--rebaseline " + keyID)
	r.equal("the log", r.all().String(), "observed")
}

func TestRotationTellsChangesFromTheNewKey(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("same", data{"k": "1"})
	r.ns.CreateSecret("changed", data{"k": "1", "other": "1"})
	r.ns.CreateSecret("back", data{"k": "1"})
	old := r.start()
	r.ns.DeleteSecret("back")
	r.ns.UpdateSecret("same", data{"k": "2"})
	before := r.expect("same", "observed updated").last()
	r.expect("back", "observed deleted")
	old.stop()
	r.ns.UpdateSecret("changed", data{"k": "2", "other": "1"})
	r.ns.CreateSecret("back", data{"k": "1"})

	rotated := r.start(withKey(secondKey), func(s *setup) { s.PreviousKey = firstKey })
	after := r.expect("same", "observed updated observed").last()
	r.equal("a new key and fingerprint", after.KeyID != before.KeyID && after.Fingerprint != before.Fingerprint, true)
	r.equal("changedAt", after.ChangedAt, before.ChangedAt)
	r.equal("the key's changedAt", after.Keys["k"].ChangedAt, before.ChangedAt)
	r.equal("changed", r.expect("changed", "observed updated").last().Changed, []string{"k"})
	r.equal("equal content is no change", r.expect("back", "observed deleted created").last().ChangedAt.IsZero(), true)
	rotated.stop()

	r.start(withKey(secondKey))
	r.equal("the number of events", len(r.all()), 8)
}

func TestRebaselineRetiresARunningReplica(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	old := r.start()
	r.ns.UpdateSecret("db", data{"k": "2"})
	before := r.expect("db", "observed updated").last()
	r.start(withKey(secondKey), func(s *setup) { s.Rebaseline = before.KeyID })
	after := r.expect("db", "observed updated observed").last()
	r.equal("changedAt", after.ChangedAt, before.ChangedAt)
	old.refuses("under fingerprint key " + after.KeyID)
	r.ns.UpdateSecret("db", data{"k": "3"})
	r.expect("db", "observed updated observed updated")
}

func TestKeyFiles(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	sb := r.shell()
	sb.Stop(sb.Serve("produce"))
	made := filepath.Join(sb.Home.Dir, ".local", "state", "secretbus", "fingerprint.key")
	info, err := os.Stat(made)
	r.must(err)
	r.equal("the key file's mode", info.Mode().Perm(), os.FileMode(0o600))

	next := sb.WriteFile("next.key", string(secondKey)+"\r\n")
	refused := sb.Run("produce", "--key-file", next)
	if refused.Code == 0 || !strings.Contains(refused.Stderr, "--rebaseline "+r.all().last().KeyID) {
		t.Fatalf("another key gives %+v", refused)
	}
	sb.Stop(sb.Serve("produce", "--key-file", next, "--previous-key-file", made))
	r.start(withKey(secondKey))
	r.equal("the log", r.all().String(), "observed observed")
}
