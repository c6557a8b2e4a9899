package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/ledger"
	"github.com/secretbus/secretbus/internal/operate"
)

func heldCommand(s *session) *cobra.Command {
	held := workList[operate.Held](operate.HeldWork)
	forOperator := func(h operate.Held) bool { return h.WaitingFor == operate.ForOperator }
	const all = "all that waits for an operator"
	return parentCommand("held", "List, release and drop the work that waits",
		listCommand(s, "List the events that wait, and why", "Nothing is held.", held.read, operate.PrintHeld),
		held.command(s, workAction[operate.Held]{
			verb: "release", done: "released", short: "Let held events go ahead now",
			all: all + ", apart from paused and moved objects", inAll: forOperator, byName: pausedOrMoved, act: operate.Held.Release,
		}),
		held.command(s, workAction[operate.Held]{
			verb: "drop", done: "dropped", short: "Pass over held events without acting on them",
			all: all, inAll: forOperator, act: operate.Held.Drop,
		}),
	)
}

// pausedOrMoved keeps the answer to a breaker from costing a live cluster its credentials.
func pausedOrMoved(h operate.Held) string {
	if h.Paused() {
		return "it is paused, or was moved to another cluster"
	}
	return ""
}

func deadLettersCommand(s *session) *cobra.Command {
	letters := workList[operate.Letter](operate.Letters)
	return parentCommand("deadletters", "List, retry and drop what consumers gave up on",
		listCommand(s, "List the dead letters, with their reasons", "There are no dead letters.", letters.read, operate.PrintLetters),
		letters.command(s, workAction[operate.Letter]{
			verb: "retry", done: "to be retried", short: "Hand events again to the consumer that gave up on them",
			all: "every dead letter that is an event", inAll: func(d operate.Letter) bool { return d.Event != nil }, act: operate.Letter.Retry,
		}),
		letters.command(s, workAction[operate.Letter]{
			verb: "drop", done: "dropped", short: "Forget dead letters",
			all: "every dead letter", inAll: func(operate.Letter) bool { return true }, act: operate.Letter.Drop,
		}),
	)
}

// workList draws one kind of work from the consumers.
type workList[T operate.Item] func([]ledger.Summary) []T

// workAction is a command on such work.
type workAction[T operate.Item] struct {
	verb, done, short string
	// all says in words what inAll lets --all pick.
	all   string
	inAll func(T) bool
	// byName, if set, says why --all must leave an item out, or returns "".
	byName func(T) string
	act    func(T, context.Context, *bus.Bus) error
}

// pickAll returns what --all picks, and tells notes what has to be named.
func (a workAction[T]) pickAll(items []T, notes io.Writer) (picked []T) {
	for _, item := range items {
		switch w := item.Common(); {
		case !a.inAll(item):
		case a.byName != nil && a.byName(item) != "":
			fmt.Fprintf(notes, "Left out %s (%q): %s. To %s it, give its ID.\n", w.ID, w.Object(), a.byName(item), a.verb)
		default:
			picked = append(picked, item)
		}
	}
	return picked
}

func (list workList[T]) read(ctx context.Context, b *bus.Bus, scope operate.Scope) ([]T, error) {
	consumers, err := scope.List(ctx, b)
	return list(consumers), err
}

func (list workList[T]) command(s *session, a workAction[T]) *cobra.Command {
	cmd := &cobra.Command{
		Use: a.verb + " (ID | NS/NAME)... | --all", Short: a.short,
		ValidArgsFunction: s.completeConsumers(func(c ledger.Summary) (ids []string) {
			for _, item := range list([]ledger.Summary{c}) {
				ids = append(ids, item.Common().ID)
			}
			return ids
		}),
	}
	all := cmd.Flags().Bool("all", false, a.all+", on every cluster unless one is given")
	consumer := consumerFlag(cmd)
	s.dryRunFlag(cmd.Flags())
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return fmt.Errorf("give IDs from `%s ls`, or else --all", cmd.Parent().CommandPath())
		}
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		items, err := list.read(cmd.Context(), b, s.scope(*consumer))
		if err != nil {
			return err
		}
		if *all {
			items = a.pickAll(items, cmd.ErrOrStderr())
		} else if items, err = operate.Choose(items, args); err != nil {
			return err
		}
		if len(items) == 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "There is nothing to %s: --all picks %s.\n", a.verb, a.all)
		}
		var faults []error
		for _, item := range items {
			var err error
			if !s.dryRun {
				err = a.act(item, cmd.Context(), b)
			}
			if w := item.Common(); err == nil {
				err = receipt{w.Owner, w.ID, w.Object(), a.done, s.dryRun}.print(cmd.OutOrStdout(), *format)
			}
			faults = append(faults, err)
		}
		return errors.Join(faults...)
	}
	return cmd
}
