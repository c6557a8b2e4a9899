package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func rootCommand(s *session) *cobra.Command {
	root := &cobra.Command{
		Use:   "secretbus",
		Short: "A durable, value-free log of Kubernetes Secret changes, and what acts on it",
		Long: `secretbus turns changes to Kubernetes Secrets into a durable, value-free log on NATS JetStream.
It restarts what uses a changed Secret, and cleans up after a deregistered cluster.

Every flag is also a variable: --log-level is SECRETBUS_LOG_LEVEL.`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := readEnvironment(cmd.Flags()); err != nil {
				return err
			}
			return s.setUp(cmd)
		},
	}
	s.flags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})

	addGroup(root, "Run",
		runCommand(s),
		produceCommand(s),
		consumeCommand(s),
		execCommand(s),
	)
	addGroup(root, "Read and move the log",
		tailCommand(s),
		historyCommand(s),
		stateCommand(s),
		replayCommand(s),
		exportCommand(s),
		importCommand(s),
		verifyCommand(s),
		pruneCommand(s),
	)
	addGroup(root, "Operate",
		statusCommand(s),
		watchCommand(s),
		consumersCommand(s),
		heldCommand(s),
		deadLettersCommand(s),
		initCommand(s),
		configCommand(s),
	)
	root.AddCommand(versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

// parentCommand only holds subcommands. Unlike cobra's own, it fails on a misspelt one.
func parentCommand(use, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: use, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			names := make([]string, len(children))
			for i, child := range children {
				names[i] = child.Name()
			}
			return fmt.Errorf("`%s` needs one of: %s", cmd.CommandPath(), strings.Join(names, ", "))
		},
	}
	parent.AddCommand(children...)
	return parent
}

// readEnvironment fills each flag that was not given from its SECRETBUS_ variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "SECRETBUS_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if value == "" || f.Changed || f.Name == "help" || f.Name == "version" || err != nil {
			return
		}
		if setErr := flags.Set(f.Name, value); setErr != nil {
			err = fmt.Errorf("%s: %w", name, setErr)
		}
	})
	return err
}
