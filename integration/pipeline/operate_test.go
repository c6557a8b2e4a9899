package pipeline_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/operate"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

// awaitStatus waits until status names the problem, or with "" until it is content.
func (s *site) awaitStatus(problem string) (status operate.Status) {
	s.t.Helper()
	testwait.Eventually(s.t, "status to say "+problem, func() error {
		r := s.Run("status", "-o", "json")
		status = operate.Status{}
		if err := json.Unmarshal([]byte(r.Stdout), &status); err != nil {
			return fmt.Errorf("%+v: %w", r, err)
		}
		if (problem == "" && r.Code == 0) || (problem != "" && r.Code == 2 && strings.Contains(strings.Join(status.Problems, "\n"), problem)) {
			return nil
		}
		return fmt.Errorf("exit %d, problems %q", r.Code, status.Problems)
	})
	return status
}

func (s *site) onNATS() *natstest.Server {
	server := natstest.New(s.t)
	s.Setenv("NATS_URL", server.URL())
	return server
}

func TestTheBrakeOutlivesARestartAndLosesNothing(t *testing.T) {
	s := newSite(t)
	server := s.onNATS()
	s.ns.CreateSecret("db", testenv.Data{"password": "one"})
	s.ns.CreateDeployment("api", []string{"db"})
	run := s.Serve("run")
	s.Output("consumers", "pause", "restart", "--dry-run")
	s.awaitStatus("")
	if r := s.Run("consumers", "pause", "restrat"); r.Code != 1 || !strings.Contains(r.Stderr, `no consumer "restrat"`) {
		t.Errorf("a misspelt name gives %+v", r)
	}
	s.Output("consumers", "pause", "restart", "--reason", "bad \x1b[2Jvalue")
	s.Stop(run)
	s.Serve("run")

	s.ns.UpdateSecret("db", testenv.Data{"password": "two"})
	testenv.AwaitEvents(t, server.JS, schema.Filter{Name: "db"}, schema.TypeObserved, schema.TypeUpdated)
	for _, c := range s.awaitStatus("is paused").Consumers {
		if c.Consumer == "restart" && (c.State != operate.Paused || c.Lag == 0) {
			t.Errorf("restart is %+v", c)
		}
	}
	if table := s.Output("consumers", "ls"); !strings.Contains(table, `bad \x1b[2Jvalue`) {
		t.Errorf("the table is\n%s", table)
	}
	s.awaitRolls("api", 0)
	s.Output("consumers", "resume", "restart")
	s.awaitRolls("api", 1)
	s.awaitStatus("")
}

func TestHeldWorkAndDeadLettersWaitForAPerson(t *testing.T) {
	s := newSite(t)
	s.onNATS()
	s.ns.CreateSecret("registration", nil)
	s.ns.CreateSecret("credentials", nil)
	s.Stop(s.Serve("produce"))
	s.awaitStatus("no live producer")
	s.ns.DeleteSecret("registration")
	s.Serve("produce")
	account := s.ns.Account(testenv.Rule("", "secrets", "get"))
	cleanup := s.Serve("consume", "cleanup", "--kubeconfig", account.Kubeconfig)

	s.awaitStatus("held ls")
	var held operate.Held
	testwait.Must(t, json.Unmarshal([]byte(s.Output("held", "ls", "-o", "json")), &held))
	if held.WaitingFor != operate.ForOperator || held.Consumer != "cleanup" || held.Event.Name != "registration" {
		t.Fatalf("held is %+v", held)
	}
	if r := s.Run("held", "release", held.ID, "typo"); r.Code != 1 || r.Stdout != "" {
		t.Errorf("a wrong ID gives %+v", r)
	}
	s.Output("held", "release", held.ID)

	s.awaitStatus("deadletters ls")
	awaitText(t, func() string { return s.Output("deadletters", "ls") }, "forbidden")
	_, err := account.Grant(t.Context(), s.ns.Name, testenv.Rule("", "secrets", "delete"))
	testwait.Must(t, err)
	s.Output("deadletters", "retry", s.ns.Name+"/registration")
	s.awaitGone("credentials")
	s.awaitStatus("")

	if r := s.Run("consumers", "rm", "cleanup"); r.Code != 1 || !strings.Contains(r.Stderr, "stop it first") {
		t.Errorf("removing a running consumer gives %+v", r)
	}
	s.Stop(cleanup)
	s.Output("consumers", "rm", "cleanup")
	if left := s.Output("consumers", "ls"); left != "" {
		t.Errorf("consumers left:\n%s", left)
	}
}

func TestStatusReportsABrokenWatchAndAFillingStream(t *testing.T) {
	s := newSite(t)
	server := s.onNATS()
	s.ns.CreateSecret("db", nil)
	s.Serve("produce", "--kubeconfig", s.ns.Account(testenv.Rule("", "secrets", "get,list,watch")).Kubeconfig)
	s.awaitStatus("watch ConfigMap in " + s.ns.Name + " is forbidden")

	stream, err := server.JS.Stream(t.Context(), schema.EventStream)
	testwait.Must(t, err)
	config := stream.CachedInfo().Config
	config.MaxBytes = int64(stream.CachedInfo().State.Bytes) + 1
	_, err = server.JS.UpdateStream(t.Context(), config)
	testwait.Must(t, err)
	s.awaitStatus("100% full")
}
