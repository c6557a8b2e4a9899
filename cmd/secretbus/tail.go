package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/output"
)

func tailCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tail",
		Short:   "Print events as they are stored",
		Long:    "Print events as they are stored, until interrupted. With --since, begin with the stored ones from that time on.",
		Example: "  secretbus tail -n payments\n  secretbus tail --since 1h --type updated,deleted -o json",
	}
	flags := newLogFlags(s, cmd).withTimes().withContent()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := flags.filter()
		if err != nil {
			return err
		}
		js, err := s.connect()
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		endQuietlyOnClosedPipe()
		output.OnHangUp(os.Stdout, stop)

		view := flags.view()
		list := view.Events()
		started := func() { s.log.Info().Msg("following the log") }
		err = eventlog.Live{Bus: bus.New(js, s.log)}.Tail(ctx, f, view.Warn, started, func(r eventlog.Record) error {
			if err := list.Add(r); err != nil {
				return err
			}
			return list.Flush()
		})
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}
