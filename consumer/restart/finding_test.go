package restart

import (
	"fmt"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

// at is a time, in seconds after the tests' epoch.
func at(seconds float64) time.Time {
	return time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

var (
	whole    = workload.Use{Whole: true, Required: true}
	optional = workload.Use{Whole: true}
)

func needs(key string) workload.Use {
	return workload.Use{Keys: []string{key}, Required: true, RequiredKeys: []string{key}}
}

func wants(key string) workload.Use { return workload.Use{Keys: []string{key}} }

func TestAssess(t *testing.T) {
	event := func(edits ...func(*schema.Data)) schema.Event {
		d := schema.Data{
			State: schema.StatePresent, ChangedAt: at(20), Removed: map[string]time.Time{"removed": at(15)},
			Keys: map[string]schema.Key{"old": {}, "a": {ChangedAt: at(10)}, "b": {ChangedAt: at(20)}},
		}
		for _, edit := range edits {
			edit(&d)
		}
		return schema.NewEvent(schema.TypeUpdated, at(30), d)
	}
	in := func(state schema.State) schema.Event { return event(func(d *schema.Data) { d.State = state }) }
	present, gone := event(), in(schema.StateGone)
	omitted := event(func(d *schema.Data) { d.Keys, d.Removed, d.KeysOmitted = nil, nil, true })
	crowded := event(func(d *schema.Data) {
		for i := len(d.Removed); i < schema.MaxRemoved; i++ {
			d.Removed[fmt.Sprint(i)] = at(18)
		}
	})
	var none workload.Stamp
	for name, c := range map[string]struct {
		event schema.Event
		use   workload.Use
		stamp workload.Stamp
		want  finding
	}{
		"a baseline":                   {event(func(d *schema.Data) { d.ChangedAt = time.Time{} }), whole, none, finding{}},
		"any key":                      {present, whole, none, finding{news: changed, at: at(20)}},
		"a used key":                   {present, needs("a"), none, finding{news: changed, at: at(10)}},
		"an unchanged key":             {present, needs("old"), none, finding{}},
		"rolled for already":           {present, whole, workload.Stamp{At: at(20)}, finding{news: covered, at: at(20)}},
		"rolled for a later change":    {present, whole, workload.Stamp{At: at(40)}, finding{news: covered, at: at(20)}},
		"rolled for an earlier change": {present, whole, workload.Stamp{At: at(10)}, finding{news: changed, at: at(20)}},
		"terminating":                  {in(schema.StateTerminating), whole, none, finding{news: changed, at: at(20)}},
		"unwatched":                    {in(schema.StateUnwatched), optional, none, finding{}},
		"absent":                       {in(schema.StateAbsent), optional, none, finding{}},
		"an unknown state":             {in("frozen"), optional, none, finding{}},
		"a required key removed":       {present, needs("removed"), none, finding{news: missing, at: at(15), key: "removed"}},
		"an optional key removed":      {present, wants("removed"), none, finding{news: changed, at: at(15)}},
		"an optional key never there":  {present, wants("never"), none, finding{}},
		"a removal with no room":       {crowded, wants("forgotten"), none, finding{news: changed, at: at(15)}},
		"keys omitted":                 {omitted, needs("old"), none, finding{news: changed, at: at(20)}},
		"gone and required":            {gone, whole, none, finding{news: missing, at: at(30)}},
		"gone and optional":            {gone, optional, none, finding{news: changed, at: at(30)}},
		"gone with a used key":         {gone, wants("old"), none, finding{news: changed, at: at(30)}},
		"gone with no used key":        {gone, wants("never"), none, finding{}},
		"gone, a removal still owed":   {gone, wants("removed"), none, finding{news: changed, at: at(30)}},
		"gone, a removal rolled for":   {gone, wants("removed"), workload.Stamp{At: at(20)}, finding{}},
		"gone and rolled for":          {gone, optional, workload.Stamp{At: at(30), Gone: true}, finding{news: covered, at: at(30)}},
		"gone again":                   {gone, optional, workload.Stamp{At: at(25), Gone: true}, finding{}},
		"gone before the last roll":    {gone, optional, workload.Stamp{At: at(40)}, finding{}},
		"back with the same content":   {present, wants("old"), workload.Stamp{At: at(25), Gone: true}, finding{news: returned, at: at(30)}},
		"present before it went":       {present, optional, workload.Stamp{At: at(40), Gone: true}, finding{}},
	} {
		if got := assess(c.event, c.use, c.stamp); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWeigh(t *testing.T) {
	// Both were created at 100.3, as write 500. The listed one has been written to since.
	watched := workload.Birth{Time: at(100), Seen: at(100.3), Version: "500", Exact: true}
	listed := workload.Birth{Time: at(100), Version: "600"}
	update := func(seconds float64, version string) origin {
		return origin{moment: moment{at: at(seconds), version: version}}
	}
	creation := func(created, seen float64, version string, deleted moment) origin {
		return origin{moment: moment{at: at(seen), version: version}, created: at(created), deleted: deleted}
	}
	late := update(900, "499")
	late.late = true
	for name, c := range map[string]struct {
		baseline baseline
		use      workload.Use
		rolls    bool
	}{
		"changed long after":                    {baseline{birth: watched, origin: update(900, "900")}, whole, true},
		"changed long before":                   {baseline{birth: watched, origin: update(50, "400")}, whole, false},
		"changed 200 ms after":                  {baseline{birth: watched, origin: update(100.5, "501")}, whole, true},
		"changed just before, seen just after":  {baseline{birth: watched, origin: update(100.4, "499")}, whole, false},
		"changed after, by a slow clock":        {baseline{birth: watched, origin: update(99.5, "501")}, whole, true},
		"in the same second, order unknown":     {baseline{birth: listed, origin: update(100.5, "550")}, whole, true},
		"changed before, with no producer":      {baseline{birth: watched, origin: late}, whole, false},
		"a lower version, but seen live":        {baseline{birth: watched, origin: update(900, "499")}, whole, true},
		"versions of another etcd":              {baseline{birth: workload.Birth{Time: at(100), Version: "90000", Exact: true}, origin: late}, whole, true},
		"before the first start":                {baseline{birth: watched, origin: update(900, "900"), firstStart: at(901)}, whole, false},
		"before the first start, but stamped":   {baseline{birth: watched, origin: update(900, "900"), firstStart: at(901), stamped: true}, whole, true},
		"dealt with before it followed":         {baseline{birth: watched, origin: update(900, "900"), settled: at(900), stamped: true}, whole, false},
		"installed first, with no producer":     {baseline{birth: listed, origin: creation(99, 900, "499", moment{})}, optional, false},
		"installed second, with no producer":    {baseline{birth: listed, origin: creation(101, 900, "501", moment{})}, whole, false},
		"optional, in the same second":          {baseline{birth: listed, origin: creation(100, 900, "501", moment{})}, optional, false},
		"optional, just over the second's edge": {baseline{birth: workload.Birth{Time: at(100), Seen: at(100.95)}, origin: creation(101, 101.05, "501", moment{})}, optional, false},
		"optional, later":                       {baseline{birth: watched, origin: creation(101, 101.4, "501", moment{})}, optional, true},
		"optional, later, by a lagging watch":   {baseline{birth: workload.Birth{Time: at(100), Seen: at(101.6)}, origin: creation(101, 101.2, "501", moment{})}, optional, true},
		"optional, later, by a stalled watch":   {baseline{birth: workload.Birth{Time: at(100), Seen: at(130)}, origin: creation(101, 101.2, "501", moment{})}, optional, true},
		"required, much later":                  {baseline{birth: watched, origin: creation(900, 900, "501", moment{})}, whole, true},
		"replaced in the same second":           {baseline{birth: watched, origin: creation(100, 100.6, "502", moment{at: at(100.5), version: "501"})}, whole, true},
		"uninstalled, then installed":           {baseline{birth: watched, origin: creation(100, 100.6, "502", moment{at: at(90), version: "400"})}, whole, false},
	} {
		if got := c.baseline.weigh(finding{news: changed, at: c.baseline.origin.at}, c.use).rolls(); got != c.rolls {
			t.Errorf("%s: rolls is %t", name, got)
		}
	}
}
