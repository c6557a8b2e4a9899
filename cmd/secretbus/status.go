package main

import (
	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/operate"
	"github.com/secretbus/secretbus/internal/output"
)

// errNeedsAttention sets a system that needs a person apart from a command that failed.
const errNeedsAttention = exitCode(2)

func statusCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the stream, producers and consumers, and what needs a person",
		Long: `Show the stream, the producers with their watches, and the consumers, of every cluster unless one is given.

The exit status is 0 when all is well, 2 when something needs a person, and 1 when the bus could not be asked.`,
		Args: cobra.NoArgs,
	}
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		status, err := operate.Inspect(cmd.Context(), b, s.scope("").Cluster)
		if err != nil {
			return err
		}
		if *format == output.FormatJSON {
			err = output.JSON(cmd.OutOrStdout(), status)
		} else {
			err = operate.PrintStatus(cmd.OutOrStdout(), status)
		}
		if len(status.Problems) > 0 {
			return errNeedsAttention
		}
		return err
	}
	return cmd
}
