package producer

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/retry"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/source"
	"github.com/secretbus/secretbus/schema"
)

const (
	firstRetry = 100 * time.Millisecond
	// longestRetry, with its jitter, has a watch back within 5 s of its server.
	longestRetry = 2 * time.Second
	// healthyAfter is how long a session must last for its failure to count as the first.
	healthyAfter = 10 * time.Second
)

// watch is one scope that somebody wants, kept running through failures.
type watch struct {
	scope
	key    string
	owners int
	stop   context.CancelFunc
	// resource is zero until the server has named the kind.
	resource source.Resource
	session  *session
	// failure is the latest since the watch last listed its objects.
	failure *source.Error
	// rejected says that it has been answered 401 for long enough.
	rejected bool
}

// session is one list, and the unbroken watch after it.
type session struct {
	watch    *watch
	resource source.Resource
	cancel   context.CancelFunc
	// started is when the list was taken, by the API server's clock.
	started time.Time
	// owed counts the listed or missing objects that the log lacks, once swept.
	owed int
	// The stages, in order.
	listed, swept, synced, ended bool
}

func (s *session) caughtUp() bool { return s.swept && s.owed == 0 }

func (w *watch) endSession() {
	if s := w.session; s != nil {
		s.cancel()
		s.ended, w.session = true, nil
	}
}

func (w *watch) cover() decide.Cover {
	switch {
	case w.session != nil && w.session.listed:
		return decide.Synced
	case w.failure == nil || w.failure.State == roster.WatchSyncing || w.failure.State == roster.WatchUnreachable:
		return decide.Pending
	}
	return decide.Denied
}

// names reports whether the watch is for this one object.
func (w *watch) names(e *entry) bool { return w.Name == e.name && w.Namespace == e.namespace }

// status also reports whether the watch has synced, or the server has said why not.
func (w *watch) status() (status roster.Watch, explained bool) {
	status = w.Watch
	status.State = roster.WatchSyncing
	if w.resource.Kind != "" {
		status.Kind = w.resource.Kind
	}
	switch {
	case w.session != nil && w.session.synced:
		status.State, explained = roster.WatchSynced, true
	case w.failure != nil:
		status.State, status.Reason, explained = w.failure.State, w.failure.Reason, w.failure.Answered
	}
	return status, explained
}

// keep runs one session after another until ctx ends.
func (p *Producer) keep(ctx context.Context, w *watch) {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRetry), backoff.WithMaxInterval(longestRetry), backoff.WithMaxElapsedTime(0))
	var rejectedSince time.Time
	for {
		began := time.Now()
		failure, listed := p.runSession(ctx, w)
		if ctx.Err() != nil {
			return
		}
		if listed && time.Since(began) > healthyAfter {
			pauses.Reset()
		}
		rejected := failure != nil && failure.State == roster.WatchUnauthorized
		if !rejected || listed || rejectedSince.IsZero() {
			rejectedSince = time.Time{}
			if rejected {
				rejectedSince = time.Now()
			}
		}
		p.failed(w, failure, rejected && time.Since(rejectedSince) >= p.policy.unauthorizedAfter)
		if retry.Sleep(ctx, pauses.NextBackOff()) != nil {
			return
		}
	}
}

// runSession returns no failure if the producer itself ended the session.
func (p *Producer) runSession(ctx context.Context, w *watch) (failure *source.Error, listed bool) {
	if err := p.identify(ctx); err != nil {
		return source.Explain(err), false
	}
	resource, err := p.kube.Resolve(ctx, w.kind())
	if err != nil {
		return source.Explain(err), false
	}
	if !resource.Namespaced && w.Namespace != "" {
		return &source.Error{State: roster.WatchRefused, Reason: "the kind has no namespaces; remove namespace from the watch", Answered: true}, false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &session{watch: w, resource: resource, cancel: cancel}
	p.mu.Lock()
	if s.ended = ctx.Err() != nil; !s.ended {
		w.session, w.resource = s, resource
	}
	p.mu.Unlock()

	failure = p.kube.Inform(ctx, resource, w.Watch, source.Sink{
		See:    func(item *source.Item) { p.see(s, item) },
		Share:  func(item *source.Item) { p.share(s, item) },
		Synced: func(started time.Time) { p.listed(s, started) },
		Verify: p.identify,
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.ended {
		failure = nil
	}
	w.endSession()
	return failure, s.listed
}

func (p *Producer) listed(s *session, started time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := s.watch; !s.ended {
		if w.failure != nil && w.failure.State != roster.WatchSyncing {
			p.log.Info().Str("watch", w.String()).Msg("the watch works again")
		}
		s.listed, s.started, w.failure, w.rejected = true, started, nil, false
		p.sweep(w)
		p.changed.raise()
	}
}

func (p *Producer) failed(w *watch, f *source.Error, rejected bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.owners == 0 {
		return
	}
	if f != nil && f.State != roster.WatchSyncing && (w.failure == nil || w.failure.State != f.State) {
		p.log.Warn().Str("watch", w.String()).Str("state", string(f.State)).Str("reason", f.Reason).Msg("the watch failed, and is retried")
	}
	cover, wasRejected := w.cover(), w.rejected
	if w.failure, w.rejected = f, rejected; w.cover() != cover || rejected != wasRejected {
		p.sweep(w)
	}
	p.changed.raise()
}

// sweep looks again at every object in the scope of a watch that has changed.
// After a list, this is what finds the objects that are missing from it.
func (p *Producer) sweep(w *watch) {
	if !p.epoch.isOpen() {
		return
	}
	s := w.session
	owes := s != nil && s.listed && !s.swept
	visit := func(e *entry) {
		if e.dirty || !e.viewed() {
			e.track.Recheck()
			p.advance(e)
		}
		if owes && e.dirty {
			p.owed[e] = append(p.owed[e], s)
			s.owed++
		}
	}
	if e := p.namedEntry(w); e != nil {
		visit(e)
	} else {
		groupKinds := w.kind().GroupKinds()
		for _, e := range p.entries {
			if w.CoversNamespace(e.namespace) && (w.Name == "" || w.Name == e.name) && slices.Contains(groupKinds, e.kind.groupKind) {
				visit(e)
			}
		}
	}
	if owes {
		s.swept = true
		p.epoch.tend.raise()
	}
}

// namedEntry returns the entry of a watch for one object, and makes it if need be.
func (p *Producer) namedEntry(w *watch) *entry {
	if w.Name == "" || (w.Namespace == "" && w.resource.Namespaced) {
		return nil
	}
	o := schema.Object{Cluster: p.cluster, APIVersion: w.APIVersion, Kind: w.resource.Kind, Namespace: w.Namespace, Name: w.Name}
	if o.Kind == "" {
		// The server has not said what the kind is called, but the log may.
		for _, groupKind := range w.kind().GroupKinds() {
			o.Kind, _, _ = strings.Cut(groupKind, ".")
			if e := p.entries[o.EventSubject()]; e != nil {
				return e
			}
		}
		o.Kind = w.Kind
	}
	return p.entry(o.EventSubject(), o)
}
