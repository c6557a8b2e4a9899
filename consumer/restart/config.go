package restart

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/secretbus/secretbus/consumer"
	"github.com/secretbus/secretbus/internal/field"
)

// maxFieldManager is the API server's limit on a field manager's name.
const maxFieldManager = 128

// Config is the restart section of the configuration file. Start from
// [DefaultConfig]: a zero wait is off, not the default.
type Config struct {
	// Namespaces holds the consumer to these, so that Roles in them are enough.
	// None means all.
	Namespaces []string `yaml:"namespaces"`
	// ReloaderAnnotations honours the annotations of Stakater Reloader too.
	ReloaderAnnotations bool `yaml:"reloaderAnnotations"`
	// Debounce is how long a roll waits for related changes.
	Debounce time.Duration `yaml:"debounce"`
	// Cooldown is the least time between rolls of one workload. It doubles, up
	// to 5 minutes, while changes keep coming.
	Cooldown time.Duration `yaml:"cooldown"`
	// DeleteGrace is how long a deleted object has to come back before its
	// deletion counts.
	DeleteGrace time.Duration `yaml:"deleteGrace"`
	// MaxConcurrent caps unfinished rollouts. Zero is no cap.
	MaxConcurrent int `yaml:"maxConcurrent"`
	// RolloutTimeout is how long a rollout may keep its place under
	// MaxConcurrent. Three timeouts in a row pause the consumer.
	RolloutTimeout time.Duration `yaml:"rolloutTimeout"`
	// FieldManager owns the annotation that a roll sets.
	FieldManager string         `yaml:"fieldManager"`
	Retry        consumer.Retry `yaml:"retry"`
	Rules        []Rule         `yaml:"rules"`
}

// DefaultConfig returns the settings that apply with no configuration file.
func DefaultConfig() Config {
	return Config{
		Cooldown:       10 * time.Second,
		DeleteGrace:    10 * time.Second,
		RolloutTimeout: 10 * time.Minute,
		FieldManager:   "secretbus",
	}
}

// Validate reports the first setting that cannot be used. It needs no server.
func (c Config) Validate() error {
	for _, wait := range []struct {
		name  string
		value time.Duration
	}{{"debounce", c.Debounce}, {"cooldown", c.Cooldown}, {"deleteGrace", c.DeleteGrace}, {"rolloutTimeout", c.RolloutTimeout}} {
		if wait.value < 0 {
			return field.Errorf(wait.name, "%s is negative; write a duration such as 10s", wait.value)
		}
	}
	switch {
	case c.MaxConcurrent < 0:
		return field.Errorf("maxConcurrent", "%d is negative; write 1 or more, or 0 for no cap", c.MaxConcurrent)
	case c.MaxConcurrent > 0 && c.RolloutTimeout == 0:
		return field.Errorf("rolloutTimeout", "is 0s, but maxConcurrent needs one; write a duration such as 10m")
	case len(c.FieldManager) > maxFieldManager || strings.ContainsFunc(c.FieldManager, unprintable):
		return field.Errorf("fieldManager", "%q cannot be used; write at most %d printable characters", c.FieldManager, maxFieldManager)
	}
	for i, namespace := range c.Namespaces {
		if err := checkNamespace(field.Index("namespaces", i), namespace); err != nil {
			return err
		}
	}
	for i, rule := range c.Rules {
		path := field.Index("rules", i)
		if err := rule.validate(c.Namespaces); err != nil {
			return field.Under(path, err)
		}
		if slices.ContainsFunc(c.Rules[:i], func(r Rule) bool { return r.Name == rule.Name }) {
			return field.Errorf(path+".name", "%q names an earlier rule too; give each its own name", rule.Name)
		}
	}
	return field.Under("retry", c.Retry.Validate())
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) }

func checkNamespace(path, namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return field.Errorf(path, "%q is not a namespace; write one name, of lower-case letters, digits and '-'", namespace)
	}
	return nil
}
