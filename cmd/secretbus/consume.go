package main

import "github.com/spf13/cobra"

func consumeCommand(s *session) *cobra.Command {
	return parentCommand("consume", "Act on the log",
		actionCommand(s, "restart", "Roll the workloads that use a changed Secret", restartPart{}),
		actionCommand(s, "cleanup", "Delete credentials when their cluster is deregistered", cleanupPart{}),
	)
}

func actionCommand(s *session, name, short string, action part) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	s.dryRunFlag(cmd.Flags())
	return serveCommand(s, cmd, nil, action)
}
