package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
)

func exportCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write the log as JSON Lines",
		Long: `Write the stored events, one a line, to standard output or to FILE.

FILE is compressed if its name ends in .gz, and is replaced only once the new export is whole.`,
		Example: "  secretbus export log.jsonl.gz\n  secretbus export --cluster prod > prod.jsonl",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := newLogFlags(s, cmd).withTimes()
	// It is accepted, as on whatever prints, but an export is always JSON.
	cobra.CheckErr(cmd.Flags().MarkHidden("output"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f, err := flags.filter()
		if err != nil {
			return err
		}
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		preferGC(streamingGC)
		view := flags.view()
		var sum archive.Exported
		write := func(w io.Writer) (err error) {
			progress, wipe := view.Progress()
			defer wipe()
			if output.IsTerminal(w) {
				progress = func(string, int, int) {}
			}
			sum, err = archive.Export(cmd.Context(), eventlog.Live{Bus: b}, f, w, progress)
			return err
		}
		if len(args) == 0 || args[0] == "-" {
			endQuietlyOnClosedPipe()
			err = write(view.Out)
		} else {
			err = archive.WriteFile(args[0], write)
		}
		if err == nil {
			view.Exported(sum, f.Cluster)
		}
		return err
	}
	return cmd
}
