package cleanup

import (
	"time"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/schema"
)

const defaultAfter = 30 * time.Second

// Config is the cleanup section of the configuration file. Start from
// [DefaultConfig].
type Config struct {
	Breaker Breaker        `yaml:"breaker"`
	Retry   consumer.Retry `yaml:"retry"`
	Rules   []Rule         `yaml:"rules"`
}

// Breaker holds cleanups for an operator when more than Max objects of one
// cluster and kind are deleted within Window, whether or not a rule picks them.
type Breaker struct {
	Max    int           `yaml:"max"`
	Window time.Duration `yaml:"window"`
}

// Rule says what to delete when an object goes.
type Rule struct {
	// Name appears in outcomes. If empty, it is the rule's place: "rules[0]".
	Name string `yaml:"name"`
	When When   `yaml:"when"`
	// States fire the rule: gone if empty. Terminating, which implies gone,
	// absent and unauthorized are the other choices.
	States []schema.State `yaml:"states"`
	// After is how long the state must have lasted: 30s if nil.
	After *time.Duration `yaml:"after"`
	// Inferred says what to do about a delete that was not seen live:
	// [InferredAct] if empty.
	Inferred Inferred `yaml:"inferred"`
	Delete   []Target `yaml:"delete"`
}

// Inferred is a policy for deletes that were not seen live.
type Inferred string

// The policies for inferred deletes.
const (
	// InferredAct cleans up as after any other delete.
	InferredAct Inferred = "act"
	// InferredHold waits for an operator.
	InferredHold Inferred = "hold"
)

// When picks the objects whose departure fires a rule. Only Kind is required.
// In Cluster, Namespace, Name and Selector, ${cluster} stands for the
// consumer's own cluster.
type When struct {
	// Cluster is where the objects live: the consumer's own if empty.
	Cluster    string `yaml:"cluster"`
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace"`
	Name       string `yaml:"name"`
	// Selector is a label selector. Of a Secret's labels, it sees only those
	// that the producer copies into events.
	Selector string `yaml:"selector"`
}

// Target picks what to delete on the consumer's cluster, by Name or by
// Selector. In those and in Namespace, ${name} and ${namespace} stand for the
// departed object's, and ${cluster} for the consumer's own cluster.
type Target struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	// Namespace is required, unless the kind is cluster-scoped.
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
	Selector  string `yaml:"selector"`
}

// DefaultConfig has no rules, and a breaker that trips at more than 5
// deletions in 10 minutes.
func DefaultConfig() Config {
	return Config{Breaker: Breaker{Max: 5, Window: 10 * time.Minute}}
}
