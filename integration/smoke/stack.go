package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/secretbus/secretbus/internal/freeport"
)

const script = "deploy/stack/stack.sh"

// stack is one copy of docker-compose.yaml.
type stack struct {
	version, project, home string
	env                    []string

	kube kubernetes.Interface
	js   jetstream.JetStream
}

func newStack(version string) (*stack, error) {
	s := &stack{version: version, project: "secretbus-smoke-" + strings.ToLower(rand.Text()[:8])}
	// The user's settings are for their own stack, which may lead to a real cluster.
	s.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "STACK_") || strings.HasPrefix(entry, "COMPOSE_")
	})
	for _, name := range []string{"STACK_KUBE_PORT", "STACK_NATS_PORT"} {
		port, err := freeport.Port()
		if err != nil {
			return nil, err
		}
		s.env = append(s.env, fmt.Sprintf("%s=%d", name, port))
	}
	var err error
	s.home, err = os.MkdirTemp("", s.project)
	s.env = append(s.env, "COMPOSE_PROJECT_NAME="+s.project, "STACK_HOME="+s.home)
	return s, err
}

// run returns a command's standard output.
func (s *stack) run(ctx context.Context, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = s.env, &stderr
	// A compose that outlived the script would go on making containers during the cleanup.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, stderr.Bytes())
	}
	return string(out), nil
}

func (s *stack) compose(ctx context.Context, args ...string) (string, error) {
	return s.run(ctx, script, append([]string{"compose"}, args...)...)
}

// up starts the stack, and connects with what the user is given.
func (s *stack) up(ctx context.Context) error {
	fmt.Println("Building and starting " + s.project + ". The first build of the API server takes minutes.")
	if _, err := s.run(ctx, script, "up", s.version); err != nil {
		return err
	}
	out, err := s.run(ctx, "sh", "-c", `. "$0" && printf '%s\n' "$KUBECONFIG" "$SECRETBUS_NATS" "$SECRETBUS_NATS_USER" "$SECRETBUS_NATS_PASSWORD"`,
		filepath.Join(s.home, ".stack", "env"))
	if err != nil {
		return err
	}
	given := strings.Split(out, "\n")
	if slices.Contains(given[:4], "") {
		return errors.New(".stack/env lacks a variable")
	}
	config, err := clientcmd.BuildConfigFromFlags("", given[0])
	if err != nil {
		return err
	}
	if s.kube, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	nc, err := nats.Connect(given[1], nats.UserInfo(given[2], given[3]), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	s.js, err = jetstream.New(nc)
	return err
}

func (s *stack) down() error {
	if s.js != nil {
		s.js.Conn().Close()
	}
	ctx := context.Background()
	_, err := s.run(ctx, script, "down")
	if err == nil {
		var left string
		if left, err = s.run(ctx, "docker", "volume", "ls", "--quiet", "--filter", s.filter()); left != "" {
			err = fmt.Errorf("volumes were left behind: %s", left)
		}
	}
	return errors.Join(err, os.RemoveAll(s.home))
}

func (s *stack) filter() string { return "label=com.docker.compose.project=" + s.project }

func (s *stack) checkConfinement(ctx context.Context) error {
	ids, err := s.run(ctx, "docker", "ps", "--all", "--quiet", "--filter", s.filter())
	if err != nil {
		return err
	}
	out, err := s.run(ctx, "docker", append([]string{"inspect"}, strings.Fields(ids)...)...)
	if err != nil {
		return err
	}
	var containers []struct {
		Name       string
		Config     struct{ User string }
		HostConfig struct {
			PortBindings map[string][]struct{ HostIP string }
		}
	}
	if err := json.Unmarshal([]byte(out), &containers); err != nil {
		return err
	}
	for _, c := range containers {
		if c.Config.User != "65532:65532" {
			return fmt.Errorf("%s runs as %q", c.Name, c.Config.User)
		}
		for port, bindings := range c.HostConfig.PortBindings {
			for _, b := range bindings {
				if b.HostIP != "127.0.0.1" {
					return fmt.Errorf("%s publishes %s on %q", c.Name, port, b.HostIP)
				}
			}
		}
	}
	return nil
}
