package pipeline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

func TestRunNeedsOnlyAKubeconfigAndKeepsItsLogThroughAKill(t *testing.T) {
	s := newSite(t)
	s.Setenv("SECRETBUS_CONFIG", "")
	s.ns.CreateSecret("db", testenv.Data{"password": "one"})
	s.ns.CreateDeployment("api", []string{"db"})
	// With no configuration it acts everywhere, which other tests must not feel.
	s.Setenv("SECRETBUS_DRY_RUN", "true")
	run, js := s.runEmbedded()
	if !strings.Contains(run.Stderr(), "acting on this kube context") {
		t.Errorf("the context is not logged:\n%s", run.Stderr())
	}
	if key, err := filepath.Glob(filepath.Join(s.stateDir, "*.key")); err != nil || len(key) != 1 {
		t.Fatalf("key files: %v, %v", key, err)
	} else if info, err := os.Stat(key[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the key file is %v, %v", info, err)
	}
	if second := s.Run("run"); second.Code != 1 || !strings.Contains(second.Stderr, "another `secretbus run`") {
		t.Errorf("a second run on the same data: %+v", second)
	}

	run.Kill()
	s.ns.UpdateSecret("db", testenv.Data{"password": "two"})
	run = s.Serve("run")
	testenv.AwaitEvents(t, js, schema.Filter{Namespace: s.ns.Name, Name: "db"}, schema.TypeObserved, schema.TypeUpdated)
	awaitText(t, func() string { return s.Output("history", s.ns.Name+"/db") }, "api")
	s.Stop(run)
}

func TestSeparateProcessesWaitForBothServers(t *testing.T) {
	s := newSite(t)
	s.ns.CreateSecret("db", testenv.Data{"password": "one"})
	s.ns.CreateSecret("registration", nil)
	s.ns.CreateSecret("credentials", nil)
	s.ns.CreateDeployment("api", []string{"db"})

	server, api := natstest.New(t), testproxy.New(t, cluster.Addr())
	server.Stop()
	api.Refuse()
	kubeconfig, err := cluster.WriteKubeconfig(cluster.Via(api.Addr()))
	testwait.Must(t, err)
	s.Setenv("KUBECONFIG", kubeconfig)
	s.Setenv("NATS_URL", server.URL())
	processes := []*testenv.Process{s.Launch("consume", "restart"), s.Launch("consume", "cleanup"), s.Launch("produce")}
	began := time.Now()
	for _, p := range processes {
		awaitText(t, p.Stderr, "waiting for")
		if _, err := p.Get(t.Context(), "/readyz"); err == nil {
			t.Errorf("%s is ready with no server", p)
		}
	}
	testwait.Must(t, server.Start())
	testwait.Must(t, api.Heal())
	for _, p := range processes {
		testwait.Must(t, p.Ready(t.Context()))
		if lines := strings.Count(p.Stderr(), "waiting for"); lines > 10+int(time.Since(began).Seconds()) {
			t.Errorf("%s flooded its log:\n%s", p, p.Stderr())
		}
	}
	testenv.AwaitEvents(t, server.JS, schema.Filter{Name: "db"}, schema.TypeObserved)
	testenv.AwaitEvents(t, server.JS, schema.Filter{Name: "registration"}, schema.TypeObserved)

	s.ns.UpdateSecret("db", testenv.Data{"password": "two"})
	s.ns.DeleteSecret("registration")
	s.awaitRolls("api", 1)
	s.awaitGone("credentials")
	for _, p := range processes {
		s.Stop(p)
	}
}

func TestBadInputEndsAtOnceWithOneMessage(t *testing.T) {
	s := newSite(t)
	server := natstest.New(t)
	s.Setenv("NATS_URL", server.URL())
	misspelt := s.WriteFile("misspelt.yaml", "restart:\n  cooldwon: 1s\n")
	notKube := s.WriteFile("not-kube", "users: [hunter2\n")
	for want, args := range map[string][]string{
		`misspelt.yaml:2: restart.cooldwon: unknown field; did you mean "cooldown"?`: {"run", "--config", misspelt},
		"misspelt.yaml:2":                    {"config", "check", misspelt},
		"kubeconfig /nowhere does not exist": {"produce", "--kubeconfig", "/nowhere"},
		"not-kube cannot be read as one":     {"run", "--kubeconfig", notKube},
		`has no context "prod"`:              {"consume", "restart", "--context", "prod"},
		`unknown command "restrat"`:          {"consume", "restrat"},
		"--replicas: 9 is out of range":      {"init", "--replicas", "9"},
		"use table or json":                  {"status", "-o", "yaml"},
		"holds no secretbus log":             {"status"},
	} {
		r := s.Run(args...)
		if r.Code != 1 || r.Stdout != "" || strings.Count(r.Stderr, "\n") != 1 || !strings.Contains(r.Stderr, want) || strings.Contains(r.Stderr, "hunter2") {
			t.Errorf("%v gives %+v, want %q", args, r, want)
		}
	}
}

func TestAStreamThatWouldLoseEventsIsRefused(t *testing.T) {
	s := newSite(t)
	server := natstest.New(t)
	s.Setenv("NATS_URL", server.URL())
	s.Output("init")
	stream, err := server.JS.Stream(t.Context(), schema.EventStream)
	testwait.Must(t, err)
	config := stream.CachedInfo().Config
	config.MaxAge = time.Hour
	_, err = server.JS.UpdateStream(t.Context(), config)
	testwait.Must(t, err)
	for _, args := range [][]string{{"init"}, {"produce"}, {"consume", "restart"}, {"consume", "cleanup"}} {
		if r := s.Run(args...); r.Code != 1 || !strings.Contains(r.Stderr, "setting max_age is refused") {
			t.Errorf("%v gives %+v", args, r)
		}
	}
}
