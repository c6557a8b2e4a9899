package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/secretbus/secretbus/integration/testenv"
)

// service is a program that is killed and started again, with one log file and
// one HTTP address throughout.
type service struct {
	rig        *rig
	name, addr string
	command    []string

	mu      sync.Mutex
	process *testenv.Process
	ending  bool
}

func (s *service) logPath() string { return filepath.Join(s.rig.dir, s.name+".log") }

// start aborts the run if the process later ends unasked.
func (s *service) start() error {
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.rig.home.Command(s.command[0], s.command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	p, err := s.rig.home.Start(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	p.Addr = s.addr
	s.mu.Lock()
	defer s.mu.Unlock()
	s.process, s.ending = p, false
	go func() {
		<-p.Done()
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.process == p && !s.ending {
			s.rig.abort(fmt.Errorf("%s ended by itself (%s); see %s", s.name, cmd.ProcessState, s.logPath()))
		}
	}()
	return nil
}

func (s *service) current() *testenv.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

// expectEnd returns the process, which is nil if none was started.
func (s *service) expectEnd() *testenv.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ending = true
	return s.process
}

func (s *service) kill() {
	if p := s.expectEnd(); p != nil {
		p.Kill()
	}
}

// stop fails unless the process ends cleanly on SIGTERM.
func (s *service) stop(ctx context.Context) error { return s.expectEnd().Stop(ctx) }
