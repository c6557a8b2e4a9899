package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/config"
	"github.com/secretbus/secretbus/internal/kube"
	"github.com/secretbus/secretbus/internal/logging"
	"github.com/secretbus/secretbus/internal/natsconn"
	"github.com/secretbus/secretbus/internal/output"
)

// session is what every command shares: the global flags, and the connections
// that it opens on first use.
type session struct {
	nats                    natsconn.Options
	configPath              string
	kubeconfig, kubeContext string
	stateFlag               string
	logLevel, logFormat     string
	// dryRun is set by the commands that call dryRunFlag.
	dryRun bool

	// cluster is never empty. clusterGiven says that it is not just the default.
	cluster      string
	clusterGiven bool
	file         config.File
	log          zerolog.Logger
	// metrics is nil unless they are served.
	metrics prometheus.Registerer

	js      jetstream.JetStream
	kube    *rest.Config
	closers []func()
	// abort ends the command's context with a cause.
	abort context.CancelCauseFunc
}

func (s *session) flags(f *pflag.FlagSet) {
	s.natsFlags(f)
	f.StringVar(&s.configPath, "config", "", "configuration `file`")
	f.StringVar(&s.cluster, "cluster", "", "this cluster's `name` on the bus (default the file's, else \"default\")")
	f.StringVar(&s.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default KUBECONFIG, ~/.kube/config, or the pod's account)")
	f.StringVar(&s.kubeContext, "context", "", "kubeconfig `context` (default the current one)")
	f.StringVar(&s.stateFlag, "state-dir", "", "`directory` for the fingerprint key and embedded NATS (default ~/.local/state/secretbus)")
	f.StringVar(&s.logLevel, "log-level", "info", "`level`: debug, info, warn or error")
	f.StringVar(&s.logFormat, "log-format", "auto", "`format`: json, text, or auto for text on a terminal")
}

func (s *session) dryRunFlag(f *pflag.FlagSet) {
	f.BoolVar(&s.dryRun, "dry-run", false, "report what would be done, and do none of it")
}

// outputFlag adds -o to a command.
func outputFlag(cmd *cobra.Command) *output.Format {
	format := output.FormatTable
	cmd.Flags().VarP(&format, "output", "o", "table, or json for JSON Lines")
	choices := []string{string(output.FormatTable), string(output.FormatJSON)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return &format
}

func (s *session) setUp(cmd *cobra.Command) (err error) {
	if s.log, err = logging.New(os.Stderr, s.logLevel, s.logFormat); err != nil {
		return err
	}
	logging.RouteKlog(s.log)
	if s.file = config.Default(); s.configPath != "" {
		if s.file, err = config.Load(s.configPath); err != nil {
			return err
		}
	}
	if err := config.CheckCluster(s.cluster); err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	s.cluster = cmp.Or(s.cluster, s.file.Cluster)
	s.cluster, s.clusterGiven = cmp.Or(s.cluster, "default"), s.cluster != ""
	s.nats.Name = cmd.CommandPath()
	return s.takeNATSEnvironment()
}

// stateDir is where this user's secretbus keeps files. It may not exist yet.
func (s *session) stateDir() (string, error) {
	if s.stateFlag != "" {
		return s.stateFlag, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "secretbus"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; pass --state-dir", err)
	}
	return filepath.Join(home, ".local", "state", "secretbus"), nil
}

// openBus is for commands that ask once: it fails unless NATS answers and holds a log.
func (s *session) openBus(ctx context.Context) (*bus.Bus, error) {
	js, err := s.dial(false)
	if err != nil {
		return nil, err
	}
	b := bus.New(js, s.log)
	if _, err = b.Events.Info(ctx); errors.Is(err, jetstream.ErrStreamNotFound) {
		err = errors.New("this NATS server holds no secretbus log; start a producer, run `secretbus init`, or check --nats")
	}
	return b, err
}

// createBus is for commands that write once: it creates the streams that are missing.
func (s *session) createBus(ctx context.Context) (*bus.Bus, error) {
	js, err := s.dial(false)
	if err != nil {
		return nil, err
	}
	b := bus.New(js, s.log)
	return b, b.Ensure(ctx, 0)
}

// kubeConfig loads the kubeconfig, and says once which cluster it leads to.
func (s *session) kubeConfig() (*rest.Config, error) {
	if s.kube != nil {
		return s.kube, nil
	}
	c, name, err := kube.Load(s.kubeconfig, s.kubeContext)
	if err != nil {
		return nil, err
	}
	c.UserAgent = "secretbus/" + buildVersion()
	s.log.Info().Str("context", name).Str("server", c.Host).Str("cluster", s.cluster).Msg("acting on this kube context")
	s.kube = c
	return c, nil
}

func (s *session) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}
