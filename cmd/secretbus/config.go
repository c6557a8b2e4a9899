package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/config"
	"github.com/secretbus/secretbus/internal/output"
)

func configCommand(s *session) *cobra.Command {
	check := &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Check a configuration file, with no server",
		Example: "  secretbus config check secretbus.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	format := outputFlag(check)
	check.RunE = func(cmd *cobra.Command, args []string) (err error) {
		path, file := s.configPath, s.file
		if len(args) == 1 {
			path = args[0]
			if file, err = config.Load(path); err != nil {
				return err
			}
		}
		if path == "" {
			return errors.New("no file to check; name one, or pass --config")
		}
		counts := struct {
			Watches      int `json:"watches"`
			OnDemand     int `json:"onDemand"`
			RestartRules int `json:"restartRules"`
			CleanupRules int `json:"cleanupRules"`
		}{len(file.Producer.Watch), len(file.Producer.OnDemand), len(file.Restart.Rules), len(file.Cleanup.Rules)}
		if *format == output.FormatJSON {
			return output.JSON(cmd.OutOrStdout(), counts)
		}
		watches := strconv.Itoa(counts.Watches)
		if counts.Watches+counts.OnDemand == 0 {
			watches = "every Secret (the default)"
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The configuration is valid. Watches: %s, on demand: %d, restart rules: %d, cleanup rules: %d.\n",
			watches, counts.OnDemand, counts.RestartRules, counts.CleanupRules)
		return err
	}
	return parentCommand("config", "Work with the configuration file", check)
}
