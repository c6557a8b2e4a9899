package main

import (
	"fmt"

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
	cmd.Flags().StringVar(&server.Listen, "nats-listen", "", "`address` of the embedded NATS server; off loopback it needs a login (default 127.0.0.1:4222, or a free port)")
	s.dryRunFlag(cmd.Flags())
	prepare := func() error {
		// Here the producer is this file's, even if the file says nothing of it.
		if err := s.file.CheckSecretLabels(s.cluster); err != nil {
			return fmt.Errorf("%s: %w", s.configPath, err)
		}
		return s.embedNATS(server)
	}
	return serveCommand(s, cmd, prepare, &producerPart{}, restartPart{}, cleanupPart{})
}
