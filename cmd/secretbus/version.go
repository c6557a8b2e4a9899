package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/output"
)

// version is set by the linker in builds that make runs.
var version string

// buildVersion falls back on what the Go tool stamped from the checkout.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		build := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *format == output.FormatJSON {
			return output.JSON(cmd.OutOrStdout(), build)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "secretbus %s (%s, %s)\n", build.Version, build.Go, build.Platform)
		return err
	}
	return cmd
}
