package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/embedded"
	"github.com/secretbus/secretbus/internal/logview"
)

func importCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add an export's events to the log",
		Long: `Add the events of an export, or of standard input if FILE is -, to the log.

The whole file is checked before anything is stored. Events that the log has are passed over, so an
interrupted import is finished by running it again. Until then, producers and consumers wait.`,
		Example: "  secretbus import log.jsonl.gz",
		Args:    cobra.MaximumNArgs(1),
	}
	format := outputFlag(cmd)
	s.dryRunFlag(cmd.Flags())
	abandon := cmd.Flags().Bool("abandon", false, "give up an unfinished import: keep what it stored, and let producers and consumers go on")
	own := cmd.Flags().Bool("embedded", false, "import into the NATS store of \"secretbus run\", which must be stopped")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		view := logview.View{Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr(), Format: *format}
		switch {
		case *abandon && (len(args) > 0 || s.dryRun):
			return errors.New("--abandon takes no file and no --dry-run")
		case !*abandon && len(args) == 0:
			return errors.New("name the file to import, or - for standard input")
		case *own && s.nats.URL != "":
			return errors.New("--embedded and --nats or NATS_URL name two servers; drop one of them")
		case *own:
			if err := s.embedNATS(embedded.Options{}); err != nil {
				return err
			}
		}
		if *abandon {
			return abandonImport(cmd.Context(), s, view)
		}
		file, err := s.openExport(cmd, args[0])
		if err != nil {
			return err
		}
		b, err := s.createBus(cmd.Context())
		if err != nil {
			return err
		}
		progress, wipe := view.Progress()
		sum, err := archive.Import(cmd.Context(), b, file, archive.ImportOptions{DryRun: s.dryRun, Progress: progress, Warn: view.Warn})
		if wipe(); err != nil {
			// An interrupt too must say how to go on, and a wrapped one ends in silence.
			return errors.New(err.Error())
		}
		return view.Imported(sum)
	}
	return cmd
}

func abandonImport(ctx context.Context, s *session, view logview.View) error {
	b, err := s.openBus(ctx)
	if err != nil {
		return err
	}
	switch was, err := archive.Abandon(ctx, b); {
	case err != nil:
		return err
	case was:
		view.Warn("Abandoned the import. The events that it stored remain, and producers and consumers go on from them.")
	default:
		view.Warn("No import is unfinished.")
	}
	return nil
}
