package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/roster"
)

// fillAlarm is the share of a limit at which the stream needs a person.
const fillAlarm = 0.8

// Status is how the whole system stands.
type Status struct {
	Stream    Stream            `json:"stream"`
	Producers []roster.Producer `json:"producers"`
	Consumers []Consumer        `json:"consumers"`
	// Problems is what needs a person, each with what to do.
	Problems []string `json:"problems"`
}

// Stream is how full the log is.
type Stream struct {
	Events   uint64 `json:"events"`
	Objects  uint64 `json:"objects"`
	Bytes    uint64 `json:"bytes"`
	Replicas int    `json:"replicas"`
	// Fill is the used share of the nearest limit on the stream or its account.
	// It is missing where neither has one.
	Fill *float64 `json:"fill,omitempty"`
}

// Inspect gathers the status of one cluster, or of all if it is empty.
func Inspect(ctx context.Context, b *bus.Bus, cluster string) (Status, error) {
	s := Status{Producers: []roster.Producer{}, Problems: []string{}}
	var err error
	if s.Stream, err = measureStream(ctx, b); err != nil {
		return s, err
	}
	if err := b.CheckImport(ctx); errors.Is(err, bus.ErrImporting) {
		s.problem("%v", err)
	} else if err != nil {
		return s, err
	}
	producers, err := roster.Producers(ctx, b, cluster)
	if err != nil {
		return s, err
	}
	s.Producers = append(s.Producers, producers...)
	if s.Consumers, err = Consumers(ctx, b, Scope{Cluster: cluster}); err != nil {
		return s, err
	}
	expected, err := producing(ctx, b, cluster)
	s.judge(expected)
	return s, err
}

func measureStream(ctx context.Context, b *bus.Bus) (s Stream, _ error) {
	info, err := b.Events.Info(ctx)
	if err != nil {
		return s, err
	}
	s = Stream{Events: info.State.Msgs, Objects: info.State.NumSubjects, Bytes: info.State.Bytes, Replicas: info.Config.Replicas}
	s.limit(info.State.Bytes, info.Config.MaxBytes)
	s.limit(info.State.Msgs, info.Config.MaxMsgs)
	account, err := b.JetStream().AccountInfo(ctx)
	if err != nil {
		return s, fmt.Errorf("ask for the account's limits: %w", err)
	}
	s.limit(account.Store, account.Limits.MaxStore)
	return s, nil
}

// producing lists the clusters that have had a producer.
func producing(ctx context.Context, b *bus.Bus, cluster string) ([]string, error) {
	entries, err := b.Clusters.List(ctx, "*.record")
	var clusters []string
	for _, e := range entries {
		if record, err := bus.Decode[roster.Record](e); err == nil && (cluster == "" || record.Cluster == cluster) {
			clusters = append(clusters, record.Cluster)
		}
	}
	return clusters, err
}

func (s *Stream) limit(used uint64, limit int64) {
	if fill := float64(used) / float64(limit); limit > 0 && (s.Fill == nil || fill > *s.Fill) {
		s.Fill = &fill
	}
}

func (s *Status) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

func (s *Status) judge(expected []string) {
	if s.Stream.Fill != nil && *s.Stream.Fill >= fillAlarm {
		s.problem("the stream is %.0f%% full, and a full one refuses events; raise its limit, or run `secretbus prune`", 100**s.Stream.Fill)
	}
	for _, cluster := range expected {
		if !slices.ContainsFunc(s.Producers, func(p roster.Producer) bool { return p.Cluster == cluster }) {
			s.problem("cluster %q has no live producer; start one, or prune the cluster if it is retired", cluster)
		}
	}
	// A cluster that only consumes another's events needs no producer.
	if len(expected)+len(s.Producers)+len(s.Consumers) == 0 {
		s.problem("no producer or consumer has run; start one, or check --cluster")
	}
	for _, p := range s.Producers {
		s.judgeProducer(p)
	}
	for _, c := range s.Consumers {
		s.judgeConsumer(c)
	}
}

func (s *Status) judgeProducer(p roster.Producer) {
	if p.Problem != "" {
		s.problem("producer %s of cluster %q: %s", p.ID, p.Cluster, p.Problem)
	}
	for _, w := range p.Watches {
		if w.State != roster.WatchSynced && w.State != roster.WatchSyncing {
			s.problem("producer %s of cluster %q: watch %s is %s: %s", p.ID, p.Cluster, w, w.State, w.Reason)
		}
	}
}

func (s *Status) judgeConsumer(c Consumer) {
	who := fmt.Sprintf("consumer %q on cluster %q", c.Consumer, c.Cluster)
	switch {
	case c.State == Paused:
		s.problem("%s is paused; `secretbus consumers resume` starts it again", who)
	case c.State == Stopped && (c.Lag > 0 || c.Held > 0):
		s.problem("%s has work and no running instance; start one, or run `secretbus consumers rm` if it is retired", who)
	}
	if c.ForOperator > 0 {
		s.problem("%s holds %d for an operator; see `secretbus held ls`", who, c.ForOperator)
	}
	if c.DeadLetters > 0 {
		s.problem("%s has given up on %d; see `secretbus deadletters ls`", who, c.DeadLetters)
	}
}
