package main

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/health"
	"github.com/secretbus/secretbus/internal/operate"
)

// component is the producer or a consumer.
type component interface {
	Run(context.Context) error
	Ready() <-chan struct{}
}

// part is a component's own flags, and how to make it from them. By the time
// build is called, the session's js and kube are set.
type part interface {
	flags(*pflag.FlagSet)
	build(*session) (component, error)
}

// serveCommand makes cmd run the parts until a signal comes. beforeConnect may be nil.
func serveCommand(s *session, cmd *cobra.Command, beforeConnect func() error, parts ...part) *cobra.Command {
	listen := cmd.Flags().String("listen", "", "`address` for /healthz, /readyz and /metrics (default off)")
	for _, p := range parts {
		p.flags(cmd.Flags())
	}
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := s.kubeConfig(); err != nil {
			return err
		}
		var ready atomic.Bool
		if *listen != "" {
			registry := prometheus.NewRegistry()
			registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
			stop, err := health.Serve(*listen, ready.Load, registry, s.log)
			if err != nil {
				return err
			}
			s.metrics, s.closers = registry, append(s.closers, stop)
		}
		if beforeConnect != nil {
			if err := beforeConnect(); err != nil {
				return err
			}
		}
		if _, err := s.connect(); err != nil {
			return err
		}
		return s.serve(cmd.Context(), parts, &ready)
	}
	return cmd
}

func (s *session) serve(ctx context.Context, parts []part, ready *atomic.Bool) (err error) {
	components := make([]component, len(parts))
	for i, p := range parts {
		if components[i], err = p.build(s); err != nil {
			return err
		}
	}
	s.measureBus(components)
	group, running := errgroup.WithContext(ctx)
	for _, c := range components {
		group.Go(func() error { return c.Run(running) })
	}
	group.Go(func() error {
		for _, c := range components {
			select {
			case <-c.Ready():
			case <-running.Done():
				return nil
			}
		}
		ready.Store(true)
		s.log.Info().Str("version", buildVersion()).Msg("ready")
		return nil
	})
	return group.Wait()
}

// measureBus adds the metrics of the bus, and of the producers that the components rely on.
func (s *session) measureBus(components []component) {
	if s.metrics == nil {
		return
	}
	var subjects []string
	for _, c := range components {
		if reader, ok := c.(interface{ Subjects() []string }); ok {
			subjects = append(subjects, reader.Subjects()...)
		}
	}
	s.metrics.MustRegister(operate.NewCollector(bus.New(s.js, s.log), subjects))
}
