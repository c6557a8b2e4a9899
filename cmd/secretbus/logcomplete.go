package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/output"
	"github.com/secretbus/secretbus/schema"
)

// completionTimeout keeps a server that is away from freezing the shell.
const completionTimeout = 5 * time.Second

func (l *logFlags) offer(flag string, choices ...string) {
	cobra.CheckErr(l.cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (l *logFlags) completeObjectFlags() {
	for flag, word := range map[string]func(schema.Object) string{
		"kind":      schema.Object.GroupKind,
		"namespace": func(o schema.Object) string { return o.Namespace },
		"name":      func(o schema.Object) string { return o.Name },
	} {
		cobra.CheckErr(l.cmd.RegisterFlagCompletionFunc(flag, l.fromLog(word)))
	}
}

// objectArgument is the shortest way to name an object to history.
func objectArgument(o schema.Object) string {
	if kinds.Secret.Matches(o) {
		return o.Namespace + "/" + o.Name
	}
	if o.Namespace == "" {
		return o.Name
	}
	return o.Path()
}

// fromLog completes with a word of each object that the flags so far pick.
func (l *logFlags) fromLog(word func(schema.Object) string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		words := map[string]bool{}
		for _, r := range l.known(cmd) {
			if w := word(r.Event.Data.Object); w != "" && strings.HasPrefix(w, typed) && output.Escape(w) == w {
				words[w] = true
			}
		}
		return slices.Sorted(maps.Keys(words)), cobra.ShellCompDirectiveNoFileComp
	}
}

// known has nowhere to report an error, so it offers what it could read.
func (l *logFlags) known(cmd *cobra.Command) []eventlog.Record {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	// The set-up has run without the command's own flags, and has left a default behind.
	if !cmd.Flags().Changed("cluster") {
		l.s.cluster = ""
	}
	if cmd.Root().PersistentPreRunE(cmd, nil) != nil || l.file == "-" {
		return nil
	}
	f, err := l.filter()
	if err != nil {
		return nil
	}
	src, err := l.source(ctx)
	if err != nil {
		return nil
	}
	state, _ := eventlog.Fold(ctx, src, eventlog.Filter{Cluster: f.Cluster, Kind: f.Kind, Namespace: f.Namespace}, func(string, ...any) {})
	return state.Known
}
