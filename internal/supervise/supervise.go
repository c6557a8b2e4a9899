// Package supervise runs one command, and restarts, signals or ends it when a
// watched object changes.
//
// It takes over this process's signals and reaps all its children, as an init
// does, so nothing else in the process may start a child.
package supervise

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/change"
)

// Options says what to run and what a change does to it: a restart, unless
// Signal or Exit is set.
type Options struct {
	Command []string
	Targets []change.Target
	Signal  syscall.Signal
	Exit    bool
	// Grace is the time from TERM to KILL.
	Grace time.Duration
	// WaitFiles, if set, hold each action until one of these paths has new content.
	WaitFiles []string
	Logger    zerolog.Logger
}

type supervisor struct {
	Options
	changes  *inbox
	gate     *gate // nil without WaitFiles
	terminal *terminal
	signals  chan os.Signal
	exits    chan os.Signal

	child   *child
	leaving bool // asked to stop from outside: the command is not started again
}

// Run returns the command's exit code once it and its process group have ended.
// With an error, the command could not be started. Once ctx ends, nothing more
// is watched or started, but only a signal ends a command that runs.
func Run(ctx context.Context, js jetstream.JetStream, o Options) (int, error) {
	// The parent-death signal follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	s := &supervisor{Options: o, signals: make(chan os.Signal, 16), exits: make(chan os.Signal, 1)}
	if len(o.WaitFiles) > 0 {
		if err := checkPaths(o.WaitFiles, o.Logger); err != nil {
			return 1, err
		}
		s.gate = &gate{}
	}
	signal.Notify(s.signals, forwarded(o.Signal)...)
	signal.Notify(s.exits, syscall.SIGCHLD)
	adoptOrphans()
	s.terminal = openTerminal()
	defer s.terminal.close()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.changes = watch(ctx, js, o.Targets, o.Logger)

	for {
		if sig := s.stopRequest(ctx); sig != 0 {
			return signalCode(sig), nil
		}
		if err := s.start(); err != nil {
			return startFailureCode(err), err
		}
		changed := s.attend()
		s.stop()
		switch {
		case !changed || s.leaving:
			return s.child.code, nil
		case s.Exit && s.child.code == 0:
			// A success would end a Job, or a unit that restarts on failure, for good.
			return signalCode(syscall.SIGTERM), nil
		case s.Exit:
			return s.child.code, nil
		}
	}
}

// stopRequest returns a signal to stop that came while no command ran, or 0.
func (s *supervisor) stopRequest(ctx context.Context) syscall.Signal {
	for len(s.signals) > 0 {
		if sig, _ := (<-s.signals).(syscall.Signal); asksToStop(sig) {
			return sig
		}
	}
	if ctx.Err() != nil {
		return syscall.SIGTERM
	}
	return 0
}

func (s *supervisor) start() (err error) {
	// The new command reads what these changes brought, unless the files lag.
	n, _ := s.changes.take()
	if s.gate != nil {
		s.gate.announce(n, time.Now())
		s.gate.loaded = settledDigest(s.WaitFiles)
	}
	if s.child, err = startChild(s.Command, s.terminal); err != nil {
		return err
	}
	s.Logger.Info().Int("pid", s.child.pid).Msg("started the command")
	return nil
}

// attend waits until the command ends, or reports true if a change calls for its end.
func (s *supervisor) attend() bool {
	for !s.child.exited {
		var poll <-chan time.Time
		if s.gate != nil && s.gate.waiting() {
			poll = time.After(time.Until(s.gate.polled.Add(pollEvery)))
		}
		due := false
		select {
		case sig := <-s.signals:
			s.forward(sig)
		case <-s.exits:
			s.reap()
		case <-s.changes.ready:
			due = s.noteChanges()
		case <-poll:
			due = s.pollFiles()
		}
		if !due {
			continue
		}
		// A command that ended by itself a moment ago stays ended.
		s.reap()
		switch {
		case s.child.exited:
		case s.leaving:
			s.Logger.Info().Msg("not acting on the change: the command has been asked to stop")
		case s.Signal != 0:
			s.Logger.Info().Str("signal", signalName(s.Signal)).Msg("signalling the command")
			s.child.signal(s.Signal)
		default:
			s.Logger.Info().Int("pid", s.child.pid).Msg("stopping the command")
			return true
		}
	}
	return false
}

func (s *supervisor) noteChanges() (due bool) {
	n, last := s.changes.take()
	if n == 0 {
		return false
	}
	s.Logger.Info().Str("object", last.Data.Path()).Str("state", string(last.Data.State)).Str("event", last.ID).Msg("changed")
	if s.gate == nil {
		return true
	}
	s.gate.announce(n, time.Now())
	s.Logger.Info().Strs("paths", s.WaitFiles).Msg("waiting for new content")
	return false
}

func (s *supervisor) pollFiles() (due bool) {
	verdict := s.gate.poll(digestOf(s.WaitFiles), time.Now())
	if verdict == overdue {
		s.Logger.Warn().Strs("paths", s.WaitFiles).
			Msg("still no new content: a subPath mount never changes, nor does a file whose key was not touched")
	}
	return verdict == act
}

// stop returns once the command's whole group has ended.
func (s *supervisor) stop() {
	const (
		lookEvery = 10 * time.Millisecond
		// What outlasts KILL this long is a zombie that its parent does not reap.
		zombieAfter = 5 * time.Second
	)
	defer s.terminal.reclaim(s.child.pid)
	if !s.leaving {
		s.child.signal(syscall.SIGTERM)
		s.child.signal(syscall.SIGCONT)
	}
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	grace := time.After(s.Grace)
	var killed time.Time
	for !s.child.exited || (s.child.groupLives() && (killed.IsZero() || time.Since(killed) < zombieAfter)) {
		select {
		case sig := <-s.signals:
			s.forward(sig)
		case <-s.exits:
			s.reap()
		case <-look.C:
		case <-grace:
			s.Logger.Warn().Stringer("grace", s.Grace).Msg("the grace period is over: killing the command")
			s.child.signal(syscall.SIGKILL)
			killed = time.Now()
		}
	}
}

func (s *supervisor) forward(received os.Signal) {
	sig, _ := received.(syscall.Signal)
	s.leaving = s.leaving || asksToStop(sig)
	s.child.signal(sig)
}

func (s *supervisor) reap() {
	if stoppedBy := s.child.reap(); s.terminal.relayStop(stoppedBy, s.child.pid) {
		s.child.signal(syscall.SIGCONT)
	}
}
