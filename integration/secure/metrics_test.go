package secure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
	"github.com/secretbus/secretbus/schema"
)

var (
	metricName  = regexp.MustCompile(`secretbus_[a-z_]+`)
	servedName  = regexp.MustCompile(`(?m)^# TYPE (secretbus_\w+)`)
	alertName   = regexp.MustCompile(`Secretbus[A-Z]\w+`)
	ruleMatcher = regexp.MustCompile(`(secretbus_\w+)\{(\w+)!?=("\w+")\}`)
	labelName   = regexp.MustCompile(`(\w+)="`)
)

func matches(re *regexp.Regexp, text string) (found []string) {
	for _, m := range re.FindAllStringSubmatch(text, -1) {
		found = append(found, m[len(m)-1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// awaitSample waits until a line of /metrics matches, and returns the whole page.
func awaitSample(t *testing.T, p *testenv.Process, pattern string) (page string) {
	t.Helper()
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	testwait.Eventually(t, pattern, func() (err error) {
		if page, err = p.Get(t.Context(), "/metrics"); err == nil && !line.MatchString(page) {
			err = fmt.Errorf("got:\n%s", ownSamples(page))
		}
		return err
	})
	return page
}

func ownSamples(page string) string {
	return strings.Join(regexp.MustCompile(`(?m)^secretbus_.*`).FindAllString(page, -1), "\n")
}

// limitLog caps the log at a multiple of its present size.
func limitLog(t *testing.T, admin jetstream.JetStream, times int64) {
	t.Helper()
	stream := must(admin.Stream(t.Context(), schema.EventStream)).CachedInfo()
	stream.Config.MaxBytes = times * int64(stream.State.Bytes)
	must(admin.UpdateStream(t.Context(), stream.Config))
}

func TestRulesAndDocsNameTheMetricsThatAreServed(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	p := newPipeline(t, s.URL())
	run := p.Serve(as("admin", "run")...)
	p.exercise(t, s.JS)
	awaitSample(t, run, `secretbus_producer_events_total\{type="updated"\} 1`)
	awaitSample(t, run, `secretbus_producer_publish_duration_seconds_count [1-9]`)
	awaitSample(t, run, `secretbus_restart_workloads_total\{consumer="restart",result="restarted"\} 1`)
	awaitSample(t, run, `secretbus_cleanup_targets_total\{consumer="cleanup",result="deleted"\} 1`)

	limitLog(t, s.JS, 2)
	page := awaitSample(t, run, `secretbus_bus_stream_fill_ratio 0\.5`)

	served := matches(servedName, page)
	rules, docs := readProjectFile(t, "deploy/alerts/rules.yaml"), readProjectFile(t, "docs/monitoring.md")
	if documented := matches(metricName, docs); !slices.Equal(documented, served) {
		t.Errorf("docs/monitoring.md names\n%v\nbut /metrics has\n%v", documented, served)
	}
	for _, name := range matches(metricName, rules) {
		if !slices.Contains(served, name) {
			t.Errorf("the rules use %s, which is not served", name)
		}
	}
	for _, m := range ruleMatcher.FindAllStringSubmatch(rules, -1) {
		awaitSample(t, run, m[1]+`\{.*`+m[2]+"="+m[3]+".*")
	}

	// None of these labels can take a value for each object.
	want := []string{"consumer", "le", "result", "source_cluster", "state", "type", "waiting_for"}
	if got := matches(labelName, ownSamples(page)); !slices.Equal(got, want) {
		t.Errorf("got labels %v, want %v", got, want)
	}
	wantHidden(t, page, p.ns.Name)
	for _, problem := range must(promlint.New(strings.NewReader(page)).Lint()) {
		t.Errorf("%s: %s", problem.Metric, problem.Text)
	}
}

func TestEveryAlertIsTestedAndDocumented(t *testing.T) {
	t.Parallel()
	want := matches(alertName, readProjectFile(t, "deploy/alerts/rules.yaml"))
	for _, path := range []string{"deploy/alerts/rules_test.yaml", "docs/monitoring.md"} {
		if got := matches(alertName, readProjectFile(t, path)); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s names %v, want %v", path, got, want)
		}
	}
}

func TestTroubleShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	s := lockedBus(t)
	p := newPipeline(t, s.URL())
	p.WriteFile("config.yaml", pipelineConfig(p.ns.Name)+"  breaker: {max: 1, window: 1h}\n")
	producer := p.Serve(as("producer", "produce")...)
	p.ns.DeleteSecret("db")
	testenv.AwaitEvents(t, s.JS, schema.Filter{Name: "db"}, schema.TypeObserved, schema.TypeDeleted)
	p.ns.DeleteSecret("registration")

	cleanup := p.Serve(as("cleanup", "consume", "cleanup")...)
	awaitSample(t, cleanup, `secretbus_cleanup_breaker_holds_total\{consumer="cleanup"\} [1-9]`)
	awaitSample(t, cleanup, `secretbus_consumer_held\{consumer="cleanup",waiting_for="operator"\} 1`)

	awaitSample(t, cleanup, `secretbus_bus_producer_alive\{source_cluster="prod"\} 1`)
	awaitSample(t, producer, `secretbus_producer_blocked 0`)
	limitLog(t, s.JS, 1)
	p.ns.UpdateSecret("copy", testenv.Data{"password": "two"})
	for _, sample := range []string{"bus_stream_fill_ratio 1", "producer_blocked 1", "producer_backlog 1", `producer_publish_failures_total [1-9]\d*`} {
		awaitSample(t, producer, "secretbus_"+sample)
	}
	producer.Kill()
	awaitSample(t, cleanup, `secretbus_bus_producer_alive\{source_cluster="prod"\} 0`)

	awaitSample(t, cleanup, `secretbus_bus_up 1`)
	s.Stop()
	awaitSample(t, cleanup, `secretbus_bus_up 0`)
}
