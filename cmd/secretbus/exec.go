package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/secretbus/secretbus/internal/change"
	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/supervise"
	"github.com/secretbus/secretbus/schema"
)

type execFlags struct {
	supervise.Options
	secrets, configMaps, keys []string
	signal                    string
}

func execCommand(s *session) *cobra.Command {
	var x execFlags
	cmd := &cobra.Command{
		Use:   "exec --secret NS/NAME [flags] -- COMMAND [ARG...]",
		Short: "Run a command, and restart, signal or end it when a Secret changes",
		Long: `Run a command, and restart, signal or end it when a Secret changes.

The command runs whether or not NATS is up. Signals are passed on to its process group, and its
exit code is returned. No access to Kubernetes is needed.`,
		Example: `  secretbus exec --secret web/tls --wait-file /etc/tls --signal HUP -- ./server
  secretbus exec --secret payments/db --key password --exit -- ./worker`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := x.options(s, args)
			if err != nil {
				return err
			}
			js, err := s.connect()
			if err != nil {
				return err
			}
			code, err := supervise.Run(cmd.Context(), js, o)
			if err != nil {
				s.log.Error().Err(err).Msg("cannot run the command")
			}
			return exitCode(code)
		},
	}
	f := cmd.Flags()
	f.SetInterspersed(false)
	f.StringSliceVar(&x.secrets, "secret", nil, "Secret to watch, as `NS/NAME`; may be repeated")
	f.StringSliceVar(&x.configMaps, "configmap", nil, "ConfigMap to watch, as `NS/NAME`; may be repeated")
	f.StringSliceVar(&x.keys, "key", nil, "count only changes of this `key`; may be repeated (default all)")
	f.StringVar(&x.signal, "signal", "", "send this `signal`, such as HUP, instead of restarting")
	f.BoolVar(&x.Exit, "exit", false, "stop the command and exit, so that the kubelet restarts the container")
	f.DurationVar(&x.Grace, "grace", 10*time.Second, "time from TERM to KILL")
	f.StringArrayVar(&x.WaitFiles, "wait-file", nil, "act only once this file or directory (`path`) has new content; may be repeated")
	return cmd
}

func (x execFlags) options(s *session, command []string) (supervise.Options, error) {
	o := x.Options
	o.Command, o.Logger = command, s.log
	switch {
	case len(x.secrets)+len(x.configMaps) == 0:
		return o, errors.New("nothing to watch; pass --secret NS/NAME")
	case len(command) == 0:
		return o, errors.New("no command is given; write it after --")
	case x.signal != "" && x.Exit:
		return o, errors.New("--signal and --exit exclude each other; drop one")
	case x.Grace < 0:
		return o, fmt.Errorf("--grace: %s is negative; write a time such as 10s", x.Grace)
	}
	secrets, err := x.targets(s.cluster, kinds.Secret, x.secrets)
	if err != nil {
		return o, err
	}
	configMaps, err := x.targets(s.cluster, kinds.ConfigMap, x.configMaps)
	if err != nil {
		return o, err
	}
	o.Targets = slices.Concat(secrets, configMaps)
	if x.signal != "" {
		if o.Signal, err = supervise.ParseSignal(x.signal); err != nil {
			return o, fmt.Errorf("--signal: %w", err)
		}
	}
	return o, nil
}

func (x execFlags) targets(cluster string, kind kinds.Kind, paths []string) (targets []change.Target, _ error) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		namespace, name, ok := strings.Cut(path, "/")
		if !ok {
			return nil, fmt.Errorf("--%s: %q has no namespace; write NS/NAME", strings.ToLower(kind.Name), path)
		}
		object := schema.Object{Cluster: cluster, APIVersion: kind.APIVersion, Kind: kind.Name, Namespace: namespace, Name: name}
		target := change.Target{Object: object, Keys: x.keys}
		if err := target.Validate(); err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}
