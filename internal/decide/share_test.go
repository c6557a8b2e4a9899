package decide

import (
	"testing"

	"github.com/secretbus/secretbus/internal/fingerprint"
)

func TestOnlyASnapshotAlikeInAllIsShared(t *testing.T) {
	snapshot := func() *Snapshot {
		return &Snapshot{UID: "u", CreatedAt: 1, Print: fingerprint.Print{KeyID: "k", Parts: []fingerprint.Part{{Name: "a"}}}}
	}
	for name, edit := range map[string]func(*Snapshot){
		"":          func(*Snapshot) {},
		"uid":       func(s *Snapshot) { s.UID = "v" },
		"content":   func(s *Snapshot) { s.Whole[0]++ },
		"one key":   func(s *Snapshot) { s.Parts[0].Sum[0]++ },
		"labels":    func(s *Snapshot) { s.Labels = map[string]string{"team": "a"} },
		"createdAt": func(s *Snapshot) { s.CreatedAt++ },
	} {
		var track Track
		track.Load(&Logged{Snapshot: snapshot()})
		seen := Sighting{Snapshot: snapshot()}
		edit(seen.Snapshot)
		track.Share(&seen)
		if shared := seen.Snapshot == track.Last().Snapshot; shared != (name == "") {
			t.Errorf("with a difference in %q: shared is %t", name, shared)
		}
	}
}
