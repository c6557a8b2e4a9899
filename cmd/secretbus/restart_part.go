package main

import (
	"github.com/spf13/pflag"

	"github.com/secretbus/secretbus/consumer/restart"
)

// restartPart is set up by the configuration file alone.
type restartPart struct{}

func (restartPart) flags(*pflag.FlagSet) {}

func (restartPart) build(s *session) (component, error) {
	return restart.New(s.js, s.kube, restart.Options{
		Cluster: s.cluster,
		Config:  s.file.Restart,
		DryRun:  s.dryRun,
		Logger:  s.log,
		Metrics: s.metrics,
	})
}
