package source

import (
	"context"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/secretbus/secretbus/internal/decide"
	"github.com/secretbus/secretbus/internal/roster"
)

// The server is asked to end each watch request after a term. One that it does
// not end has gone silent; and each new one tests the credentials again.
const (
	shortestTerm = 15
	termSpread   = 10
	overdue      = 5 * time.Second
	// listSilence is how long a streamed list may pause.
	listSilence = 30 * time.Second
	// firstTerm is the least time for which a streamed list goes on as a watch.
	firstTerm = 5 * time.Second
	// longestBirth is how long a watch may take to tell of a new object.
	longestBirth = 30 * time.Second
	// tooShort is a request that ends so soon that the informer would list again.
	tooShort = 1100 * time.Millisecond
)

// stream is one watch request. It hands the informer digests, never objects.
type stream struct {
	run     *run
	events  chan watch.Event
	stop    context.CancelFunc
	opened  time.Time
	term    time.Duration
	listing bool
	// silence ends the run when nothing has come for limit since heard.
	silence *time.Timer
	limit   time.Duration
	heard   time.Time
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }
func (s *stream) Stop()                          { s.stop() }

func (r *run) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s := &stream{run: r, events: make(chan watch.Event), listing: options.SendInitialEvents != nil, limit: listSilence}
	switch {
	case s.listing && r.listed:
		return nil, r.end(errRelist)
	case r.broken:
		if err := r.verify(ctx, options.ResourceVersion); err != nil {
			return nil, r.end(err)
		}
		r.broken = false
	}
	if !s.listing {
		seconds := shortestTerm + rand.Int64N(termSpread)
		options.TimeoutSeconds, s.term = &seconds, time.Duration(seconds)*time.Second
		s.limit = s.term + overdue
	}
	defer r.client.opening.wait(ctx)()
	ctx, s.stop = context.WithCancel(ctx)
	s.opened = time.Now()
	s.silence = time.AfterFunc(requestTimeout, s.goneSilent)
	upstream, err := r.client.watch(ctx, r.resource, r.watch, options)
	if err != nil {
		s.silence.Stop()
		s.stop()
		return nil, s.failed(err)
	}
	if s.listing {
		r.started = r.client.serverTime()
	}
	s.hear()
	r.streams.Go(func() {
		defer close(s.events)
		defer s.stop()
		defer upstream.Stop()
		defer s.silence.Stop()
		if err := s.relay(ctx, upstream); err != nil {
			s.send(ctx, watch.Event{Type: watch.Error, Object: &metav1.Status{Message: s.failed(err).Error()}})
		}
	})
	return s, nil
}

func (s *stream) goneSilent() {
	s.run.fail(errSilent)
	s.run.client.redial(s.opened)
}

func (s *stream) hear() {
	s.heard = time.Now()
	s.silence.Reset(s.limit)
}

// failed ends the run, unless it may be only that the server cannot stream
// lists: then the informer falls back on a plain one.
func (s *stream) failed(err error) error {
	if f := Explain(err); s.listing && f.State == roster.WatchUnreachable {
		return f
	}
	return s.run.end(err)
}

// relay returns nil when the informer should ask for the next term.
func (s *stream) relay(ctx context.Context, upstream watch.Interface) error {
	var termOver <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-termOver:
			return nil
		case event, open := <-upstream.ResultChan():
			if time.Since(s.heard) > s.limit {
				// This process was frozen, and what lay in its socket is old.
				return s.run.end(errRelist)
			}
			if !open {
				return s.closed()
			}
			s.hear()
			wasListing := s.listing
			event, err := s.convert(event)
			if err != nil {
				return err
			}
			if wasListing && !s.listing {
				termOver = time.After(firstTerm + rand.N(termSpread*time.Second))
			}
			s.send(ctx, event)
		}
	}
}

func (s *stream) closed() error {
	age := time.Since(s.opened)
	if s.listing || age < tooShort {
		return errUnreadable
	}
	s.run.broken = s.term == 0 || age < s.term-time.Second
	return nil
}

func (s *stream) send(ctx context.Context, event watch.Event) {
	select {
	case s.events <- event:
	case <-ctx.Done():
	}
}

func (s *stream) convert(event watch.Event) (watch.Event, error) {
	if event.Type == watch.Error {
		err := apierrors.FromObject(event.Object)
		if apierrors.HasStatusCause(err, "ClientWatchDecoding") {
			// client-go reports a broken connection as if the server had failed.
			err = errUnreadable
		}
		return event, err
	}
	object, err := meta.Accessor(event.Object)
	if err != nil {
		return event, err
	}
	if event.Type == watch.Bookmark {
		if s.listing && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
			s.listing, s.run.listed = false, true
		}
		return event, nil
	}
	item, err := s.run.client.digester.digest(s.run.resource, object, s.how(event.Type, object))
	if err == nil && s.listing {
		s.run.sink.Share(item)
	}
	return watch.Event{Type: event.Type, Object: item}, err
}

func (s *stream) how(t watch.EventType, object metav1.Object) decide.How {
	selects := s.run.watch.Selector != ""
	switch {
	case s.listing:
		return decide.Listed
	case t == watch.Deleted && selects:
		return decide.Left
	case t == watch.Deleted:
		return decide.Deleted
	case t == watch.Modified:
		return decide.Modified
	case selects && s.old(object):
		// It is not new, but has come to match the selector.
		return decide.Listed
	}
	return decide.Added
}

// old reports whether an object that a watch adds was there before. Managed
// fields alone cannot tell: removing a label leaves no time in them.
func (s *stream) old(object metav1.Object) bool {
	created := object.GetCreationTimestamp().Time
	return lastWrite(object) > decide.At(created.Add(time.Second)) ||
		created.Before(s.run.started) || s.run.client.serverTime().Sub(created) > longestBirth
}
