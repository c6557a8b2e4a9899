package restart

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/workload"
	"github.com/secretbus/secretbus/schema"
)

const (
	eventQueue   = 4096
	eventWriters = 2
	eventTries   = 5
	// eventDrain is how long queued Events may take at shutdown.
	eventDrain = 3 * time.Second

	reasonRestarted  = "Restarted"
	reasonAnnotation = "InvalidAnnotation"
)

var eventReasons = map[schema.Result]string{
	schema.ResultRestarted:        reasonRestarted,
	schema.ResultNeedsPodDeletion: "NeedsPodDeletion",
	schema.ResultSpared:           "RestartSkipped",
	schema.ResultFailed:           "RestartFailed",
}

// recorder writes Kubernetes Events in the background. client-go's would merge
// and rate-limit them, and every roll is to leave one.
type recorder struct {
	client  *workload.Client
	log     zerolog.Logger
	pending chan *corev1.Event
}

func newRecorder(client *workload.Client, log zerolog.Logger) *recorder {
	return &recorder{
		client: client, pending: make(chan *corev1.Event, eventQueue),
		log: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
	}
}

// newEvent names the Event after its occasion, so that instances and retries
// that report the same thing leave one.
func newEvent(w *workload.Workload, reason, occasion, message string) *corev1.Event {
	const longestPrefix, longestMessage = 200, 1000
	sum, now := sha256.Sum256([]byte(string(w.UID)+reason+occasion)), metav1.Now()
	prefix := strings.TrimRight(w.Name[:min(len(w.Name), longestPrefix)], ".-")
	severity := corev1.EventTypeWarning
	if reason == reasonRestarted {
		severity = corev1.EventTypeNormal
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: fmt.Sprintf("%s.%x", prefix, sum[:8])},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: w.Kind.APIVersion(), Kind: w.Kind.String(), Namespace: w.Namespace, Name: w.Name, UID: w.UID,
		},
		Type: severity, Reason: reason, Message: fmt.Sprintf("%.*s", longestMessage, message),
		Source: corev1.EventSource{Component: "secretbus"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}

func (r *recorder) queue(event *corev1.Event) {
	select {
	case r.pending <- event:
	default:
		r.log.Warn().Msg("too many Kubernetes Events are waiting; some are dropped")
	}
}

// run writes queued Events until ctx ends, and then those that are left.
func (r *recorder) run(ctx context.Context) {
	writing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(eventDrain, stop) })()
	var writers sync.WaitGroup
	for range eventWriters {
		writers.Go(func() {
			for writing.Err() == nil && (ctx.Err() == nil || len(r.pending) > 0) {
				select {
				case event := <-r.pending:
					r.write(writing, event)
				case <-ctx.Done():
				}
			}
		})
	}
	writers.Wait()
}

func (r *recorder) write(ctx context.Context, event *corev1.Event) {
	err := r.client.CreateEvent(ctx, event)
	for try := 1; try < eventTries && workload.Away(err) && retry.Sleep(ctx, time.Second) == nil; try++ {
		err = r.client.CreateEvent(ctx, event)
	}
	if err != nil {
		r.log.Warn().Err(err).Msg("cannot record a Kubernetes Event")
	}
}

// reportProblems says what is newly wrong with a workload's annotations.
func (a *action) reportProblems(before, after *workload.Workload) {
	for _, problem := range after.Problems {
		if before != nil && slices.Contains(before.Problems, problem) {
			continue
		}
		a.log.Warn().Stringer("workload", after.Key).Str("problem", problem).Msg("invalid annotation")
		if !a.dryRun {
			a.recorder.queue(newEvent(after, reasonAnnotation, problem, problem))
		}
	}
}
