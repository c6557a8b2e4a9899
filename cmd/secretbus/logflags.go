package main

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/logview"
	"github.com/secretbus/secretbus/internal/moment"
	"github.com/secretbus/secretbus/internal/output"
)

const filterHelp = `

Every cluster is read, unless --cluster, SECRETBUS_CLUSTER or the configuration file names one.`

const timeHelp = `
A time is 2026-01-02, "2026-01-02 15:04" (both local), 2026-01-02T15:04:05Z, or an age such as 90m or 7d.`

// logFlags are the flags of the commands that read the log. Each command adds the groups that it takes.
type logFlags struct {
	s   *session
	cmd *cobra.Command

	format                *output.Format
	allClusters           bool
	kind, namespace, name string
	since, until          string
	types                 []string
	selector              string
	file                  string
}

func newLogFlags(s *session, cmd *cobra.Command) *logFlags {
	l := &logFlags{s: s, cmd: cmd, format: outputFlag(cmd)}
	cmd.Long += filterHelp
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	f := cmd.Flags()
	f.BoolVar(&l.allClusters, "all-clusters", false, "every cluster, even if one is named")
	f.StringVar(&l.kind, "kind", "", "only this `KIND` or KIND.GROUP")
	f.StringVarP(&l.namespace, "namespace", "n", "", "only this `namespace`")
	f.StringVar(&l.name, "name", "", "only objects of this `name`")
	l.completeObjectFlags()
	return l
}

func (l *logFlags) withTimes() *logFlags {
	l.cmd.Long += timeHelp
	l.timeFlag(&l.since, "since", "only events from this `time` on")
	l.timeFlag(&l.until, "until", "only events up to this `time`")
	return l
}

func (l *logFlags) timeFlag(value *string, name, usage string) {
	l.cmd.Flags().StringVar(value, name, "", usage)
	l.offer(name, "1h", "24h", "7d", "today", "yesterday")
}

func (l *logFlags) withContent() *logFlags {
	l.cmd.Flags().StringSliceVar(&l.types, "type", nil, "only these event `types`, such as updated,deleted")
	l.cmd.Flags().StringVarP(&l.selector, "selector", "l", "", "only events whose labels match this `selector`")
	l.offer("type", eventlog.TypeNames...)
	l.offer("selector")
	return l
}

func (l *logFlags) withFile() *logFlags {
	l.cmd.Flags().StringVarP(&l.file, "file", "f", "", "read this export `file`, or - for standard input, and no server")
	return l
}

func (l *logFlags) filter() (f eventlog.Filter, err error) {
	f = eventlog.Filter{Namespace: l.namespace, Name: l.name}
	if l.s.clusterGiven && !l.allClusters {
		f.Cluster = l.s.cluster
	}
	if f.Kind, err = eventlog.ParseKind(l.kind); err != nil {
		return f, fmt.Errorf("--kind: %w", err)
	}
	for _, text := range l.types {
		t, err := eventlog.ParseType(text)
		if err != nil {
			return f, fmt.Errorf("--type: %w", err)
		}
		f.Types = append(f.Types, t)
	}
	if l.selector != "" {
		if f.Labels, err = labels.Parse(l.selector); err != nil {
			return f, fmt.Errorf("--selector: %w; write one such as team=a,tier!=test", err)
		}
	}
	now := time.Now()
	if f.Since, err = l.time("since", now); err != nil {
		return f, err
	}
	if f.Until, err = l.time("until", now); err != nil {
		return f, err
	}
	if !f.Until.IsZero() && f.Until.Before(f.Since) {
		return f, errors.New("--since lies after --until; an age counts back from now, as in --since 2h --until 1h")
	}
	return f, nil
}

// time is zero for a flag that was not given. An empty value, as from an unset
// shell variable, is an error: it must not come to mean "all".
func (l *logFlags) time(flag string, now time.Time) (time.Time, error) {
	given := l.cmd.Flags().Lookup(flag)
	if given == nil || !given.Changed {
		return time.Time{}, nil
	}
	t, err := moment.Parse(given.Value.String(), now)
	if err != nil {
		return t, fmt.Errorf("--%s: %w", flag, err)
	}
	return t, nil
}

func (l *logFlags) view() logview.View {
	return logview.View{Out: l.cmd.OutOrStdout(), Err: l.cmd.ErrOrStderr(), Format: *l.format}
}

// source opens the file, or else the server.
func (l *logFlags) source(ctx context.Context) (eventlog.Source, error) {
	if !l.cmd.Flags().Changed("file") {
		b, err := l.s.openBus(ctx)
		return eventlog.Live{Bus: b}, err
	}
	return l.s.openExport(l.cmd, l.file)
}

// readSource is source for a command that only prints.
func (l *logFlags) readSource(ctx context.Context) (eventlog.Source, error) {
	endQuietlyOnClosedPipe()
	src, err := l.source(ctx)
	if live, ok := src.(eventlog.Live); ok && err == nil && errors.Is(live.Whole(ctx), bus.ErrImporting) {
		l.view().Warn("Warning: this is only part of the log: %v.", bus.ErrImporting)
	}
	return src, err
}

func (s *session) openExport(cmd *cobra.Command, path string) (*archive.File, error) {
	file, err := archive.Open(path, cmd.InOrStdin())
	if err == nil {
		s.closers = append(s.closers, func() { _ = file.Close() })
	}
	return file, err
}

// endQuietlyOnClosedPipe turns death by SIGPIPE into an error that exits with 0.
func endQuietlyOnClosedPipe() { signal.Ignore(syscall.SIGPIPE) }
