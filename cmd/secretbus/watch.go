package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/demand"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/output"
)

func watchCommand(s *session) *cobra.Command {
	return parentCommand("watch", "Declare what to watch on demand", watchSetCommand(s), watchRemoveCommand(s), watchListCommand(s))
}

func watchSetCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set OWNER NS/NAME...",
		Short: "Replace all that an owner wants watched",
		Long: `Replace all that an owner wants watched. The producer's onDemand setting says what may be asked for,
and "watch ls" shows what came of it.

'NS/*' is a whole namespace and '*' the whole kind. NAME alone is for a kind with no namespaces.
KIND/NS/NAME is for another kind than --kind.`,
		Example: `  secretbus watch set gateway apps/tls apps/oidc configmap/apps/routes
  secretbus watch set audit --kind ManagedCluster --ttl 1h '*'`,
	}
	kind := cmd.Flags().String("kind", kinds.Secret.Name, "the objects' `kind`")
	apiVersion := cmd.Flags().String("api-version", "", "the kind's `GROUP/VERSION` (default the one in onDemand)")
	ttl := cmd.Flags().Duration("ttl", 0, "end the declaration after this long, unless it is set again (default never)")
	s.dryRunFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 {
			return fmt.Errorf("give an OWNER and at least one NS/NAME; to watch nothing, use `%s rm OWNER`", cmd.Parent().CommandPath())
		}
		var requests []demand.Request
		for _, arg := range args[1:] {
			r, err := demand.Parse(arg, *apiVersion, *kind)
			if err != nil {
				return err
			}
			if !slices.Contains(requests, r) {
				requests = append(requests, r)
			}
		}
		d, err := demand.New(args[0], requests, *ttl)
		if err != nil {
			return err
		}
		if !s.dryRun {
			b, err := s.createBus(cmd.Context())
			if err != nil {
				return err
			}
			if err := d.Store(cmd.Context(), b, s.cluster); err != nil {
				return err
			}
		}
		return s.printOwner(cmd, d.Owner, "set")
	}
	return cmd
}

func watchRemoveCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{Use: "rm OWNER", Aliases: []string{"remove"}, Short: "End an owner's declaration", Args: cobra.ExactArgs(1)}
	s.dryRunFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		e, err := b.Watches.Get(cmd.Context(), demand.Key(s.cluster, args[0]))
		switch {
		case err != nil:
			return err
		case e.Value == nil:
			// Not a failure: it may have expired, or this may be a second try.
			return s.printOwner(cmd, args[0], "not declared")
		case !s.dryRun:
			if err := b.Watches.Delete(cmd.Context(), e.Key); err != nil {
				return err
			}
		}
		return s.printOwner(cmd, args[0], "removed")
	}
	return cmd
}

func (s *session) printOwner(cmd *cobra.Command, owner, done string) error {
	if s.dryRun {
		done += " (dry run)"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "watches of %s on cluster %s: %s\n", output.Escape(owner), output.Escape(s.cluster), done)
	return err
}

func watchListCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the declared watches, with their states", Args: cobra.NoArgs}
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b, err := s.openBus(cmd.Context())
		if err != nil {
			return err
		}
		all, err := demand.Report(cmd.Context(), b, s.cluster)
		if err != nil {
			return err
		}
		return printList(cmd, *format, all, fmt.Sprintf("No watches are declared for cluster %q.", s.cluster), demand.Print)
	}
	return cmd
}
