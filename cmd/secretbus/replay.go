package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/eventlog"
)

func replayCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "replay",
		Short:   "Print stored events, or run them through a consumer again",
		Long:    "Print the stored events that the filters pick, up to the log's end as of now.",
		Example: "  secretbus replay --since 2h -n payments",
	}
	flags := newLogFlags(s, cmd).withTimes().withContent().withFile()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := flags.filter()
		if err != nil {
			return err
		}
		return printEvents(cmd.Context(), flags, f)
	}
	return cmd
}

func printEvents(ctx context.Context, flags *logFlags, f eventlog.Filter) error {
	src, err := flags.readSource(ctx)
	if err != nil {
		return err
	}
	view := flags.view()
	list := view.Events()
	err = cmp.Or(eventlog.Events(ctx, src, f, view.Warn, list.Add), list.Flush())
	if err == nil && list.Count == 0 {
		view.Warn("No events match.")
	}
	return err
}
