package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/operate"
	"github.com/secretbus/secretbus/internal/output"
)

// scope covers every cluster unless one was given.
func (s *session) scope(consumer string) operate.Scope {
	if !s.clusterGiven {
		return operate.Scope{Consumer: consumer}
	}
	return operate.Scope{Cluster: s.cluster, Consumer: consumer}
}

func consumersCommand(s *session) *cobra.Command {
	var reason string
	pause := consumerAction(s, "pause", "paused", "Stop a consumer's actions until it is resumed; nothing is lost",
		func(l *ledger.Ledger, ctx context.Context) error { return l.Pause(ctx, reason) })
	pause.Flags().StringVar(&reason, "reason", "", "`text` for whoever finds it paused")
	return parentCommand("consumers", "List, pause, resume and remove consumers",
		listCommand(s, "List the consumers", "No consumer has run.", operate.Consumers, operate.PrintConsumers),
		pause,
		consumerAction(s, "resume", "resumed", "Let a paused consumer act again", (*ledger.Ledger).Resume),
		consumerAction(s, "rm", "removed", "Forget a stopped consumer, with its place, held work and dead letters", (*ledger.Ledger).Remove),
	)
}

func consumerAction(s *session, verb, done, short string, act func(*ledger.Ledger, context.Context) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cobra.ExactArgs(1),
		ValidArgsFunction: s.completeConsumers(func(c ledger.Summary) []string { return []string{c.Name} }),
	}
	everywhere := cmd.Flags().Bool("all-clusters", false, "act on the consumers of this name on every cluster")
	s.dryRunFlag(cmd.Flags())
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return errors.New("the name is empty; `secretbus consumers ls` lists them")
		}
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		scope := s.scope(args[0])
		if *everywhere {
			scope.Cluster = ""
		}
		found, err := scope.Pick(cmd.Context(), b, *everywhere)
		if err != nil {
			return err
		}
		for _, c := range found {
			l := ledger.New(b, c.Cluster, c.Name)
			if !s.dryRun {
				if err := act(l, cmd.Context()); err != nil {
					return err
				}
			}
			if err := (receipt{Owner: l.Owner, Result: done, DryRun: s.dryRun}).print(cmd.OutOrStdout(), *format); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

// receipt says what an operator's command did to a consumer, or to a piece of its work.
type receipt struct {
	ledger.Owner
	ID     string `json:"id,omitempty"`
	Object string `json:"object,omitempty"`
	Result string `json:"result"`
	DryRun bool   `json:"dryRun,omitempty"`
}

func (r receipt) print(w io.Writer, format output.Format) error {
	if format == output.FormatJSON {
		return output.JSON(w, r)
	}
	text := fmt.Sprintf("%s on %s: ", r.Consumer, r.Cluster)
	if r.Object != "" {
		text += r.Object + " "
	}
	if text += r.Result; r.DryRun {
		text += " (dry run)"
	}
	_, err := fmt.Fprintln(w, output.Escape(text))
	return err
}

// listCommand is the "ls" of something that belongs to consumers.
func listCommand[T any](
	s *session, short, none string,
	list func(context.Context, *bus.Bus, operate.Scope) ([]T, error), table func(io.Writer, []T) error,
) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: short, Args: cobra.NoArgs}
	consumer := consumerFlag(cmd)
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		items, err := list(cmd.Context(), b, s.scope(*consumer))
		if err != nil {
			return err
		}
		return printList(cmd, *format, items, none, table)
	}
	return cmd
}

func printList[T any](cmd *cobra.Command, format output.Format, items []T, none string, table func(io.Writer, []T) error) error {
	switch {
	case format == output.FormatJSON:
		for _, item := range items {
			if err := output.JSON(cmd.OutOrStdout(), item); err != nil {
				return err
			}
		}
		return nil
	case len(items) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), none)
	}
	return table(cmd.OutOrStdout(), items)
}

func consumerFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("consumer", "", "only the consumer of this `name`")
}

// completeConsumers offers words drawn from the consumers on the bus.
func (s *session) completeConsumers(words func(ledger.Summary) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		var all []string
		// A completion has nowhere to report an error.
		if b, err := s.openBus(cmd.Context()); err == nil {
			consumers, _ := s.scope("").List(cmd.Context(), b)
			for _, c := range consumers {
				for _, word := range words(c) {
					all = append(all, output.Escape(word))
				}
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(all))), cobra.ShellCompDirectiveNoFileComp
	}
}
