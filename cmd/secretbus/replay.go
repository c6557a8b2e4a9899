package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/consumer/cleanup"
	"github.com/secretbus/secretbus/consumer/restart"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/rerun"
	"github.com/secretbus/secretbus/schema"
)

// replay is the command's own flags.
type replay struct {
	*logFlags
	to    string
	apply bool
}

func replayCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Print stored events, or run them through a consumer again",
		Long: `Print the stored events that the filters pick, up to the log's end as of now.

With --to, show what that consumer would do now about the objects of those events, and with --apply do
it. Work that was done is not done again. Pass the consumer's own --config and --cluster; its rules
then say which clusters' events count.`,
		Example: "  secretbus replay --since 2h -n payments\n  secretbus replay --since 2h --to restart --apply",
	}
	r := replay{logFlags: newLogFlags(s, cmd).withTimes().withContent().withFile()}
	cmd.Flags().StringVar(&r.to, "to", "", "hand the events to this `consumer`: restart or cleanup")
	cmd.Flags().BoolVar(&r.apply, "apply", false, "with --to, really act")
	s.dryRunFlag(cmd.Flags())
	r.offer("to", "restart", "cleanup")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		f, err := r.filter()
		switch {
		case err != nil:
			return err
		case r.to == "" && r.apply:
			return errors.New("--apply needs --to restart or --to cleanup")
		case r.to == "":
			return r.print(cmd.Context(), f)
		case r.to != "restart" && r.to != "cleanup":
			return fmt.Errorf("--to: %q is not a built-in consumer; write restart or cleanup", r.to)
		case r.apply && r.file != "":
			return errors.New("--apply acts only on the live log, since an export may be out of date; drop --file")
		}
		r.apply = r.apply && !s.dryRun
		// --cluster is the one acted on, which need not be that of the events.
		f.Cluster = ""
		return r.withBus(cmd.Context(), func(b *bus.Bus) error { return r.act(cmd.Context(), b, f) })
	}
	return cmd
}

func (r *replay) print(ctx context.Context, f eventlog.Filter) error {
	src, err := r.readSource(ctx)
	if err != nil {
		return err
	}
	view := r.view()
	list := view.Events()
	err = cmp.Or(eventlog.Events(ctx, src, f, view.Warn, list.Add), list.Flush())
	if err == nil && list.Count == 0 {
		view.Warn("No events match.")
	}
	return err
}

func (r *replay) withBus(ctx context.Context, fn func(*bus.Bus) error) error {
	if r.cmd.Flags().Changed("file") {
		file, err := r.s.openExport(r.cmd, r.file)
		if err != nil {
			return err
		}
		return rerun.WithScratch(ctx, file, r.view().Warn, fn)
	}
	b, err := r.s.openBus(ctx)
	if err != nil {
		return err
	}
	return fn(b)
}

func (r *replay) act(ctx context.Context, b *bus.Bus, f eventlog.Filter) error {
	view := r.view()
	list := view.Actions()
	action, err := r.action(b, list.Outcome)
	if err != nil {
		return err
	}
	events, err := eventlog.Touched(ctx, eventlog.Live{Bus: b}, f, view.Warn)
	if err != nil {
		return err
	}
	if rerun.Paused(ctx, b, r.s.cluster, r.to) {
		view.Warn("Warning: consumer %s is paused, which does not stop --apply. `secretbus consumers ls` says why.", r.to)
	}
	objects, err := rerun.Run(ctx, action, events, list.Setback)
	if objects == 0 && err != nil {
		return err
	}
	return cmp.Or(err, list.Finish(objects, r.apply))
}

func (r *replay) action(b *bus.Bus, report func(schema.Outcome)) (rerun.Action, error) {
	s := r.s
	if r.to == "cleanup" && len(s.file.Cleanup.Rules) == 0 {
		return nil, errors.New("no cleanup rules are configured; pass the consumer's --config")
	}
	kube, err := s.kubeConfig()
	if err != nil {
		return nil, err
	}
	if r.to == "restart" {
		return restart.New(b.JetStream(), kube, restart.Options{Cluster: s.cluster, Config: s.file.Restart, DryRun: !r.apply, Report: report, Logger: s.log})
	}
	return cleanup.New(b.JetStream(), kube, cleanup.Options{Cluster: s.cluster, Config: s.file.Cleanup, DryRun: !r.apply, Report: report, Logger: s.log})
}
