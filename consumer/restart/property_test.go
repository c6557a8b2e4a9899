package restart

import (
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

var modelKeys = []string{"a", "b", "c"}

// model is one Secret, its log, and one workload whose pods read it at start.
type model struct {
	values map[string]int // nil while it is deleted
	logged map[string]int // the content last seen
	log    []schema.Event

	use    workload.Use
	pods   map[string]int
	record workload.Record
	note   note
	// stirred says that something the workload uses has happened since its last roll.
	stirred bool
}

func (m *model) used(values map[string]int) map[string]int {
	values = maps.Clone(values)
	if !m.use.Whole {
		maps.DeleteFunc(values, func(key string, _ int) bool { return key != m.use.Keys[0] })
	}
	return values
}

// set makes values the Secret's content, and logs it as a producer would.
func (m *model) set(values map[string]int) {
	now, last := at(float64(len(m.log))), m.log[len(m.log)-1].Data
	d := schema.Data{State: schema.StatePresent, ChangedAt: last.ChangedAt, Keys: maps.Clone(last.Keys), Removed: maps.Clone(last.Removed)}
	what := schema.TypeUpdated
	switch {
	case values == nil:
		what, d.State = schema.TypeDeleted, schema.StateGone
	case m.values == nil:
		what = schema.TypeCreated
	}
	m.stirred = m.stirred || what != schema.TypeUpdated || !maps.Equal(m.used(values), m.used(m.values))
	for _, key := range modelKeys {
		if values == nil || values[key] == m.logged[key] {
			continue
		}
		d.ChangedAt, d.Changed = now, append(d.Changed, key)
		delete(d.Keys, key)
		delete(d.Removed, key)
		if values[key] == 0 {
			d.Removed[key] = now
		} else {
			d.Keys[key] = schema.Key{ChangedAt: now}
		}
	}
	if m.values = values; values != nil {
		m.logged = values
	}
	m.log = append(m.log, schema.NewEvent(what, now, d))
}

// deliver hands over the latest event, and says whether that rolled the workload.
func (m *model) deliver(noteIsWritten bool) bool {
	e := m.log[len(m.log)-1]
	stamp, stamped := m.record.Stamps["db"]
	f := assess(e, m.use, stamp)
	b := baseline{settled: m.note.of(e).Through, stamped: stamped, origin: origin{moment: moment{at: f.at}}, birth: workload.Birth{Time: at(0)}}
	if f = b.weigh(f, m.use); f.rolls() {
		m.record, m.pods = rolled(m.record, map[string]workload.Stamp{"db": stampFor(e, f)}, 0, e.Time), m.values
	}
	if noteIsWritten {
		m.note.of(e).Through = reach(e)
	}
	return f.rolls()
}

func (m *model) podsCanStart() bool {
	return !m.use.Required || (m.values != nil && (m.use.Whole || m.values[m.use.Keys[0]] != 0))
}

func TestPodsConvergeWithNoNeedlessRoll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := map[string]int{"a": 1}
		m := &model{
			values: first, logged: first, pods: first,
			use: rapid.SampledFrom([]workload.Use{whole, optional, needs("a"), wants("a"), wants("b")}).Draw(t, "use"),
			log: []schema.Event{schema.NewEvent(schema.TypeObserved, at(0), schema.Data{
				State: schema.StatePresent, Keys: map[string]schema.Key{"a": {}}, Removed: map[string]time.Time{},
			})},
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				m.set(rapid.MapOf(rapid.SampledFrom(modelKeys), rapid.IntRange(1, 2)).Draw(t, "values"))
			},
			"touch or restore": func(*rapid.T) { m.set(m.logged) },
			"delete": func(*rapid.T) {
				if m.values != nil {
					m.set(nil)
				}
			},
			"deliver": func(t *rapid.T) {
				if m.deliver(rapid.Bool().Draw(t, "no crash")) {
					if !m.stirred || !m.podsCanStart() {
						t.Fatalf("a wrong roll: stirred is %t, values are %v", m.stirred, m.values)
					}
					m.stirred = false
					m.checkPastEvents(t)
				}
				if m.podsCanStart() && !maps.Equal(m.used(m.pods), m.used(m.values)) {
					t.Fatalf("pods have %v, and the Secret %v", m.pods, m.values)
				}
				if m.deliver(false) {
					t.Fatal("the same event rolled twice")
				}
			},
		})
	})
}

// checkPastEvents holds that no change from before a roll calls for another.
func (m *model) checkPastEvents(t *rapid.T) {
	for i, e := range m.log {
		if e.Data.State != schema.StateGone && assess(e, m.use, m.record.Stamps["db"]).rolls() {
			t.Fatalf("event %d would roll again", i)
		}
	}
}
