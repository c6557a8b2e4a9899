package check

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// ClusterName is the cluster's name on the bus.
const ClusterName = "chaos"

type event struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Type    string    `json:"type"`
	Time    time.Time `json:"time"`
	Data    struct {
		UID       string         `json:"uid"`
		Revision  int64          `json:"resourceVersion,string"`
		Version   int            `json:"version"`
		State     string         `json:"state"`
		ChangedAt time.Time      `json:"changedAt"`
		Keys      map[string]key `json:"keys"`
		Changed   []string       `json:"changed"`
		Inferred  bool           `json:"inferred"`
	} `json:"data"`
}

type key struct {
	Fingerprint string    `json:"fingerprint"`
	ChangedAt   time.Time `json:"changedAt"`
}

type outcome struct {
	Type string `json:"type"`
	Data struct {
		Event struct {
			ID string `json:"id"`
		} `json:"event"`
	} `json:"data"`
}

func (e event) verb() string {
	return strings.TrimSuffix(strings.TrimPrefix(e.Type, "io.secretbus.object."), ".v1")
}

func (e event) gone() bool { return e.Data.State == "gone" }

// subjectOf covers the names that the driver uses, where only dots are escaped.
func subjectOf(path string) string {
	tokens := strings.Split(strings.ReplaceAll(path, ".", "_"), "/")
	if len(tokens) == 2 {
		tokens = slices.Insert(tokens, 1, "_")
	}
	return "secretbus.v1.events." + ClusterName + "." + strings.Join(tokens, ".")
}

func (c *checker) readLog() {
	ids := map[string]bool{}
	for _, m := range c.Log {
		var e event
		switch err := json.Unmarshal([]byte(m.Body), &e); {
		case err != nil:
			c.fail(Format, m.Subject, "message %d is no event: %v", m.Sequence, err)
			continue
		case m.Subject != subjectOf(e.Subject):
			c.fail(Format, m.Subject, "message %d is about %s", m.Sequence, e.Subject)
			continue
		case e.ID == "" || ids[e.ID]:
			c.fail(Numbering, e.Subject, "the id %q of message %d is not unique", e.ID, m.Sequence)
		}
		ids[e.ID] = true
		c.events[e.Subject] = append(c.events[e.Subject], e)
		c.report.Events++
		if e.Data.Inferred {
			c.report.Inferred++
		}
	}
}

// cleanupOutcomes returns the ids of the events that a cleanup has reported on.
func (c *checker) cleanupOutcomes() map[string]bool {
	ids := map[string]bool{}
	for _, m := range c.Outcomes {
		var o outcome
		if err := json.Unmarshal([]byte(m.Body), &o); err != nil {
			c.fail(Format, m.Subject, "message %d is no outcome: %v", m.Sequence, err)
		} else if o.Type == "io.secretbus.outcome.cleanup.v1" {
			ids[o.Data.Event.ID] = true
		}
	}
	return ids
}
