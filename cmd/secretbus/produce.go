package main

import "github.com/spf13/cobra"

func produceCommand(s *session) *cobra.Command {
	return serveCommand(s, &cobra.Command{
		Use:   "produce",
		Short: "Watch a cluster and publish its changes",
	}, nil, &producerPart{})
}
