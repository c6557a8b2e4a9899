package workload

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// The pod template annotations that a roll writes.
const (
	stampsAnnotation   = "secretbus.io/restarted-for"
	lastRollAnnotation = "secretbus.io/last-roll"
)

// MaxStamps bounds the sources that a workload's annotations remember.
const MaxStamps = 100

const gonePrefix = "gone "

// Record is what the rolls of a workload have left on it. Keeping it there
// makes the roll and the memory of it one write.
type Record struct {
	// Stamps holds the change last rolled for, by source.
	Stamps map[string]Stamp `json:"-"`
	// Last is when the workload was last rolled, by the consumer's clock.
	Last time.Time `json:"at"`
	// Cooldowns holds those that have not long run out, by source.
	Cooldowns map[string]Cooldown `json:"cooldowns,omitempty"`
}

// Stamp is a moment in one source's history, by its producer's clock.
type Stamp struct {
	At time.Time
	// Gone says that the source was deleted then.
	Gone bool
}

// Cooldown is how long a source may not roll a workload again.
type Cooldown struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// MarshalText writes the time, after the word "gone" for a deletion.
func (s Stamp) MarshalText() ([]byte, error) {
	var text []byte
	if s.Gone {
		text = []byte(gonePrefix)
	}
	return s.At.UTC().AppendFormat(text, time.RFC3339Nano), nil
}

// UnmarshalText undoes MarshalText.
func (s *Stamp) UnmarshalText(text []byte) error {
	at, gone := strings.CutPrefix(string(text), gonePrefix)
	s.Gone = gone
	return s.At.UnmarshalText([]byte(at))
}

// Stamped returns the stamps with the given ones added. None is moved back.
// Past [MaxStamps], the oldest of the others make room.
func (r Record) Stamped(add map[string]Stamp) map[string]Stamp {
	stamps := make(map[string]Stamp, len(r.Stamps)+len(add))
	maps.Copy(stamps, r.Stamps)
	for source, stamp := range add {
		if stamp.At.After(stamps[source].At) {
			stamps[source] = stamp
		}
	}
	if len(stamps) <= MaxStamps {
		return stamps
	}
	oldestFirst := slices.SortedFunc(maps.Keys(stamps), func(a, b string) int {
		return cmp.Or(stamps[a].At.Compare(stamps[b].At), strings.Compare(a, b))
	})
	for _, source := range oldestFirst {
		if _, added := add[source]; !added && len(stamps) > MaxStamps {
			delete(stamps, source)
		}
	}
	return stamps
}

func readRecord(annotations map[string]string, problem complain) Record {
	const damaged = "%s on the pod template cannot be read; the next roll replaces it"
	var r Record
	if text, ok := annotations[lastRollAnnotation]; ok && json.Unmarshal([]byte(text), &r) != nil {
		r = Record{}
		problem(damaged, lastRollAnnotation)
	}
	if text, ok := annotations[stampsAnnotation]; ok && json.Unmarshal([]byte(text), &r.Stamps) != nil {
		r.Stamps = nil
		problem(damaged, stampsAnnotation)
	}
	return r
}

func (r Record) annotations() (map[string]string, error) {
	stamps, err := json.Marshal(r.Stamps)
	if err != nil {
		return nil, err
	}
	last, err := json.Marshal(r)
	return map[string]string{stampsAnnotation: string(stamps), lastRollAnnotation: string(last)}, err
}
