package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/eventlog"
)

func historyCommand(s *session) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history NS/NAME",
		Short: "Show an object's events, and the restarts and cleanups they led to",
		Long: `Show an object's events, their changed keys, and the restarts and cleanups they led to.

NS/NAME is a Secret, unless --kind is given. KIND/NS/NAME names any kind. NAME alone is every object
of that name, cluster-scoped ones included.`,
		Example: "  secretbus history payments/db\n  secretbus history cm/apps/settings --since 7d\n  secretbus history spoke1 --kind managedcluster",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one object, as in `secretbus history payments/db`")
			}
			return nil
		},
	}
	flags := newLogFlags(s, cmd).withTimes().withContent().withFile()
	cobra.CheckErr(cmd.Flags().MarkHidden("name"))
	cmd.ValidArgsFunction = flags.fromLog(objectArgument)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f, err := flags.filter()
		if err == nil {
			f, err = f.WithObject(args[0])
		}
		if err != nil {
			return err
		}
		src, err := flags.readSource(cmd.Context())
		if err != nil {
			return err
		}
		view := flags.view()
		history, err := eventlog.ReadHistory(cmd.Context(), src, f, view.Warn)
		if err != nil {
			return err
		}
		if len(history.Firsts) == 0 {
			return fmt.Errorf("the log has no events of %q; check --kind and --cluster, or list the objects with `secretbus state`", args[0])
		}
		return view.History(history, f)
	}
	return cmd
}
