package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/eventlog"
)

func verifyCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check every event, and each object's numbering",
		Long: `Check each event against the schema and its subject, and each object's numbering.

A history whose start retention has removed is counted, and is no fault. Any fault makes the exit status 1.`,
		Example: "  secretbus verify\n  secretbus verify --file log.jsonl.gz",
	}
	flags := newLogFlags(s, cmd).withFile()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := flags.filter()
		if err != nil {
			return err
		}
		src, err := flags.source(cmd.Context())
		if err != nil {
			return err
		}
		view := flags.view()
		faults := view.Faults()
		verdict, err := eventlog.Verify(cmd.Context(), src, f, faults.Add)
		if err := cmp.Or(err, faults.Flush()); err != nil {
			return err
		}
		if err := view.Verdict(verdict); err != nil || verdict.Faults == 0 {
			return err
		}
		return exitCode(1)
	}
	return cmd
}
