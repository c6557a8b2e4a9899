package process_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
)

// reader prints the mounted password when it starts, and answers USR1.
const reader = `trap 'echo alive' USR1; trap 'exit 0' TERM; echo "start $(cat volume/password)"` + idle

// mount updates a volume in the way of the kubelet: a new directory, a swap of
// the link "..data", and the removal of the old directory.
func (w *world) mount(password string) {
	w.t.Helper()
	volume := filepath.Join(w.shell.Home.Dir, "volume")
	testwait.Must(w.t, os.MkdirAll(volume, 0o700))
	dir, err := os.MkdirTemp(volume, "..2026_")
	testwait.Must(w.t, err)
	testwait.Must(w.t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o600))

	data, next := filepath.Join(volume, "..data"), filepath.Join(volume, "..data_tmp")
	old, err := os.Readlink(data)
	first := err != nil
	testwait.Must(w.t, os.Symlink(filepath.Base(dir), next))
	testwait.Must(w.t, os.Rename(next, data))
	if first {
		testwait.Must(w.t, os.Symlink("..data/password", filepath.Join(volume, "password")))
	} else {
		testwait.Must(w.t, os.RemoveAll(filepath.Join(volume, old)))
	}
}

// ping shows that the same command still runs.
func ping(t *testing.T, p *testenv.Process, n int) {
	t.Helper()
	p.Signal(syscall.SIGUSR1)
	awaitText(t, p.Stdout, "alive", n)
}

func TestWaitFileActsOnceTheVolumeHasNewContent(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"volume/password", "volume"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			w := newWorldWithDB(t)
			w.mount("one")
			p := w.exec(reader, "--wait-file", path)

			w.setPassword("two")
			awaitText(t, p.Stderr, "waiting for new content", 1)
			w.mount("one") // a swap alone is no change
			ping(t, p, 1)
			w.mount("two")
			awaitText(t, p.Stdout, "start two", 1)

			w.mount("three") // ahead of its event
			ping(t, p, 2)
			w.setPassword("three")
			awaitText(t, p.Stdout, "start three", 1)

			w.setPassword("never mounted")
			awaitText(t, p.Stderr, "waiting for new content", 3)
			ping(t, p, 3)
			w.ends(p, "start one alive start two alive start three alive")
		})
	}
}

func TestWaitFileFollowsAVolumeThatLagsTwoChanges(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	w.mount("one")
	p := w.exec(`trap 'cat volume/password; echo' USR2; `+reader, "--wait-file", "volume/password", "--signal", "USR2")
	passwords := []string{"two", "three"}
	for i, password := range passwords {
		w.setPassword(password)
		awaitText(t, p.Stderr, "waiting for new content", i+1)
	}
	for _, password := range passwords {
		w.mount(password)
		awaitText(t, p.Stdout, password+"\n", 1)
	}
	w.ends(p, "start one two three")
}
