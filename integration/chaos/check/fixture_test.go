package check

import (
	"encoding/json"
	"testing"
	"time"
)

const (
	db         = "secret/apps/db.1"
	hub        = "registration.example.com/east"
	kubeconfig = "secret/credentials/east"
	root       = "secret/credentials/root"

	first  = "qWvB3kLm9xTz5RnYc7HdJ2sFa8GpUe4N"
	second = "Zk8pXw2QyN6vTb4MhC9rLs3DfG7jAe5U"
	user   = "m4Tg7YcK2bWq9ZxR5nHv8LdP3sJf6AeB"
	hidden = "H5rN8cVx2KqT7wLb4ZyM9gDs3PjF6aEu"
)

// scene is a run that kept every promise: db was changed twice and rolled its
// workload once, and hub left and was cleaned up after.
type scene struct {
	Evidence
	log []event
}

func moment(n int) time.Time { return time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC) }

func stamp(n int) string { return `{"` + db + `":"` + moment(n).Format(time.RFC3339) + `"}` }

func newScene() *scene {
	s := &scene{Evidence: Evidence{
		Writes: map[string][]Write{
			db: {
				{UID: "db", Revision: 1, Data: map[string]string{"password": first, "user": user}, Baseline: true},
				{UID: "db", Revision: 10, Data: map[string]string{"password": second, "user": user}},
				{UID: "db", Revision: 20, Data: map[string]string{"password": second, "user": first}},
			},
			hub:        {{UID: "hub", Revision: 2, Baseline: true}, {UID: "hub", Revision: 2, Deleted: true}},
			kubeconfig: {{UID: "kubeconfig", Revision: 3, Baseline: true}},
			root:       {{UID: "root", Revision: 4, Baseline: true}},
		},
		Workloads: []Workload{{
			Name: "app", Sources: []Source{{Path: db, Key: "password"}},
			Seen: []Sighting{{Generation: 1, Revision: 5}, {Generation: 2, Revision: 11, RestartedFor: stamp(10)}},
		}},
		Credentials: []Credential{
			{Path: kubeconfig, UID: "kubeconfig", Owner: hub, OwnerUID: "hub"},
			{Path: root, UID: "root", Owner: hub, OwnerUID: "hub", Protected: true},
		},
		Outcomes:  []Message{{Body: `{"type":"io.secretbus.outcome.cleanup.v1","data":{"event":{"id":"hub-deleted"}}}`}},
		Hidden:    []string{hidden},
		Places:    map[string][]byte{"log": []byte("nothing that is a secret shows in this text")},
		Survivors: []Survivor{{Name: "producer", Before: 40, After: 42, Heap: []float64{2e6, 6e6, 6e6, 6.2e6}}},
	}}
	s.Cluster = map[string]Write{db: s.Writes[db][2], root: s.Writes[root][0]}

	s.add(db, "db", "observed", 1).Data.Keys = map[string]key{"password": {Fingerprint: "p1"}, "user": {Fingerprint: "u1"}}
	e := s.add(db, "db", "updated", 10)
	e.Data.Changed, e.Data.ChangedAt = []string{"password"}, e.Time
	e.Data.Keys = map[string]key{"password": {"p2", e.Time}, "user": {Fingerprint: "u1"}}
	e = s.add(db, "db", "updated", 20)
	e.Data.Changed, e.Data.ChangedAt = []string{"user"}, e.Time
	e.Data.Keys = map[string]key{"password": {"p2", moment(10)}, "user": {"u2", e.Time}}
	s.add(hub, "hub", "observed", 2)
	s.add(kubeconfig, "kubeconfig", "observed", 3)
	s.add(root, "root", "observed", 4)
	s.add(hub, "hub", "deleted", 30).ID = "hub-deleted"
	s.add(kubeconfig, "kubeconfig", "deleted", 31)
	return s
}

// add appends the object's next event, whose revision is also its time in seconds.
func (s *scene) add(path, uid, verb string, revision int) *event {
	e := event{ID: uid + moment(revision).String(), Subject: path, Type: "io.secretbus.object." + verb + ".v1", Time: moment(revision)}
	e.Data.UID, e.Data.Revision, e.Data.State, e.Data.Version = uid, int64(revision), "present", 1
	if verb == "deleted" {
		e.Data.State = "gone"
	}
	for _, earlier := range s.log {
		if earlier.Subject == path {
			e.Data.Version++
		}
	}
	s.log = append(s.log, e)
	return &s.log[len(s.log)-1]
}

func (s *scene) roll(revision int64, restartedFor string) {
	w := &s.Workloads[0]
	w.Seen = append(w.Seen, Sighting{int64(len(w.Seen) + 1), revision, restartedFor})
}

// deleteDB has the driver delete db, and the log say so at second 40.
func (s *scene) deleteDB() {
	last := s.Writes[db][2]
	last.Deleted = true
	s.Writes[db] = append(s.Writes[db], last)
	delete(s.Cluster, db)
	s.add(db, "db", "deleted", 40)
}

func (s *scene) run(t *testing.T) Report {
	for _, e := range s.log {
		body, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		s.Log = append(s.Log, Message{Subject: subjectOf(e.Subject), Body: string(body)})
	}
	return Run(s.Evidence)
}
