package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/logview"
	"github.com/secretbus/secretbus/internal/prune"
	"github.com/secretbus/secretbus/schema"
)

func pruneCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Make room: remove old history, long-gone objects or a retired cluster",
		Long: `Show what would be removed from the log, ask, and remove it. It is safe beside running producers.

Each live object keeps its last event, and events that a consumer has not finished with stay.`,
		Example: "  secretbus prune --older-than 90d --gone-for 30d\n  secretbus prune --retired-cluster staging --yes",
	}
	flags := newLogFlags(s, cmd)
	cmd.Long += timeHelp
	flags.timeFlag(new(string), "older-than", "remove the events before this `time`, other than each object's last")
	flags.timeFlag(new(string), "gone-for", "forget the objects that were deleted before this `time`")
	cmd.Flags().String("retired-cluster", "", "forget the cluster of this `name`, which must have no live producer")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("retired-cluster", flags.fromLog(func(o schema.Object) string { return o.Cluster })))
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	s.dryRunFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		req, err := pruneRequest(flags)
		if err != nil {
			return err
		}
		return runPrune(cmd.Context(), flags, req, *yes)
	}
	return cmd
}

func pruneRequest(flags *logFlags) (req prune.Request, err error) {
	now := time.Now()
	req.BreakerSince = now.Add(-flags.s.file.Cleanup.Breaker.Window)
	if req.Objects, err = flags.filter(); err != nil {
		return req, err
	}
	if req.HistoryBefore, err = flags.time("older-than", now); err != nil {
		return req, err
	}
	if req.GoneBefore, err = flags.time("gone-for", now); err != nil {
		return req, err
	}
	byAge := !req.HistoryBefore.IsZero() || !req.GoneBefore.IsZero()
	retired := flags.cmd.Flag("retired-cluster").Value.String()
	switch {
	case retired == "" && !byAge:
		return req, errors.New("say what to remove: --older-than, --gone-for or --retired-cluster")
	case retired != "" && (byAge || flags.allClusters || flags.kind+flags.namespace+flags.name != ""):
		return req, errors.New("--retired-cluster removes all of one cluster, so it takes no age and no filter")
	case retired != "":
		req.Objects.Cluster, req.Retire = retired, true
	}
	return req, nil
}

func runPrune(ctx context.Context, flags *logFlags, req prune.Request, yes bool) error {
	b, err := flags.s.openBus(ctx)
	if err != nil {
		return err
	}
	plan, err := prune.Make(ctx, b, req)
	if err != nil {
		return err
	}
	view := flags.view()
	if err := view.Plan(plan); err != nil {
		return err
	}
	events := logview.Count(plan.Events(), "event")
	switch {
	case len(plan.Cuts) == 0:
		view.Warn("Nothing to remove.")
		return nil
	case flags.s.dryRun:
		view.Warn("Would remove %s.", events)
		return nil
	case !yes:
		if err := view.Confirm(ctx, flags.cmd.InOrStdin(), fmt.Sprintf("Remove %s for good?", events)); err != nil {
			return err
		}
	}
	progress, wipe := view.Progress()
	removed, err := plan.Apply(ctx, b, func(done, total int) { progress("pruning objects", done, total) })
	wipe()
	view.Warn("Removed %s.", logview.Count(removed, "event"))
	return err
}
