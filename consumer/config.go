package consumer

import (
	"cmp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/schema"
)

// Start says where a consumer begins the first time its name is used.
// Afterwards it goes on from where it stopped.
type Start int

const (
	// StartNew begins with the events stored after the first start.
	StartNew Start = iota
	// StartLatest begins with the latest event of each object.
	StartLatest
	// StartBeginning begins with the oldest event in the log.
	StartBeginning
)

// Config describes a consumer. Only Name is required.
type Config struct {
	// Name identifies the consumer within its Cluster. Of the instances that
	// share both, one is active and the others stand by.
	Name string
	// Cluster is the cluster that the consumer acts on: "default" if empty. It
	// does not filter events.
	Cluster string
	// Subjects picks the events; build them with [schema.Filter]. None means
	// all. When they change, the objects newly picked are read from the
	// beginning, unless Start is StartNew.
	Subjects []string
	Start    Start
	// LatestOnly lets a newer event supersede those of the same object that
	// still wait, so that a backlog is one call.
	LatestOnly bool
	// Concurrency caps the handler calls under way: 16 if zero, 256 at most.
	Concurrency int
	Retry       Retry
	// DrainTimeout is how long calls under way may go on at shutdown: 20s if zero.
	DrainTimeout time.Duration
	// Logger is silent if zero.
	Logger zerolog.Logger
	// Metrics, if set, receives the consumer's metrics.
	Metrics prometheus.Registerer
}

// Retry shapes the pauses after failures. Each is twice the last, give or take
// a fifth.
type Retry struct {
	// Attempts is how many failures make a dead letter: 10 if zero.
	Attempts int `yaml:"attempts"`
	// Initial is the first pause: 500ms if zero.
	Initial time.Duration `yaml:"initial"`
	// Max caps the pause: 30s if zero.
	Max time.Duration `yaml:"max"`
}

// Validate reports a setting that cannot be used.
func (r Retry) Validate() error {
	switch {
	case r.Attempts < 0:
		return field.Errorf("attempts", "%d is negative; write 1 or more", r.Attempts)
	case r.Initial < 0:
		return field.Errorf("initial", "%s is negative; write a pause such as 500ms", r.Initial)
	case r.Max < 0:
		return field.Errorf("max", "%s is negative; write a pause such as 30s", r.Max)
	}
	return nil
}

func (c Config) withDefaults() Config {
	c.Cluster = cmp.Or(c.Cluster, "default")
	c.Concurrency = cmp.Or(c.Concurrency, 16)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 20*time.Second)
	c.Retry.Attempts = cmp.Or(c.Retry.Attempts, 10)
	if c.Subjects = bus.Distinct(c.Subjects); len(c.Subjects) == 0 {
		c.Subjects = []string{schema.EventSubjects}
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.Name == "":
		return field.Errorf("Name", "is empty; give the consumer a name that it keeps")
	case c.Start < StartNew || c.Start > StartBeginning:
		return field.Errorf("Start", "%d is not StartNew, StartLatest or StartBeginning", c.Start)
	case c.Concurrency < 0 || c.Concurrency > window:
		return field.Errorf("Concurrency", "%d is out of range; use 1 to %d", c.Concurrency, window)
	case c.DrainTimeout < 0:
		return field.Errorf("DrainTimeout", "%s is negative", c.DrainTimeout)
	}
	for i, subject := range c.Subjects {
		if !picksEvents(subject) {
			return field.Errorf(field.Index("Subjects", i), "%q can match no event; build it with schema.Filter", subject)
		}
	}
	return field.Under("Retry", c.Retry.Validate())
}

// picksEvents reports whether subject is a well-formed filter on event subjects.
func picksEvents(subject string) bool {
	const (
		eventTokens = 7
		longest     = 1400
		alphabet    = "abcdefghijklmnopqrstuvwxyz0123456789-_=ABCDEF"
	)
	if len(subject) > longest || !bus.Covers(schema.EventSubjects, subject) {
		return false
	}
	tokens := strings.Split(subject, ".")
	for i, token := range tokens {
		if token == ">" && i == len(tokens)-1 {
			return len(tokens) <= eventTokens
		}
		if token == "" || (token != "*" && strings.Trim(token, alphabet) != "") {
			return false
		}
	}
	return len(tokens) == eventTokens
}
