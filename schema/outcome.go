package schema

import (
	"crypto/rand"
	"time"
)

// OutcomeType says which action an outcome reports.
type OutcomeType string

// The outcome types of v1.
const (
	OutcomeRestart OutcomeType = "io.secretbus.outcome.restart.v1"
	OutcomeCleanup OutcomeType = "io.secretbus.outcome.cleanup.v1"
)

// Result says what became of one target. In a dry run it says what would have.
type Result string

// The results of v1.
const (
	// ResultRestarted means that the workload's pod template was patched.
	ResultRestarted Result = "restarted"
	// ResultNeedsPodDeletion means that the template was patched, but the
	// workload replaces its pods only when someone deletes them.
	ResultNeedsPodDeletion Result = "needs-pod-deletion"
	// ResultDeleted means that the target was deleted.
	ResultDeleted Result = "deleted"
	// ResultAlreadyGone means that there was nothing to delete.
	ResultAlreadyGone Result = "already-gone"
	// ResultTerminating means that finalizers hold the deleted target.
	ResultTerminating Result = "terminating"
	// ResultSpared means that the target was left alone on purpose.
	ResultSpared Result = "spared"
	// ResultFailed means that the API server refused the action.
	ResultFailed Result = "failed"
)

// Outcome records what a consumer did about an event, as a CloudEvent in
// structured JSON.
type Outcome struct {
	SpecVersion     string      `json:"specversion"`
	ID              string      `json:"id"`
	Source          string      `json:"source"`
	Subject         string      `json:"subject"`
	Type            OutcomeType `json:"type"`
	Time            time.Time   `json:"time"`
	DataContentType string      `json:"datacontenttype"`
	Data            OutcomeData `json:"data"`
}

// OutcomeData is the body of an [Outcome].
type OutcomeData struct {
	// Cluster is the cluster acted on, which need not be the event's.
	Cluster  string   `json:"cluster"`
	Consumer string   `json:"consumer"`
	DryRun   bool     `json:"dryRun,omitempty"`
	Event    EventRef `json:"event"`
	Targets  []Target `json:"targets"`
}

// EventRef names the event behind an outcome.
type EventRef struct {
	ID string `json:"id"`
	Object
	Version uint64 `json:"version"`
}

// Target is one object that an action looked at, and what became of it.
type Target struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	// Name is empty when Selector picked nothing, or could not be listed.
	Name     string `json:"name,omitempty"`
	Selector string `json:"selector,omitempty"`
	// Rule is the configured rule that chose the target, if one did.
	Rule   string `json:"rule,omitempty"`
	Result Result `json:"result"`
	// Reason explains the result to a person.
	Reason string `json:"reason,omitempty"`
}

// Ref names the event.
func (e Event) Ref() EventRef {
	return EventRef{ID: e.ID, Object: e.Data.Object, Version: e.Data.Version}
}

// NewOutcome wraps data in an envelope with a fresh ID.
func NewOutcome(t OutcomeType, at time.Time, data OutcomeData) Outcome {
	return Outcome{
		SpecVersion:     specVersion,
		ID:              rand.Text(),
		Source:          source(data.Cluster),
		Subject:         data.Event.Path(),
		Type:            t,
		Time:            at.UTC(),
		DataContentType: dataContentType,
		Data:            data,
	}
}

// OutcomeSubject is the NATS subject of the outcome: the cluster acted on and
// the consumer, then the four tokens of the event's object.
func (d OutcomeData) OutcomeSubject() string {
	return d.Event.subject(outcomePrefix + Token(d.Cluster) + "." + Token(d.Consumer) + ".")
}
