package change

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/schema"
)

func at(second int) time.Time {
	if second == 0 {
		return time.Time{}
	}
	return time.Unix(int64(1_800_000_000+second), 0)
}

// call is the second at which the tracker is made.
const call = 100

type step struct {
	entry
	signals, rewinds bool
}

// present is an event at a second, with keys written as "name=value@changedAt".
func present(second int, keys ...string) step {
	d := schema.Data{State: schema.StatePresent, KeyID: "k1", Keys: map[string]schema.Key{}, CreatedAt: at(1)}
	for _, key := range keys {
		var name, value string
		var changed int
		_, _ = fmt.Sscan(strings.NewReplacer("=", " ", "@", " ").Replace(key), &name, &value, &changed)
		d.Keys[name] = schema.Key{Fingerprint: value, ChangedAt: at(changed)}
		d.Fingerprint += name + value
		if at(changed).After(d.ChangedAt) {
			d.ChangedAt = at(changed)
		}
		if changed == second {
			d.Changed = append(d.Changed, name)
		}
	}
	return step{entry: entry{Event: schema.Event{Time: at(second), Data: d}, stored: at(second)}}
}

func state(second int, s schema.State) step {
	return step{entry: entry{Event: schema.Event{Time: at(second), Data: schema.Data{State: s}}, stored: at(second)}}
}

func (s step) signal() step             { s.signals = true; return s }
func (s step) afterRewind() step        { s.rewinds = true; return s }
func (s step) paused() step             { s.Data.Paused = true; return s }
func (s step) created() step            { s.Type = schema.TypeCreated; return s }
func (s step) bornAt(second int) step   { s.Data.CreatedAt = at(second); return s }
func (s step) storedAt(second int) step { s.stored = at(second); return s }
func (s step) viaImport() step          { s.imported = true; return s.storedAt(500) }
func (s step) omitted() step            { s.Data.Keys, s.Data.KeysOmitted = nil, true; return s }

func (s step) newKey() step {
	s.Data.KeyID, s.Data.Fingerprint = "k2", "k2"+s.Data.Fingerprint
	for name, key := range s.Data.Keys {
		key.Fingerprint = "k2" + key.Fingerprint
		s.Data.Keys[name] = key
	}
	return s
}

func TestWhatIsAChange(t *testing.T) {
	base := []step{present(50, "a=1@50", "b=1")}
	onlyA, onlyC := []string{"a"}, []string{"c"}
	for name, c := range map[string]struct {
		keys          []string
		late          bool
		history, news []step
	}{
		"content, and back": {history: base, news: []step{present(101, "a=2@101", "b=1").signal(), present(102, "a=1@102", "b=1").signal()}},
		"labels":            {history: base, news: []step{present(101, "a=1@50", "b=1")}},
		"a clock behind":    {history: base, news: []step{present(60, "a=2@60", "b=1").signal()}},
		"delete and create": {history: base, news: []step{state(101, "gone").signal(), present(102, "a=1@50", "b=1").signal()}},
		"an old event again": {history: base, news: []step{
			present(101, "a=2@101").signal(), present(50, "a=1@50", "b=1").storedAt(102), present(101, "a=2@101").storedAt(103)}},
		"sight lost and regained": {history: base, news: []step{
			state(101, "unwatched"), present(102, "a=1@50", "b=1"),
			state(103, "unauthorized"), state(104, "archived"), present(105, "a=2@105", "b=1").signal()}},

		"chosen keys": {keys: onlyA, history: base, news: []step{
			present(101, "a=1@50", "b=2@101"), present(102, "a=2@102").signal(), present(103, "b=1").signal()}},
		"a chosen key appears": {keys: onlyC, history: base, news: []step{
			state(101, "gone"), present(102, "a=1"), present(103, "c=1@103").signal(), state(104, "gone").signal()}},
		"omitted keys": {keys: onlyA, history: base, news: []step{
			present(101, "a=1@50", "b=2@101").omitted().signal(), present(102, "a=1@50", "b=2@101").omitted(),
			present(103, "a=1@50", "b=2@101").omitted().newKey(), state(104, "gone").signal()}},

		"a new key": {history: base, news: []step{
			present(101, "a=1@50", "b=1").newKey(), present(102, "a=2@102", "b=1").newKey().signal()}},
		"a new key with a change":            {history: base, news: []step{present(101, "a=2@101", "b=1").newKey().signal()}},
		"a new key with a chosen change":     {keys: onlyA, history: base, news: []step{present(101, "a=2@101", "b=1").newKey().signal()}},
		"a new key with some other's change": {keys: onlyA, history: base, news: []step{present(101, "a=1@50", "b=2@101").newKey()}},

		"a pause holds": {history: base, news: []step{
			present(101, "a=2@101").paused(), state(102, "unwatched"),
			present(103, "a=2@101").newKey().paused(), present(104, "a=2@101").newKey().signal(), present(105, "a=2@101").newKey()}},
		"a pause alone": {history: base, news: []step{present(101, "a=1@50", "b=1").paused(), present(102, "a=1@50", "b=1")}},

		"a wipe":                       {history: base, news: []step{present(101, "a=1", "b=1").afterRewind()}},
		"a wipe and a new key":         {history: base, news: []step{present(101, "a=1", "b=1").newKey().afterRewind()}},
		"a wipe that hid a change":     {history: base, news: []step{present(101, "a=2", "b=1").afterRewind().signal()}},
		"a wipe that hid a delete":     {history: base, news: []step{state(101, "absent").afterRewind().signal()}},
		"a wipe after a delete":        {history: []step{state(50, "gone")}, news: []step{state(101, "absent").afterRewind()}},
		"a wipe and a clock behind":    {history: base, news: []step{present(40, "a=2").storedAt(101).afterRewind().signal()}},
		"a wipe, a new key, one fewer": {history: base, news: []step{present(101, "a=1").newKey().afterRewind().signal()}},
		"a restore": {history: base, news: []step{
			present(10, "a=0").afterRewind(), present(101, "a=1@101", "b=1"), present(102, "a=2@102").signal()}},
		"an import": {history: base, news: []step{
			present(10, "a=0").viaImport().afterRewind(), state(20, "gone").viaImport(), present(50, "a=1@50", "b=1").viaImport(),
			present(600, "a=2@600").signal()}},

		"first: a baseline":             {news: []step{present(101, "a=1"), present(102, "a=2@102").signal()}},
		"first: a baseline, born later": {news: []step{present(102, "a=1").bornAt(101).signal()}},
		"first: created":                {news: []step{present(101, "a=1@101").created().signal()}},
		"first: created, other keys":    {keys: onlyC, news: []step{present(101, "a=1@101").created()}},
		"first: updated":                {keys: onlyA, news: []step{present(101, "a=1@101").signal()}},
		"first: absent":                 {news: []step{state(101, "absent"), present(102, "a=1@102").signal()}},
		"first: imported history":       {news: []step{present(10, "a=1@10").created().viaImport(), present(20, "a=2@20").viaImport()}},

		"late: the events' times decide": {late: true, news: []step{
			present(10, "a=1@10").created(), present(99, "a=2@99").storedAt(150), present(101, "a=3@101").storedAt(151).signal()}},
	} {
		t.Run(name, func(t *testing.T) {
			tr := tracker{keys: c.keys, since: at(call), late: c.late}
			for _, s := range c.history {
				tr.remember(s.entry)
			}
			for i, s := range c.news {
				tr.rewound = tr.rewound || s.rewinds
				if got := tr.next(s.entry); got != s.signals {
					t.Errorf("event %d: signalled %t, want %t", i+1, got, s.signals)
				}
			}
		})
	}
}
