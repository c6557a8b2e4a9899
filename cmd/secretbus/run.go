package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/embedded"
)

func runCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the producer and both consumers in one process",
		Long: `Run the producer and both consumers in one process.

Unless --nats or NATS_URL is given, a NATS server runs inside it, on loopback, with its data in the
state directory. The other commands find that server by themselves.`,
		Example: "  secretbus run --context staging --dry-run",
	}
	var server embedded.Options
	cmd.Flags().StringVar(&server.Listen, "nats-listen", "", "`address` of the embedded NATS server (default 127.0.0.1:4222, or a free port)")
	s.dryRunFlag(cmd.Flags())
	return serveCommand(s, cmd, func() error { return s.embedNATS(server) }, restartPart{}, cleanupPart{})
}

func (s *session) embedNATS(o embedded.Options) (err error) {
	if s.nats.URL != "" {
		if o.Listen != "" {
			return errors.New("--nats-listen is for the embedded server, which --nats or NATS_URL turns off; drop one of them")
		}
		return nil
	}
	if o.StateDir, err = s.stateDir(); err != nil {
		return err
	}
	server, err := embedded.Start(o, s.log)
	if err != nil {
		return err
	}
	s.nats.URL, s.closers = server.URL(), append(s.closers, server.Stop)
	s.log.Info().Str("url", server.URL()).Str("data", o.StateDir).Msg("started embedded NATS")
	return nil
}
