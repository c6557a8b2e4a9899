package process_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/creack/pty"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
)

// echoer repeats each line that it reads.
const echoer = `echo start; while read -r line; do echo "got $line"; done`

// onTerminal runs a shell script on a terminal, with secretbus as $0.
func (w *world) onTerminal(script string) (typeIn func(string), screen func() string) {
	w.t.Helper()
	program, err := testenv.Binary()
	testwait.Must(w.t, err)
	cmd := w.shell.Home.Command("sh", "-c", script, program)
	terminal, err := pty.Start(cmd)
	testwait.Must(w.t, err)
	record, err := os.Create(filepath.Join(w.t.TempDir(), "screen"))
	testwait.Must(w.t, err)
	go func() { _, _ = io.Copy(record, terminal) }()
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill() // which hangs up on the rest
		_ = cmd.Wait()
		_ = terminal.Close()
		_ = record.Close()
	})
	typeIn = func(keys string) {
		_, err := io.WriteString(terminal, keys)
		testwait.Must(w.t, err)
	}
	return typeIn, func() string {
		text, _ := os.ReadFile(record.Name())
		return string(text)
	}
}

func TestExecLendsTheTerminalAcrossRestartsAndGivesItBack(t *testing.T) {
	t.Parallel()
	w := newWorldWithDB(t)
	typeIn, screen := w.onTerminal(fmt.Sprintf(
		`stty tostop; "$0" exec --secret %s/db -- sh -c '%s'; echo "code $?"; read -r line; echo "shell got $line"`, w.Name, echoer))
	typeIn("one\n")
	awaitText(t, screen, "got one", 1)
	w.setPassword("two")
	awaitText(t, screen, "start\r\n", 2)
	typeIn("two\n")
	awaitText(t, screen, "got two", 1)

	typeIn("\x03") // Ctrl-C
	awaitText(t, screen, "code 130", 1)
	typeIn("three\n")
	awaitText(t, screen, "shell got three", 1)
}

func TestExecIsSuspendedAndResumedWithItsCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	typeIn, screen := w.onTerminal(fmt.Sprintf(
		`set -m; "$0" exec --secret a/b -- sh -c '%s'; echo suspended; fg >/dev/null; echo "code $?"`, echoer))
	typeIn("one\n")
	awaitText(t, screen, "got one", 1)
	typeIn("\x1a") // Ctrl-Z
	awaitText(t, screen, "suspended", 1)
	typeIn("two\n")
	awaitText(t, screen, "got two", 1)
	typeIn("\x04") // Ctrl-D
	awaitText(t, screen, "code 0", 1)
}

func TestExecLetsACommandWithPipedInputPromptOnTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	typeIn, screen := w.onTerminal(`echo | "$0" exec --secret a/b -- sh -c 'read -r line </dev/tty; echo "got $line"'; read -r _`)
	typeIn("one\n")
	awaitText(t, screen, "got one", 1)
}
