package natstest

import (
	"errors"
	"os"
)

// Snapshot is a copy of a server's store. It lasts until the server is closed.
type Snapshot struct{ dir string }

// Wipe loses the store, as a lost disk does. A running server is restarted.
func (s *Server) Wipe() error {
	return s.whileStopped(func() error { return os.RemoveAll(s.StoreDir()) })
}

// Snapshot copies the store. A running server is restarted.
func (s *Server) Snapshot() (Snapshot, error) {
	dir, err := os.MkdirTemp(s.dir, "snapshot-")
	if err != nil {
		return Snapshot{}, err
	}
	err = s.whileStopped(func() error { return os.CopyFS(dir, os.DirFS(s.StoreDir())) })
	return Snapshot{dir: dir}, err
}

// Restore takes the store back to a snapshot. A running server is restarted.
func (s *Server) Restore(snapshot Snapshot) error {
	return s.whileStopped(func() error {
		if err := os.RemoveAll(s.StoreDir()); err != nil {
			return err
		}
		return os.CopyFS(s.StoreDir(), os.DirFS(snapshot.dir))
	})
}

func (s *Server) whileStopped(change func() error) error {
	if s.Running() == nil {
		return change()
	}
	s.Stop()
	return errors.Join(change(), s.Start())
}
