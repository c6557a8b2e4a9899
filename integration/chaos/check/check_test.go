package check

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"go/build"
	"slices"
	"strings"
	"testing"
)

func TestARunThatKeepsThePromisesPasses(t *testing.T) {
	got := newScene().run(t)
	if len(got.Violations) > 0 || got.Events != 8 || got.Rolls != 1 || got.Cleanups != 1 || got.Secrets != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestWhatIsAllowedPasses(t *testing.T) {
	for name, edit := range map[string]func(*scene){
		"a required Secret is deleted, and nothing rolls": (*scene).deleteDB,
		"an optional Secret is deleted, and its workload rolls": func(s *scene) {
			s.Workloads[0].Sources[0].Optional = true
			s.deleteDB()
			s.roll(41, strings.Replace(stamp(40), `:"`, `:"gone `, 1))
		},
		"one roll for two changes": func(s *scene) {
			s.Workloads[0].Sources[0].Key, s.Workloads[0].Seen = "", s.Workloads[0].Seen[:1]
			s.roll(21, stamp(20))
		},
	} {
		s := newScene()
		edit(s)
		if found := s.run(t).Violations; len(found) > 0 {
			t.Errorf("%s: %v", name, found)
		}
	}
}

func TestARegistrationThatNoProducerSawIsCounted(t *testing.T) {
	s := newScene()
	s.log = slices.DeleteFunc(s.log, func(e event) bool { return e.Subject == hub })
	if got := s.run(t); len(got.Violations) > 0 || got.Unseen != 1 || got.Cleanups != 0 {
		t.Errorf("got %+v", got)
	}
}

func leak(text string) func(*scene) {
	return func(s *scene) { s.Places["log"] = []byte("before " + text + " after") }
}

func TestEachCheckCanFail(t *testing.T) {
	sha, md := sha256.Sum256([]byte(first)), md5.Sum([]byte(second))
	for _, c := range []struct {
		rule Rule
		says string
		edit func(*scene)
	}{
		{Format, "is no event", func(s *scene) { s.Log = []Message{{Body: "junk"}} }},
		{Format, "is about", func(s *scene) { s.Log = []Message{{Subject: subjectOf(hub), Body: `{"subject":"` + db + `"}`}} }},
		{Format, "is no outcome", func(s *scene) { s.Outcomes[0].Body = "junk" }},

		{Numbering, "version 3 follows version 1", func(s *scene) { s.log = slices.Delete(s.log, 1, 2) }},
		{Numbering, "version 2 follows version 2", func(s *scene) { s.log[2].Data.Version = 2 }},
		{Numbering, "not unique", func(s *scene) { s.log[2].ID = s.log[1].ID }},
		{Numbering, "dated no later", func(s *scene) { s.log[2].Time = s.log[1].Time }},

		{Truth, "never had", func(s *scene) { s.log[1].Data.Revision = 9 }},
		{Truth, "repeats a write", func(s *scene) { s.add(db, "db", "updated", 20) }},
		{Truth, "goes back", func(s *scene) { s.add(db, "db", "updated", 10) }},
		{Truth, "buries an object that exists", func(s *scene) { s.add(root, "root", "deleted", 50) }},
		{Truth, "should be observed", func(s *scene) { s.log[0].Type = "io.secretbus.object.created.v1" }},
		{Truth, "should be created", func(s *scene) { s.Writes[db][0].Baseline = false }},
		{Truth, "should be updated", func(s *scene) { s.log[1].Type = s.log[0].Type }},
		{Truth, "should be deleted", func(s *scene) { s.log[6].Type = s.log[1].Type }},
		{Truth, "preceded by the object's creation", func(s *scene) { s.add(hub, "hub", "deleted", 50) }},
		{Truth, "preceded by the deletion", func(s *scene) { s.Writes[db][2].UID, s.log[2].Data.UID = "new", "new" }},
		{Truth, `the state "unwatched"`, func(s *scene) { s.log[2].Data.State = "unwatched" }},
		{Truth, "has the keys", func(s *scene) { delete(s.log[2].Data.Keys, "user") }},
		{Truth, "says that [user] changed", func(s *scene) { s.log[1].Data.Changed = []string{"user"} }},
		{Truth, "reports no change", func(s *scene) { s.Writes[db][1].Data = s.Writes[db][0].Data }},
		{Truth, "wrong changedAt", func(s *scene) { s.log[2].Data.ChangedAt = moment(10) }},
		{Truth, "wrong changedAt on key password", func(s *scene) { s.log[2].Data.Keys["password"] = key{"p2", moment(20)} }},
		{Truth, "fingerprint of key password", func(s *scene) { s.log[1].Data.Keys["password"] = key{"p1", moment(10)} }},
		{Truth, "fingerprint of key user", func(s *scene) { s.log[1].Data.Keys["user"] = key{Fingerprint: "other"} }},

		{Fold, "the log ends with updated at 10", func(s *scene) { s.log = slices.Delete(s.log, 2, 3) }},
		{Fold, "has no event", func(s *scene) { s.log = slices.Delete(s.log, 5, 6) }},
		{Fold, "is gone, but", func(s *scene) { s.log = s.log[:7] }},

		{RollOwed, "revision 1 of", func(s *scene) { s.Workloads[0].Seen = s.Workloads[0].Seen[:1] }},
		{RollOwed, "revision 10 of", func(s *scene) { s.Workloads[0].Sources[0].Key = "" }},
		{RollOwed, "revision 10 of", func(s *scene) { s.Workloads[0].Sources[0].Optional = true; s.deleteDB() }},
		{RollExtra, "1 roll(s) up to generation 3, for 0", func(s *scene) { s.roll(12, stamp(10)) }},
		{RollExtra, "1 roll(s) up to generation 3, for 0", func(s *scene) { s.roll(21, stamp(20)) }}, // for a key that it does not use
		{RollExtra, "2 roll(s) up to generation 3, for 1", func(s *scene) { s.Workloads[0].Seen[1].Generation = 3 }},
		{RollExtra, "older stamp", func(s *scene) { s.roll(12, "{}") }},
		{RollExtra, "came before the change", func(s *scene) { s.Workloads[0].Seen[1].Revision = 9 }},
		{RollExtra, "names no change", func(s *scene) { s.roll(12, stamp(12)) }},
		{RollExtra, "does not say", func(s *scene) { s.roll(12, "") }},

		{Cleaned, "is still there", func(s *scene) { s.Cluster[kubeconfig] = s.Writes[kubeconfig][0] }},
		{Cleaned, "no outcome", func(s *scene) { s.Outcomes = nil }},
		{Spared, "no cause (UID root)", func(s *scene) { delete(s.Cluster, root) }},
		{Spared, "no cause (UID db)", func(s *scene) { delete(s.Cluster, db) }},
		{Spared, "no cause (UID kubeconfig)", func(s *scene) { s.Credentials[0].LostEarly = true }},
		{Spared, "no cause (UID kubeconfig)", func(s *scene) { s.Writes[hub] = s.Writes[hub][:1] }},
		{Spared, "was altered", func(s *scene) { s.Cluster[db] = s.Writes[db][1] }},
		{Finished, "a dead letter", func(s *scene) { s.Unfinished = []string{"a dead letter"} }},

		{Leak, "a secret at byte 7", leak(first)},
		{Leak, "a secret at", leak(hidden)},
		{Leak, "a secret in hex", leak(hex.EncodeToString([]byte(user)))},
		{Leak, "a secret in base64", leak(base64.StdEncoding.EncodeToString([]byte(second)))},
		{Leak, "a secret in base64", leak(base64.StdEncoding.EncodeToString([]byte("x" + second)))},
		{Leak, "a secret in base64", leak(base64.StdEncoding.EncodeToString([]byte("xy" + second)))},
		{Leak, "an unkeyed hash in hex", leak(hex.EncodeToString(sha[:8]))},
		{Leak, "an unkeyed hash in base64", leak(base64.RawURLEncoding.EncodeToString(sha[:]))},
		{Leak, "an unkeyed hash at", leak(string(md[:]))},

		{Flat, "46 goroutines", func(s *scene) { s.Survivors[0].After = 46 }},
		{Flat, "heap grew", func(s *scene) { s.Survivors[0].Heap[3] = 7.5e6 }},
	} {
		s := newScene()
		c.edit(s)
		found := s.run(t).Violations
		if !slices.ContainsFunc(found, func(v Violation) bool { return v.Rule == c.rule && strings.Contains(v.Detail, c.says) }) {
			t.Errorf("want %s: %q; got %v", c.rule, c.says, found)
		}
	}
}

func TestTheCheckerImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil || len(pkg.Imports) == 0 {
		t.Fatalf("imports %v: %v", pkg.Imports, err)
	}
	for _, path := range pkg.Imports {
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
			t.Errorf("it imports %s", path)
		}
	}
}
