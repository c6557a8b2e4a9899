package main

import (
	"github.com/spf13/pflag"

	"github.com/secretbus/secretbus/consumer/cleanup"
)

// cleanupPart is set up by the configuration file alone.
type cleanupPart struct{}

func (cleanupPart) flags(*pflag.FlagSet) {}

func (cleanupPart) build(s *session) (component, error) {
	return cleanup.New(s.js, s.kube, cleanup.Options{
		Cluster: s.cluster,
		Config:  s.file.Cleanup,
		DryRun:  s.dryRun,
		Logger:  s.log,
		Metrics: s.metrics,
	})
}
