package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/eventlog"
)

func stateCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state",
		Short: "Show how each object stands, now or at any moment",
		Long: `Show each object's last event, now or as of --at. Deleted objects are listed as gone.

--type, --selector and --since apply to that event, so --since 1h lists what changed in the last hour.`,
		Example: "  secretbus state -n payments\n  secretbus state --at \"2026-01-02 03:00\"",
	}
	flags := newLogFlags(s, cmd).withTimes().withContent().withFile()
	flags.timeFlag(new(string), "at", "the `time` to show (default now)")
	cmd.Flags().Lookup("until").Usage = "the same as --at `time`"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := flags.filter()
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("at") {
			if !f.Until.IsZero() {
				return errors.New("--at and --until say the same; give one")
			}
			if f.Until, err = flags.time("at", time.Now()); err != nil {
				return err
			}
		}
		src, err := flags.readSource(cmd.Context())
		if err != nil {
			return err
		}
		view := flags.view()
		state, err := eventlog.Fold(cmd.Context(), src, f, view.Warn)
		if err != nil {
			return err
		}
		return view.State(state, f.Until)
	}
	return cmd
}
