package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/secretbus/secretbus/internal/bus"
)

func initCommand(s *session) *cobra.Command {
	const maxReplicas = 5
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create the streams and buckets ahead of time",
		Long: `Create the streams and buckets that are missing, and check those that exist.

Producers and consumers do the same when they start. Run init first to choose the number of replicas
or the log's limit, or where they may not create streams. It keeps every other setting that you changed.`,
		Example: "  secretbus init --replicas 3 --max-bytes 4Gi",
		Args:    cobra.NoArgs,
	}
	replicas := cmd.Flags().Int("replicas", 0, "copies of each stream on a NATS cluster, 1 to 5 (default as they are, or 1)")
	size := cmd.Flags().String("max-bytes", "", "`size` at which the log refuses events, such as 4Gi; status and the alerts measure against it (default as it is, or none)")
	wait := cmd.Flags().Bool("wait", false, "wait for a NATS server that is not up yet")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("replicas") && (*replicas < 1 || *replicas > maxReplicas) {
			return fmt.Errorf("--replicas: %d is out of range; use 1 to %d", *replicas, maxReplicas)
		}
		maxBytes, err := parseSize(*size)
		if err != nil {
			return fmt.Errorf("--max-bytes: %w", err)
		}
		js, err := s.dial(*wait)
		if err != nil {
			return err
		}
		b := bus.New(js, s.log)
		if *wait {
			err = b.Await(cmd.Context(), *replicas)
		} else {
			err = b.Ensure(cmd.Context(), *replicas)
		}
		if err == nil && maxBytes > 0 {
			err = b.LimitEvents(cmd.Context(), maxBytes)
		}
		if err == nil && *replicas > 1 {
			err = b.AwaitReplicas(cmd.Context())
		}
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), "The streams and buckets are ready.")
		}
		return err
	}
	return cmd
}

// parseSize reads a size as Kubernetes writes that of a volume. No text is 0.
func parseSize(text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	size, err := resource.ParseQuantity(text)
	if err != nil || size.CmpInt64(1<<20) < 0 || size.CmpInt64(1<<60) > 0 {
		return 0, fmt.Errorf("%q is not a size from 1Mi to 1Ei; write one such as 500Mi or 4Gi", text)
	}
	return size.Value(), nil
}
